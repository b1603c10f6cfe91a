/* Reading a feed: as a page, which may first wait for an entry, or as server-sent events without end.
 *
 * Entries are read and written about REPLY_PIECE_BYTES at a time, and the next piece only once the last has been sent.
 * So a reader costs the same memory whatever its limit, and however slowly it reads. */
#include "api/feed_csv.h"
#include "api/handlers.h"
#include "api/json_out.h"

#include <glib.h>

enum {
    LONGEST_WAIT = 5 * MINUTE,
    DEFAULT_HEARTBEAT = 15 * SECOND,
    SHORTEST_HEARTBEAT = 100,
    /* Event streams are many and stay long, so their pieces are smaller than a page's. */
    EVENTS_PER_PIECE = 1000
};

typedef enum {
    FORMAT_JSON,
    FORMAT_NDJSON,
    FORMAT_CSV,
    FORMAT_EVENTS
} Format;

static const struct {
    const char *asked_for, *content_type;
} formats[] = {
    [FORMAT_JSON] = {"application/json", "application/json"},
    [FORMAT_NDJSON] = {"application/x-ndjson", "application/x-ndjson"},
    [FORMAT_CSV] = {"text/csv", "text/csv; charset=utf-8"},
    [FORMAT_EVENTS] = {"text/event-stream", "text/event-stream"},
};

typedef struct {
    Exchange *exchange;
    const char *query;
    FeedKind feed;
    Format format;
    uint64_t limit;
    Millis wait, deadline;
    uint64_t cursor;
    uint64_t end; /* the cursor at which the reply ends */
    bool wrote_entry, damaged;
    CsvTable table;
    FeedWatch watch;
} FeedReader;

/* ---- The request ---- */

/* The known type with the highest q, the first of equals; JSON if there is none. */
static Format choose_format(const char *accept)
{
    Format chosen = FORMAT_JSON;
    double best = 0;
    g_auto(GStrv) ranges = g_strsplit(accept ? accept : "", ",", -1);
    for (char **range = ranges; *range; range++) {
        const char *weight = strcasestr(*range, "q=");
        double quality = weight ? g_ascii_strtod(weight + strlen("q="), nullptr) : 1;
        (*range)[strcspn(*range, ";")] = '\0';
        g_strstrip(*range);
        for (Format format = 0; format < G_N_ELEMENTS(formats); format++) {
            if (quality > best && g_ascii_strcasecmp(*range, formats[format].asked_for) == 0) {
                best = quality;
                chosen = format;
            }
        }
    }
    return chosen;
}

/* A browser that reconnects repeats the URL, so Last-Event-ID has to win over `after`. */
static bool read_cursor(FeedReader *reader, Error *error)
{
    const char *resumed = reader->format == FORMAT_EVENTS ? request_header(reader->exchange, "Last-Event-ID") : nullptr;
    bool resumes = resumed && *resumed;
    const char *text = resumes ? resumed : request_parameter(reader->exchange, "after");
    reader->cursor = text ? AFTER_LATEST : AFTER_OLDEST;
    return !text || strcmp(text, "latest") == 0 ||
           g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, &reader->cursor, nullptr) ||
           error_set(error, ERROR_INVALID, "%s must be an entry's seq, 0 or \"latest\", not \"%.64s\".",
                     resumes ? "Last-Event-ID" : "The parameter \"after\"", text);
}

static bool read_wait(FeedReader *reader, Error *error)
{
    const char *text = request_parameter(reader->exchange, "wait");
    if (!text)
        return true;
    if (!duration_parse(text, &reader->wait, error))
        return error_prefix(error, "The parameter \"wait\": ");
    return (reader->wait >= 0 && reader->wait <= LONGEST_WAIT) ||
           error_set(error, ERROR_INVALID, "The parameter \"wait\" must be from 0s to %s, not \"%.64s\".",
                     duration_text(LONGEST_WAIT).text, text);
}

/* ---- Entries ---- */

