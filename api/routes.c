#include "api/routes.h"

#include "api/definition.h"
#include "engine/base/size.h"
#include "engine/event/inflate.h"

#include <glib.h>

enum {
    MAX_SEGMENTS = 8
};

/* ---- Paths ---- */

typedef struct {
    Bytes segments[MAX_SEGMENTS];
    size_t count; /* MAX_SEGMENTS stands for any more, and matches no pattern */
} Path;

/* Empty segments are dropped, so that a base URL with a slash at its end does no harm. */
static Path split(const char *text)
{
    Path path;
    for (path.count = 0; path.count < MAX_SEGMENTS; path.count++) {
        while (*text == '/')
            text++;
        if (!*text)
            break;
        const char *end = strchrnul(text, '/');
        path.segments[path.count] = (Bytes){text, (size_t)(end - text)};
        text = end;
    }
    return path;
}

static bool is_capture(Bytes segment)
{
    return segment.data[0] == '{';
}

static bool matches(const Path *pattern, const Path *path)
{
    if (pattern->count != path->count)
        return false;
    for (size_t i = 0; i < path->count; i++)
        if (!is_capture(pattern->segments[i]) && !bytes_equal(pattern->segments[i], path->segments[i]))
            return false;
    return true;
}

static const char *decode(Exchange *exchange, Bytes encoded, Error *error)
{
    if (!memchr(encoded.data, '%', encoded.length))
        return arena_copy(&exchange->memory, encoded);
    g_autofree char *decoded = g_uri_unescape_segment(encoded.data, encoded.data + encoded.length, nullptr);
    if (decoded)
        return arena_copy(&exchange->memory, bytes_of(decoded));
    error_set(error, ERROR_INVALID, "\"%.*s\" in the URL has a %% that is not followed by two hex digits, or a %%00.",
              (int)MIN(encoded.length, 140), encoded.data);
    return nullptr;
}

static bool capture(Exchange *exchange, const Path *pattern, const Path *path, Error *error)
{
    const char **captures = exchange->request.captures;
    for (size_t i = 0; i < path->count; i++) {
        Bytes part = pattern->segments[i];
        if (!is_capture(part))
            continue;
        const char *text = *captures++ = decode(exchange, path->segments[i], error);
        if (!text || (bytes_equal(part, bytes_of("{query}")) && !name_check("query", text, error)) ||
            (bytes_equal(part, bytes_of("{stream}")) && !name_check("stream", text, error)))
            return false;
    }
    return true;
}

/* ---- Requests that no route takes ---- */

/* The methods that the path has, or nullptr. */
static const char *allowed_methods(Exchange *exchange, const Path *path)
{
    size_t count;
    const Route *routes = route_table(&count);
    const char *allowed = nullptr;
    for (const Route *route = routes; route < routes + count; route++) {
        Path pattern = split(route->pattern);
        const char *methods = strcmp(route->method, "GET") == 0 ? "GET, HEAD" : route->method;
        if (matches(&pattern, path))
            allowed = allowed ? exchange_printf(exchange, "%s, %s", allowed, methods) : methods;
    }
    return allowed;
}

/* The pattern as a path with the request's own names, if each of its words is at most a slip away; or nullptr. */
static const char *respell(Exchange *exchange, const Path *pattern, const Path *path, bool lacks_version)
{
    if (pattern->count != path->count + lacks_version || path->count == 0)
        return nullptr;
    const char *spelled = lacks_version ? "/v1" : "";
    for (size_t i = 0; i < path->count; i++) {
        Bytes part = pattern->segments[i + lacks_version];
        const char *given = arena_copy(&exchange->memory, path->segments[i]);
        const char *word = is_capture(part) ? given : arena_copy(&exchange->memory, part);
        /* "query" is four edits from "queries", and the likeliest slip of all. */
        bool is_singular = strcmp(given, "query") == 0 && strcmp(word, "queries") == 0;
        if (!is_capture(part) && !is_singular && !nearest_word(given, &word, 1))
            return nullptr;
        spelled = exchange_printf(exchange, "%s/%.140s", spelled, word);
    }
    return spelled;
}

static const char *nearest_path(Exchange *exchange, const Path *path)
{
    size_t count;
    const Route *routes = route_table(&count);
    const char *nearest = nullptr;
    for (const Route *route = routes; route < routes + count && !nearest; route++) {
        Path pattern = split(route->pattern);
        nearest = respell(exchange, &pattern, path, false);
        if (!nearest && g_str_has_prefix(route->pattern, "/v1/"))
            nearest = respell(exchange, &pattern, path, true);
    }
    return nearest;
}

static bool refuse_unrouted(Exchange *exchange, const Path *path)
{
    const Request *request = &exchange->request;
    const char *allowed = allowed_methods(exchange, path);
    if (allowed) {
        reply_problem(exchange, 405, "%.200s does not take %.20s. It takes %s.", request->path, request->method,
                      allowed);
        reply_header(exchange, "Allow", allowed);
        return false;
    }
    const char *nearest = strlen(request->path) < 1024 ? nearest_path(exchange, path) : nullptr;
    if (nearest)
        reply_problem(exchange, 404, "There is no endpoint %.200s. Did you mean %s?", request->path, nearest);
    else
        reply_problem(exchange, 404, "There is no endpoint %.200s. /openapi.json lists them all.", request->path);
    return false;
}

/* ---- From a request to its handler ---- */

