#include "api/exchange.h"

#include "api/json_out.h"
#include "api/routes.h"

#include <glib.h>
#include <stdarg.h>

void exchange_free(Exchange *exchange)
{
    if (exchange->escort.end)
        exchange->escort.end(exchange);
    buffer_free(&exchange->request.body);
    buffer_free(&exchange->reply.body);
    arena_free(&exchange->memory);
}

void exchange_wait(Exchange *exchange, Wait wait)
{
    exchange->waiting = true;
    exchange->wait = wait;
}

void exchange_wake(Exchange *exchange)
{
    exchange->transport->wake(exchange);
}

[[gnu::format(printf, 2, 0)]] static const char *format_in(Arena *arena, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    return arena_copy(arena, bytes_of(text));
}

const char *exchange_printf(Exchange *exchange, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = format_in(&exchange->memory, format, arguments);
    va_end(arguments);
    return text;
}

/* ---- The request ---- */

const char *request_header(const Exchange *exchange, const char *name)
{
    return exchange->transport->header(exchange, name);
}

const char *request_parameter(const Exchange *exchange, const char *name)
{
    for (size_t i = 0; i < MAX_PARAMETERS; i++)
        if (exchange->request.parameters[i] && strcmp(exchange->route->parameters[i], name) == 0)
            return exchange->request.parameters[i];
    return nullptr;
}

bool request_read_bool(const Exchange *exchange, const char *name, bool *truth, Error *error)
{
    const char *text = request_parameter(exchange, name);
    if (!text)
        return true;
    /* Python's HTTP clients write "True". */
    *truth = g_ascii_strcasecmp(text, "true") == 0 || strcmp(text, "1") == 0;
    return *truth || g_ascii_strcasecmp(text, "false") == 0 || strcmp(text, "0") == 0 ||
           error_set(error, ERROR_INVALID, "The parameter \"%s\" must be true or false, not \"%.64s\".", name, text);
}

bool request_read_count(const Exchange *exchange, const char *name, uint64_t most, uint64_t *count, Error *error)
{
    const char *text = request_parameter(exchange, name);
    return !text || g_ascii_string_to_unsigned(text, 10, 1, most, count, nullptr) ||
           error_set(error, ERROR_INVALID,
                     "The parameter \"%s\" must be a whole number from 1 to %" G_GUINT64_FORMAT ", not \"%.64s\".",
                     name, most, text);
}

/* ---- The reply ---- */

Buffer *reply_begin(Exchange *exchange, unsigned status, const char *content_type)
{
    exchange->reply = (Reply){.status = status, .body = exchange->reply.body};
    exchange->reply.body.length = 0;
    if (content_type)
        reply_header(exchange, "Content-Type", content_type);
    return &exchange->reply.body;
}

Buffer *reply_json(Exchange *exchange, unsigned status)
{
    return reply_begin(exchange, status, "application/json");
}

void reply_header(Exchange *exchange, const char *name, const char *value)
{
    Reply *reply = &exchange->reply;
    g_assert(reply->header_count < MAX_REPLY_HEADERS);
    reply->headers[reply->header_count++] = (Field){name, value};
}

void reply_stream(Exchange *exchange, Step more)
{
    exchange->reply.more = more;
}

void reply_break_off(Exchange *exchange)
{
    exchange->reply.more = nullptr;
    exchange->reply.broken = true;
}

/* ---- Problems ---- */

static const struct {
    unsigned status;
    ErrorKind kind; /* that it stands for, if any */
    const char *title;
    const char *retry_after; /* seconds */
} problems[] = {
    {400, ERROR_INVALID, "Bad Request", nullptr},
    {401, ERROR_NONE, "Unauthorized", nullptr},
    {403, ERROR_NONE, "Forbidden", nullptr},
    {404, ERROR_NOT_FOUND, "Not Found", nullptr},
    {405, ERROR_NONE, "Method Not Allowed", nullptr},
    {409, ERROR_CONFLICT, "Conflict", nullptr},
    {410, ERROR_GONE, "Gone", nullptr},
    {413, ERROR_TOO_LARGE, "Content Too Large", nullptr},
    {415, ERROR_NONE, "Unsupported Media Type", nullptr},
    {421, ERROR_NONE, "Misdirected Request", nullptr},
    {422, ERROR_KEY_REUSED, "Unprocessable Content", nullptr},
    {429, ERROR_BUSY, "Too Many Requests", "1"},
    {503, ERROR_UNAVAILABLE, "Service Unavailable", "1"},
    {507, ERROR_FULL, "Insufficient Storage", "5"},
    {500, ERROR_IO, "Internal Server Error", nullptr}, /* last: it also stands for whatever is not listed */
};

static void write_problem(Exchange *exchange, size_t row, const Error *error)
{
    Buffer *out = reply_begin(exchange, problems[row].status, "application/problem+json");
    if (problems[row].retry_after)
        reply_header(exchange, "Retry-After", problems[row].retry_after);
    json_open_object(out, nullptr);
    json_put_count(out, "status", problems[row].status);
    json_put_text(out, "title", problems[row].title);
    json_put_text(out, "detail", error->detail);
    if (error->pointer[0])
        json_put_text(out, "pointer", error->pointer);
    if (error->line)
        json_put_count(out, "line", error->line);
    if (error->kind == ERROR_KEY_REUSED)
        json_put_count(out, "accepted", error->accepted);
    json_close_object(out);
}

void reply_error(Exchange *exchange, const Error *error)
{
    ErrorKind kind = error->kind == ERROR_NONE ? ERROR_IO : error->kind;
    size_t row = 0;
    while (row + 1 < G_N_ELEMENTS(problems) && problems[row].kind != kind)
        row++;
    write_problem(exchange, row, error);
}

void reply_problem(Exchange *exchange, unsigned status, const char *format, ...)
{
    Error error;
    va_list arguments;
    va_start(arguments, format);
    error_set(&error, ERROR_INVALID, "%s", format_in(&exchange->memory, format, arguments));
    va_end(arguments);
    size_t row = 0;
    while (row + 1 < G_N_ELEMENTS(problems) && problems[row].status != status)
        row++;
    write_problem(exchange, row, &error);
}