static bool write_events(const FeedSpan *span, Buffer *out)
{
    Buffer lines = {};
    bool sound = feed_span_write_json(span, '\n', &lines);
    uint64_t seq = span->block_seq + span->skip;
    for (size_t at = 0; sound && at < lines.length; seq++) {
        const char *line = lines.data + at;
        size_t length = (size_t)((const char *)memchr(line, '\n', lines.length - at) - line) + 1;
        buffer_append_text(out, "id: ");
        json_write_int(out, (int64_t)seq);
        buffer_append_text(out, "\ndata: ");
        buffer_append(out, line, length);
        buffer_append_byte(out, '\n');
        at += length;
    }
    buffer_free(&lines);
    return sound;
}

static bool write_array_items(const FeedSpan *span, bool follows_others, Buffer *out)
{
    if (follows_others)
        buffer_append_byte(out, ',');
    if (!feed_span_write_json(span, ',', out))
        return false;
    out->length--;
    return true;
}

static bool write_span(void *context, const FeedSpan *span, [[maybe_unused]] const FeedOrigin *origin)
{
    FeedReader *reader = context;
    Buffer *out = &reader->exchange->reply.body;
    if (reader->format == FORMAT_JSON)
        reader->damaged = !write_array_items(span, reader->wrote_entry, out);
    else if (reader->format == FORMAT_NDJSON)
        reader->damaged = !feed_span_write_json(span, '\n', out);
    else if (reader->format == FORMAT_CSV)
        reader->damaged = !feed_span_write_csv(span, &reader->table, out);
    else
        reader->damaged = !write_events(span, out);
    reader->wrote_entry = true;
    return !reader->damaged && out->length < REPLY_PIECE_BYTES;
}

/* Appends a piece of up to `limit` entries, and moves the cursor. */
static bool read_entries(FeedReader *reader, uint64_t limit, FeedPage *page, Error *error)
{
    FeedRead read = {reader->query, reader->feed, reader->cursor, limit, write_span, reader};
    if (!runtime_read_feed(reader->exchange->service->runtime, &read, page, error))
        return false;
    reader->cursor = page->next;
    return !reader->damaged ||
           error_set(error, ERROR_IO, "The stored entries up to %" G_GUINT64_FORMAT " are damaged.", page->next);
}

/* ---- Waiting ---- */

static void on_feed_grown(FeedWatch *watch)
{
    exchange_wake(watch->context);
}

static bool cancel_watch(Exchange *exchange)
{
    return runtime_unwatch_feed(exchange->service->runtime, &((FeedReader *)exchange->state)->watch);
}

static void await_entry(FeedReader *reader, Millis timeout, Step resume)
{
    Exchange *exchange = reader->exchange;
    reader->watch = (FeedWatch){.wake = on_feed_grown, .context = exchange};
    exchange_wait(exchange, (Wait){resume, cancel_watch, timeout});
    if (!runtime_watch_feed(exchange->service->runtime, reader->query, reader->feed, reader->cursor, &reader->watch))
        exchange_wake(exchange);
}

/* ---- Pages ---- */

static void close_json_page(FeedReader *reader)
{
    Exchange *exchange = reader->exchange;
    Buffer *out = &exchange->reply.body;
    json_close_array(out);
    json_put_count(out, "next", reader->cursor);
    if (!reader->wrote_entry && reader->feed == FEED_RESULTS)
        json_put_text(out, "waiting_for",
                      runtime_waiting_for(exchange->service->runtime, reader->query, &exchange->memory));
    json_close_object(out);
}

static void continue_page(Exchange *exchange);

static bool write_page_piece(FeedReader *reader, Error *error)
{
    uint64_t start = reader->cursor;
    FeedPage page;
    if (start < reader->end && !read_entries(reader, reader->end - start, &page, error))
        return false;
    bool done = reader->cursor == reader->end;
    if (!done && reader->cursor == start)
        return error_set(error, ERROR_GONE, "The query was deleted while its feed was being read.");
    if (done && reader->format == FORMAT_JSON)
        close_json_page(reader);
    reply_stream(reader->exchange, done ? nullptr : continue_page);
    return true;
}

static void continue_page(Exchange *exchange)
{
    Error error;
    if (!write_page_piece(exchange->state, &error))
        reply_break_off(exchange);
}

static Buffer *begin_reply(FeedReader *reader)
{
    Buffer *out = reply_begin(reader->exchange, 200, formats[reader->format].content_type);
    reply_header(reader->exchange, "Cache-Control", "no-store");
    return out;
}

