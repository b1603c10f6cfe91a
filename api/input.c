/* What is answered with a receipt: batches, watermarks and signals. The reply is written on whichever thread has the
 * receipt, so a handler leaves the exchange alone once it has called the runtime. */
#include "api/handlers.h"
#include "api/json_out.h"
#include "api/json_read.h"
#include "api/routes.h"
#include "api/status.h"

#include <glib.h>

static void put_query_receipt(Buffer *out, const QueryReceipt *query)
{
    const Outcome *outcome = &query->outcome;
    json_open_object(out, query->name);
    if (query->state == QUERY_RUNNING) {
        json_put_count(out, "results", outcome->results);
        json_put_count(out, "late", outcome->late);
        json_put_count(out, "future", outcome->future);
        json_put_count(out, "invalid", outcome->invalid);
        json_put_time(out, "watermark", outcome->watermark);
        if (outcome->detail[0])
            json_put_text(out, "detail", outcome->detail);
    } else {
        json_put_text(out, "state", query_state_name(query->state));
    }
    json_close_object(out);
}

static void reply_receipt(Exchange *exchange, const Receipt *receipt, bool processed)
{
    Buffer *out = reply_json(exchange, processed || receipt->duplicate ? 200 : 202);
    buffer_reserve(out, 255);
    json_open_object(out, nullptr);
    json_put_count(out, "accepted", receipt->accepted);
    json_put_count(out, "batch", receipt->batch);
    if (receipt->duplicate)
        json_put_bool(out, "duplicate", true);
    if (processed) {
        json_open_object(out, "queries");
        for (size_t i = 0; i < receipt->query_count; i++)
            put_query_receipt(out, &receipt->queries[i]);
        json_close_object(out);
    }
    json_close_object(out);
}

/* What a receipt's reply needs to know of its request. */
typedef struct {
    Exchange *exchange;
    bool processed;             /* or only synced */
    const char *foreign_format; /* that the body was declared as, or nullptr */
} Expectation;

static void on_receipt(void *context, const Receipt *receipt, const Error *error)
{
    const Expectation *expected = context;
    if (receipt) {
        reply_receipt(expected->exchange, receipt, expected->processed);
    } else {
        Error explained = *error;
        if (error->kind == ERROR_INVALID && expected->foreign_format)
            error_prefix(&explained, "The body is declared as %s, which is not read: send JSON. ",
                         expected->foreign_format);
        reply_error(expected->exchange, &explained);
    }
    exchange_wake(expected->exchange);
}

static ReceiptHandler await_receipt(Exchange *exchange, bool processed, const char *foreign_format)
{
    Expectation *expected = arena_array(&exchange->memory, Expectation, 1);
    *expected = (Expectation){exchange, processed, foreign_format};
    exchange_wait(exchange, (Wait){});
    return (ReceiptHandler){on_receipt, expected};
}

static bool read_source(const Exchange *exchange, const char **source, Error *error)
{
    const char *given = request_parameter(exchange, "source");
    *source = given ? given : "default";
    return !given || name_check("source", given, error);
}

/* ---- Batches ---- */

static const char *foreign_format(const Exchange *exchange)
{
    const char *type = request_header(exchange, "Content-Type");
    if (!type || strstr(type, "json"))
        return nullptr;
    if (strcasestr(type, "msgpack") || strcasestr(type, "messagepack"))
        return "MessagePack";
    return strcasestr(type, "csv") ? "CSV" : nullptr;
}

/* The header's draft standard writes the key in quotes, and most clients do not. Both mean the same key. */
static bool read_idempotency_key(Exchange *exchange, const char **key, Error *error)
{
    const char *header = request_header(exchange, "Idempotency-Key");
    if (!header)
        return true;
    char *text = g_strstrip(arena_copy(&exchange->memory, bytes_of(header)));
    size_t length = strlen(text);
    if (length >= 2 && text[0] == '"' && text[length - 1] == '"') {
        length -= 2;
        (++text)[length] = '\0';
    }
    *key = text;
    return (length >= 1 && length <= MAX_IDEMPOTENCY_KEY_LENGTH) ||
           error_set(error, ERROR_INVALID, "The Idempotency-Key has %zu bytes. Use 1 to %d, such as a UUID.", length,
                     MAX_IDEMPOTENCY_KEY_LENGTH);
}

void post_events(Exchange *exchange)
{
    BatchOptions options = {.stream = exchange->request.captures[0], .wait = true};
    Error error;
    if (read_source(exchange, &options.source, &error) && request_read_bool(exchange, "wait", &options.wait, &error) &&
        request_read_bool(exchange, "hold", &options.hold, &error) &&
        read_idempotency_key(exchange, &options.idempotency_key, &error))
        runtime_post_batch(exchange->service->runtime, &options, &exchange->request.body,
                           await_receipt(exchange, options.wait, foreign_format(exchange)));
    else
        route_refuse(exchange, &error);
}

void note_refused_events(Exchange *exchange, const Error *cause)
{
    if (exchange->service->runtime)
        runtime_note_refusal(exchange->service->runtime, exchange->request.captures[0], cause);
}

/* ---- Watermarks and signals ---- */

static bool read_time(const JsonPlace *place, Millis *time, Error *error)
{
    if (!json_require(place, error))
        return false;
    Value value;
    if (cJSON_IsString(place->value))
        value = value_text(bytes_of(place->value->valuestring));
    else if (cJSON_IsNumber(place->value))
        value = value_float(place->value->valuedouble);
    else
        return json_refuse_type(place, "epoch milliseconds or an RFC 3339 time", error);
    TimeFormat *format = time_format_new(TIME_UNIT_MILLISECONDS, nullptr, nullptr, error);
    bool read = timestamp_read(format, value, time, error);
    time_format_free(format);
    if (!read)
        error_set(error, ERROR_INVALID,
                  "Give epoch milliseconds, or an RFC 3339 time such as \"2026-05-01T10:00:05Z\".");
    return read || json_locate(place, error);
}

static bool read_watermark(Bytes text, Millis *time, Error *error)
{
    cJSON *document = json_parse(text, error);
    if (!document)
        return false;
    JsonPlace root = json_root(document);
    bool read = json_check_object(&root, (const char *[]){"time", nullptr}, error);
    if (read) {
        JsonPlace place = json_member(&root, "time");
        read = read_time(&place, time, error);
    }
    cJSON_Delete(document);
    return read;
}

void post_watermark(Exchange *exchange)
{
    const char *source;
    Millis time = TIME_NONE;
    Error error;
    if (read_source(exchange, &source, &error) && read_watermark(buffer_bytes(&exchange->request.body), &time, &error))
        runtime_post_watermark(exchange->service->runtime, exchange->request.captures[0], source, time,
                               await_receipt(exchange, true, nullptr));
    else
        reply_error(exchange, &error);
}

static void send_signal(Exchange *exchange, InputKind signal)
{
    runtime_signal_query(exchange->service->runtime, exchange->request.captures[0], signal,
                         await_receipt(exchange, true, nullptr));
}

void post_flush(Exchange *exchange)
{
    send_signal(exchange, INPUT_FLUSH);
}

void post_fire(Exchange *exchange)
{
    send_signal(exchange, INPUT_FIRE);
}
