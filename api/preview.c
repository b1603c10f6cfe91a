/* POST /v1/preview: a definition tried on a few batches, by the real engine, with nothing stored.
 *
 * It runs on the request's thread, so its work is bounded before it starts and its reply as it is written. */
#include "api/handlers.h"
#include "api/json_out.h"
#include "api/offline.h"
#include "engine/base/size.h"
#include "engine/event/json_text.h"

#include <glib.h>

enum {
    MAX_REQUEST_BYTES = 4 * MIB,
    MAX_BATCHES = 1000,
    MAX_EVENTS = 10000,
    NEWEST_EVENTS = 1000,
    MAX_WORK = 1000 * 1000, /* windows and pairs that the events may cause */
    MAX_SHOWN = 1000,       /* entries of each feed in a step, and open windows */
    MAX_REPLY_BYTES = 8 * MIB
};

typedef struct {
    Offline offline;
    Arena *memory;
    Buffer *out;
    size_t events_left;
    Buffer events, entries[FEED_COUNT]; /* of the step */
    uint32_t shown[FEED_COUNT];
    bool truncated;
} Preview;

/* ---- Bounds ---- */

/* With the shortest month, which errs toward more windows. */
static double length_of(Period period)
{
    return (double)(period.millis + (period.days + 7 * period.weeks + 28 * period.months) * DAY);
}

static double windows_per_event(const WindowShape *shape)
{
    if (shape->count_slide)
        return MAX((double)shape->count_size / (double)shape->count_slide, 1);
    double size = length_of(shape->size), slide = length_of(shape->slide) > 0 ? length_of(shape->slide) : size;
    return slide > 0 ? MAX((size + (double)shape->fill) / slide, 1) : 1;
}

static size_t affordable_events(const QuerySpec *spec)
{
    double windows = windows_per_event(&spec->window.shape), shared = windows_per_event(&spec->join.window.shape);
    size_t events = MAX_EVENTS;
    for (; events > 0; events--) {
        double count = (double)events, rows = spec->join.stream ? MAX(count * count / 4, count) * shared : count;
        if (rows * windows <= MAX_WORK)
            break;
    }
    return events;
}

static bool has_room(const Preview *preview)
{
    return preview->out->length + preview->entries[FEED_RESULTS].length + preview->entries[FEED_LATE].length <
           MAX_REPLY_BYTES;
}

static bool take_entries(void *context, const FeedSpan *span)
{
    Preview *preview = context;
    FeedSpan part = *span;
    part.count = has_room(preview) ? MIN(span->count, MAX_SHOWN - preview->shown[span->feed]) : 0;
    preview->shown[span->feed] += part.count;
    preview->truncated |= part.count < span->count;
    return part.count > 0 && feed_span_write_json(&part, ',', &preview->entries[span->feed]);
}

/* ---- Steps ---- */

static void write_entries(Preview *preview, const char *name, FeedKind feed)
{
    Buffer *entries = &preview->entries[feed];
    json_open_array(preview->out, name);
    if (entries->length)
        buffer_append(preview->out, entries->data, entries->length - 1); /* without the last comma */
    json_close_array(preview->out);
    entries->length = preview->shown[feed] = 0;
}

static bool run_step(Preview *preview, Input input, Error *error)
{
    if (!offline_apply_batch(&preview->offline, input, &preview->events, error))
        return false;
    preview->events.length = 0;
    json_open_object(preview->out, nullptr);
    json_put_time(preview->out, "watermark", preview->offline.outcome.watermark);
    write_entries(preview, "results", FEED_RESULTS);
    write_entries(preview, "late", FEED_LATE);
    json_close_object(preview->out);
    return true;
}

/* Fills `values` by the place of each member's name in `known`; null counts as absent. */
static bool read_members(Bytes object, const char *const *known, Bytes *values, Error *error)
{
    size_t count = g_strv_length((char **)known);
    for (JsonItems members = json_items_of(object); json_items_next(&members);) {
        g_autofree char *name = g_strndup(members.name.data, members.name.length);
        size_t place = 0;
        while (place < count && strcmp(known[place], name) != 0)
            place++;
        if (place == count) {
            const char *nearest = nearest_word(name, known, count);
            g_autofree char *all = g_strjoinv(", ", (char **)known);
            return error_set(error, ERROR_INVALID, "There is no field \"%.64s\"; %s %s.", name,
                             nearest ? "use" : "the fields are", nearest ? nearest : all);
        }
        values[place] = members.value.data[0] == 'n' ? (Bytes){} : members.value;
    }
    return true;
}

static bool read_name(const char *what, Bytes json, Arena *arena, const char **name, Error *error)
{
    if (!json.length)
        return true;
    if (json.data[0] != '"')
        return error_set(error, ERROR_INVALID, "\"%s\" must be a name in quotes.", what);
    *name = arena_copy(arena, value_bytes(json_text_value(json, arena)));
    return name_check(what, *name, error);
}

static bool is_list(Bytes json)
{
    return json.length > 0 && json.data[0] == '[';
}