static void begin_page(Exchange *exchange)
{
    FeedReader *reader = exchange->state;
    FeedPage page;
    Error error;
    if (!read_entries(reader, 0, &page, &error)) {
        reply_error(exchange, &error);
        return;
    }
    Millis time_left = reader->deadline - steady_now();
    if (page.newest == reader->cursor && time_left > 0 && exchange->wait_end == WAIT_WOKEN) {
        await_entry(reader, time_left, begin_page);
        return;
    }
    reader->end = MIN(page.newest, reader->cursor + reader->limit);
    Buffer *out = begin_reply(reader);
    reply_header(exchange, "Tidemark-Next", exchange_printf(exchange, "%" G_GUINT64_FORMAT, reader->end));
    if (reader->format == FORMAT_JSON) {
        json_open_object(out, nullptr);
        json_open_array(out, reader->feed == FEED_RESULTS ? "results" : "late");
    }
    if (!write_page_piece(reader, &error))
        reply_error(exchange, &error);
}

/* ---- Server-sent events ---- */

static void after_silence(Exchange *exchange)
{
    if (exchange->wait_end == WAIT_TIMED_OUT)
        buffer_append_text(&exchange->reply.body, ": heartbeat\n\n");
    else if (exchange->wait_end == WAIT_ABANDONED)
        reply_stream(exchange, nullptr);
}

/* An error just ends the stream: the client reconnects, and is told the cause with a status. */
static void continue_events(Exchange *exchange)
{
    FeedReader *reader = exchange->state;
    FeedPage page;
    Error error;
    uint64_t wanted = MIN(reader->end - reader->cursor, EVENTS_PER_PIECE);
    if (wanted == 0 || !read_entries(reader, wanted, &page, &error)) {
        exchange->reply.body.length = 0;
        reply_stream(exchange, nullptr);
    } else if (exchange->reply.body.length == 0) {
        buffer_free(&exchange->reply.body);
        await_entry(reader, reader->wait ? MAX(reader->wait, SHORTEST_HEARTBEAT) : DEFAULT_HEARTBEAT, after_silence);
    }
}

static void begin_events(Exchange *exchange)
{
    FeedReader *reader = exchange->state;
    bool from_latest = reader->cursor == AFTER_LATEST;
    FeedPage page;
    Error error;
    if (!read_entries(reader, 0, &page, &error)) {
        reply_error(exchange, &error);
        return;
    }
    reader->end = reader->limit ? reader->cursor + reader->limit : INT64_MAX;
    Buffer *out = begin_reply(reader);
    reply_header(exchange, "X-Accel-Buffering", "no");
    buffer_append_text(out, ": connected\n");
    /* An id without data is no event, but a client that reconnects before its first one then misses nothing. */
    if (from_latest)
        buffer_printf(out, "id: %" G_GUINT64_FORMAT "\n", reader->cursor);
    buffer_append_byte(out, '\n');
    reply_stream(exchange, continue_events);
}

/* ---- The handlers ---- */

static void get_feed(Exchange *exchange, FeedKind feed)
{
    FeedReader *reader = exchange->state = arena_array(&exchange->memory, FeedReader, 1);
    *reader = (FeedReader){.exchange = exchange, .query = exchange->request.captures[0], .feed = feed};
    reader->format = choose_format(request_header(exchange, "Accept"));
    reader->limit = reader->format == FORMAT_EVENTS ? 0 : DEFAULT_PAGE_LIMIT;
    Error error;
    if (!read_cursor(reader, &error) || !read_wait(reader, &error) ||
        !request_read_count(exchange, "limit", MAX_PAGE_LIMIT, &reader->limit, &error)) {
        reply_error(exchange, &error);
        return;
    }
    reader->deadline = steady_now() + reader->wait;
    if (reader->format == FORMAT_EVENTS)
        begin_events(exchange);
    else
        begin_page(exchange);
}

void get_results(Exchange *exchange)
{
    get_feed(exchange, FEED_RESULTS);
}

void get_late(Exchange *exchange)
{
    get_feed(exchange, FEED_LATE);
}
