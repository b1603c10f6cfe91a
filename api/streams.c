/* Showing, configuring and deleting streams. */
#include "api/handlers.h"
#include "api/json_out.h"
#include "api/json_read.h"
#include "api/listing.h"
#include "engine/base/size.h"

enum {
    DEFAULT_NEWEST_EVENTS = 100
};

static void put_sources(Buffer *out, const StreamView *view)
{
    json_open_array(out, "sources");
    for (size_t i = 0; i < view->source_count; i++) {
        json_open_object(out, nullptr);
        json_put_text(out, "name", view->sources[i].name);
        json_put_count(out, "batches", view->sources[i].batches);
        json_put_count(out, "events", view->sources[i].events);
        json_put_time(out, "last_arrival", view->sources[i].last_arrival);
        json_close_object(out);
    }
    json_close_array(out);
}

static void put_stream_view(Buffer *out, const Service *service, const StreamView *view)
{
    json_open_object(out, nullptr);
    json_put_text(out, "name", view->name);
    json_put_placement(out, service);
    json_put_count(out, "batches", view->batches);
    json_put_count(out, "events", view->events);
    json_put_count(out, "duplicates", view->duplicates);
    json_put_count(out, "refused", view->refused);
    json_put_text(out, "last_refusal", view->last_refusal);
    json_put_time(out, "last_arrival", view->last_arrival);
    json_open_object(out, "retention");
    json_put_duration(out, "age", view->retention.age);
    json_put_text(out, "size", size_text(view->retention.size).text);
    json_close_object(out);
    json_put_count(out, "kept_batches", view->kept_batches);
    json_put_count(out, "kept_bytes", view->kept_bytes);
    json_put_time(out, "keys_since", view->keys_since);
    put_sources(out, view);
    json_put_texts(out, "queries", view->queries);
    json_close_object(out);
}

static bool write_stream(const Service *service, const char *name, Buffer *out, Error *error)
{
    Arena memory = {};
    StreamView view;
    bool found = runtime_view_stream(service->runtime, name, &memory, &view, error);
    if (found)
        put_stream_view(out, service, &view);
    arena_free(&memory);
    return found;
}

void list_streams(Exchange *exchange)
{
    TextList names = runtime_stream_names(exchange->service->runtime, &exchange->memory);
    reply_listing(exchange, "streams", names, write_stream);
}

void get_stream(Exchange *exchange)
{
    reply_item(exchange, 200, exchange->request.captures[0], write_stream);
}

static bool read_settings(Bytes text, Retention *retention, Error *error)
{
    cJSON *document = json_parse(text, error);
    if (!document)
        return false;
    JsonPlace root = json_root(document);
    bool read = json_check_object(&root, (const char *[]){"retention", nullptr}, error);
    if (read) {
        JsonPlace place = json_member(&root, "retention");
        read = json_read_retention(&place, retention, error);
    }
    cJSON_Delete(document);
    return read;
}

/* What the body leaves out stays as it is, since going back to a default could throw data away. */
void put_stream(Exchange *exchange)
{
    const Service *service = exchange->service;
    const char *name = exchange->request.captures[0];
    StreamView view;
    Error error;
    bool exists = runtime_view_stream(service->runtime, name, &exchange->memory, &view, &error);
    Retention retention = exists ? view.retention : DEFAULT_RETENTION;
    if (!read_settings(buffer_bytes(&exchange->request.body), &retention, &error) ||
        !runtime_set_retention(service->runtime, name, retention, &error)) {
        reply_error(exchange, &error);
        return;
    }
    service->log("set the retention of the stream %s", name);
    reply_item(exchange, 200, name, write_stream);
}

void delete_stream(Exchange *exchange)
{
    const char *name = exchange->request.captures[0];
    Error error;
    if (!runtime_delete_stream(exchange->service->runtime, name, &error)) {
        reply_error(exchange, &error);
        return;
    }
    exchange->service->log("deleted the stream %s", name);
    reply_begin(exchange, 204, nullptr);
}

/* Turns the NDJSON from `start` on into the items of an array. */
static void join_lines(Buffer *out, size_t start)
{
    if (out->length > start && out->data[out->length - 1] == '\n')
        out->length--;
    for (char *at = out->data + start, *end = out->data + out->length; (at = memchr(at, '\n', (size_t)(end - at)));)
        *at = ',';
}

void get_events(Exchange *exchange)
{
    uint64_t limit = DEFAULT_NEWEST_EVENTS;
    Error error;
    Buffer *out = reply_json(exchange, 200);
    json_open_object(out, nullptr);
    json_open_array(out, "events");
    size_t start = out->length;
    if (!request_read_count(exchange, "limit", MAX_PAGE_LIMIT, &limit, &error) ||
        !runtime_newest_events(exchange->service->runtime, exchange->request.captures[0], limit, out, &error)) {
        reply_error(exchange, &error);
        return;
    }
    join_lines(out, start);
    json_close_array(out);
    json_close_object(out);
}