/* A list of events, or an object that also names their stream and source. */
static bool run_batch(Preview *preview, Bytes batch, Error *error)
{
    static const char *const known[] = {"events", "stream", "source", nullptr};
    Bytes parts[3] = {batch};
    Input input = {};
    const char *stream = plan_streams(preview->offline.plan).items[0];
    if (batch.data[0] == '{' && !read_members(batch, known, parts, error))
        return error_prefix(error, "A batch is a list of events, or an object that holds one. ");
    if (!is_list(parts[0]))
        return error_set(error, ERROR_INVALID, "A batch is a list of events, or {\"stream\", \"source\", \"events\"}.");
    if (!read_name("stream", parts[1], preview->memory, &stream, error) ||
        !read_name("source", parts[2], preview->memory, &input.source, error) ||
        !offline_find_stream(&preview->offline, stream, &input.stream, error))
        return false;
    for (JsonItems events = json_items_of(parts[0]); json_items_next(&events); preview->events_left--)
        if (preview->events_left == 0)
            return error_set(error, ERROR_TOO_LARGE,
                             "A preview of this query takes at most %zu events. `tidemark run` takes any number.",
                             affordable_events(plan_spec(preview->offline.plan)));
    buffer_append(&preview->events, parts[0].data, parts[0].length);
    return run_step(preview, input, error);
}

static bool run_batches(Preview *preview, Bytes batches, Error *error)
{
    if (!is_list(batches))
        return error_set(error, ERROR_INVALID, "\"batches\" must be a list of batches, each a list of events.") ||
               error_point_at(error, "/batches");
    JsonItems items = json_items_of(batches);
    for (size_t index = 0; json_items_next(&items); index++) {
        if (index == MAX_BATCHES)
            return error_set(error, ERROR_TOO_LARGE, "A preview takes at most %d batches.", MAX_BATCHES);
        if (!run_batch(preview, items.value, error))
            return error_prefix(error, "batches[%zu]: ", index) || error_point_at(error, "/batches/%zu", index);
    }
    return true;
}

/* One step for each stream. One that does not exist yet has no events. */
static bool run_newest_events(Preview *preview, Runtime *runtime, Error *error)
{
    TextList streams = plan_streams(preview->offline.plan);
    size_t share = MIN(preview->events_left / streams.count, NEWEST_EVENTS);
    for (size_t stream = 0; stream < streams.count; stream++) {
        if (share > 0 && !runtime_newest_events(runtime, streams.items[stream], share, &preview->events, error) &&
            error->kind != ERROR_NOT_FOUND)
            return false;
        if (!run_step(preview, (Input){.stream = stream}, error))
            return false;
    }
    return true;
}

/* Starts with one, since a window's size is known only once it is written. */
static void write_windows(Preview *preview)
{
    Buffer *out = preview->out;
    QueryStatus status;
    query_status(preview->offline.query, preview->offline.now, preview->memory, &status);
    json_put_name(out, "windows");
    size_t start = out->length, limit = 0;
    do {
        out->length = start;
        limit = MIN(2 * limit + 1, MAX_SHOWN);
        query_write_windows(preview->offline.query, limit, out);
    } while (limit < MIN(status.open_windows, MAX_SHOWN) && out->length - start < MAX_REPLY_BYTES / 4);
    json_put_text(out, "waiting_for", status.waiting_for);
    json_put_texts(out, "warnings", status.warnings);
    json_put_bool(out, "truncated", preview->truncated || status.open_windows > limit);
}

/* ---- The request ---- */

/* The event parser checks it, since cJSON would neither keep events exact nor take all that a batch may hold. */
static bool read_request(Buffer *body, Bytes *parts, Error *error)
{
    static const char *const known[] = {"query", "batches", nullptr};
    if (body->length > MAX_REQUEST_BYTES)
        return error_set(error, ERROR_TOO_LARGE, "A preview takes at most %s. `tidemark run` takes any amount.",
                         size_text(MAX_REQUEST_BYTES).text);
    memset(buffer_reserve(body, BATCH_PADDING), 0, BATCH_PADDING);
    FieldSet *none = field_set_new();
    Batch *parsed = batch_parse(buffer_bytes(body), none, error);
    field_set_unref(none);
    if (!parsed)
        return false;
    bool read = parsed->count != 1 || read_members(parsed->events[0], known, parts, error);
    batch_free(parsed);
    return read && (parts[0].length > 0 ||
                    error_set(error, ERROR_INVALID, "Send one object with the definition as its \"query\"."));
}

Plan *previewed_plan(Exchange *exchange, Error *error)
{
    Bytes parts[2] = {};
    return read_request(&exchange->request.body, parts, error) ? offline_compile(parts[0], error) : nullptr;
}

static bool run_preview(Preview *preview, Exchange *exchange, Error *error)
{
    Bytes parts[2] = {};
    if (!read_request(&exchange->request.body, parts, error) ||
        !offline_open(&preview->offline, parts[0], (EntrySink){take_entries, preview}, error))
        return false;
    preview->events_left = affordable_events(plan_spec(preview->offline.plan));
    json_open_object(preview->out, nullptr);
    json_open_array(preview->out, "steps");
    if (parts[1].length ? !run_batches(preview, parts[1], error)
                        : !run_newest_events(preview, exchange->service->runtime, error))
        return false;
    json_close_array(preview->out);
    write_windows(preview);
    json_close_object(preview->out);
    return true;
}

void post_preview(Exchange *exchange)
{
    Error error;
    Preview preview = {.memory = &exchange->memory, .out = reply_json(exchange, 200)};
    if (!run_preview(&preview, exchange, &error))
        reply_error(exchange, &error);
    offline_close(&preview.offline);
    buffer_free(&preview.events);
    buffer_free(&preview.entries[FEED_RESULTS]);
    buffer_free(&preview.entries[FEED_LATE]);
}