bool route_find(Exchange *exchange)
{
    Path path = split(exchange->request.path);
    const char *method = strcmp(exchange->request.method, "HEAD") == 0 ? "GET" : exchange->request.method;
    size_t count;
    const Route *routes = route_table(&count);
    for (const Route *route = routes; route < routes + count; route++) {
        if (strcmp(route->method, method) != 0)
            continue;
        Path pattern = split(route->pattern);
        if (!matches(&pattern, &path))
            continue;
        Error error;
        exchange->route = route;
        if (capture(exchange, &pattern, &path, &error))
            return true;
        reply_error(exchange, &error);
        return false;
    }
    return refuse_unrouted(exchange, &path);
}

static bool refuse_unknown_parameter(Exchange *exchange, const char *name, size_t known_count, Error *error)
{
    const char *const *known = exchange->route->parameters;
    const char *nearest = nearest_word(name, known, known_count);
    if (nearest)
        return error_set(error, ERROR_INVALID, "Unknown parameter \"%.64s\". Did you mean \"%s\"?", name, nearest);
    const char *list = known_count ? known[0] : "none";
    for (size_t i = 1; i < known_count; i++)
        list = exchange_printf(exchange, "%s, %s", list, known[i]);
    return error_set(error, ERROR_INVALID, "Unknown parameter \"%.64s\". This endpoint takes %s.", name, list);
}

static bool take_parameter(Exchange *exchange, const char *encoded_name, const char *encoded_value, Error *error)
{
    const char *name = decode(exchange, bytes_of(encoded_name), error);
    if (!name)
        return false;
    const char *const *known = exchange->route->parameters;
    size_t slot = 0;
    while (slot < MAX_PARAMETERS && known[slot] && strcmp(known[slot], name) != 0)
        slot++;
    if (slot == MAX_PARAMETERS || !known[slot])
        return refuse_unknown_parameter(exchange, name, slot, error);
    const char **value = &exchange->request.parameters[slot];
    if (*value)
        return error_set(error, ERROR_INVALID, "The parameter \"%s\" is given twice. Give it once.", name);
    if (!encoded_value)
        return error_set(error, ERROR_INVALID, "The parameter \"%s\" needs a value, as in %s=VALUE.", name, name);
    *value = decode(exchange, bytes_of(encoded_value), error);
    return *value != nullptr;
}

bool route_take_parameter(Exchange *exchange, const char *name, const char *value)
{
    Error error;
    bool is_stray_ampersand = !*name && !value;
    return is_stray_ampersand || take_parameter(exchange, name, value, &error) || route_refuse(exchange, &error);
}

static bool is_plain(const char *encoding)
{
    return !encoding || !*encoding || g_ascii_strcasecmp(encoding, "identity") == 0;
}

static bool read_encoding(const char *name, Encoding *encoding)
{
    *encoding = g_ascii_strcasecmp(name, "zstd") == 0 ? ENCODING_ZSTD : ENCODING_GZIP;
    return *encoding == ENCODING_ZSTD || g_ascii_strcasecmp(name, "gzip") == 0 ||
           g_ascii_strcasecmp(name, "x-gzip") == 0;
}

bool route_check_encoding(Exchange *exchange)
{
    const char *name = request_header(exchange, "Content-Encoding");
    Encoding encoding;
    if (is_plain(name) || read_encoding(name, &encoding))
        return true;
    Error cause;
    error_set(&cause, ERROR_INVALID, "The Content-Encoding \"%.64s\" is not supported. Use gzip, zstd or none.", name);
    route_refuse(exchange, &cause);
    reply_problem(exchange, 415, "%s", cause.detail);
    reply_header(exchange, "Accept-Encoding", "gzip, zstd");
    return false;
}

uint64_t route_body_limit(const Exchange *exchange)
{
    return exchange->route->body == BODY_EVENTS ? exchange->service->max_body : MAX_DEFINITION_BYTES;
}

bool route_refuse(Exchange *exchange, const Error *cause)
{
    if (exchange->route->refused)
        exchange->route->refused(exchange, cause);
    reply_error(exchange, cause);
    return false;
}

bool route_refuse_as_too_large(Exchange *exchange)
{
    Error cause;
    error_set(&cause, ERROR_TOO_LARGE, "The body is over the limit of %s, which counts after decompression. %s",
              size_text(route_body_limit(exchange)).text,
              exchange->route->body == BODY_EVENTS ? "Send smaller batches, or raise --max-body."
                                                   : "Events belong in POST /v1/streams/NAME/events.");
    return route_refuse(exchange, &cause);
}

bool route_inflate(Exchange *exchange)
{
    const char *name = request_header(exchange, "Content-Encoding");
    Buffer *body = &exchange->request.body;
    Encoding encoding;
    if (is_plain(name) || body->length == 0 || exchange->request.inflated || !read_encoding(name, &encoding))
        return true;
    Buffer compressed = *body;
    *body = (Buffer){};
    Error cause;
    exchange->request.inflated =
        inflate_body(encoding, buffer_bytes(&compressed), route_body_limit(exchange), body, &cause);
    buffer_free(&compressed);
    if (exchange->request.inflated)
        return true;
    return cause.kind == ERROR_TOO_LARGE ? route_refuse_as_too_large(exchange) : route_refuse(exchange, &cause);
}

void route_dispatch(Exchange *exchange)
{
    if (route_inflate(exchange))
        exchange->route->handler(exchange);
}
