#include "server/webhook/message.h"

#include "engine/base/size.h"

#include <glib.h>
#include <inttypes.h>

enum {
    MAX_ENTRIES_BYTES = 1000 * 1000 - KIB, /* with the envelope, within the 1 MB that web servers commonly accept */
    MAX_TEMPLATE_BYTES = 16 * MIB,
    ENTRIES_PER_TURN = 65536
};

typedef struct {
    Composer *composer;
    const Recipient *recipient;
    bool malformed;
} Reading;

/* Among the results that a replacement gives for old input: the first run of windows that had not fired before. */
typedef struct {
    Millis fired_through;
    uint32_t before, count;
    bool ended;
} OwedRun;

static void extend_owed_run(void *context, [[maybe_unused]] uint64_t seq, [[maybe_unused]] const ResultLayout *layout,
                            const Result *result)
{
    OwedRun *run = context;
    Millis end = result->window.end;
    bool owed = end != TIME_NONE && end - 1 > run->fired_through && (result->timing != TIMING_EARLY || result->final);
    run->ended |= run->count && !owed;
    run->count += owed && !run->ended;
    run->before += !run->count;
}

/* Narrows the span to its first run of entries that are for the recipient, or to its end if there is none. */
static bool select_entries(const Recipient *recipient, const FeedOrigin *origin, FeedSpan *span)
{
    uint64_t first = span->block_seq + span->skip, asked_through = recipient->progress->asked_through;
    if (first <= asked_through) {
        span->count = (uint32_t)MIN(span->count, asked_through - first + 1);
        return true;
    }
    bool had_former = origin->repeated_by > recipient->id;
    if (!had_former && origin->cause >= recipient->progress->caused_after)
        return true;
    OwedRun run = {.fired_through = origin->fired_through};
    if (!had_former || span->feed != FEED_RESULTS || origin->fired_through == TIME_NEVER)
        run.before = span->count;
    else if (!feed_span_visit(span, &(FeedVisitor){.result = extend_owed_run, .context = &run}))
        return false;
    span->skip += run.before;
    span->count = run.count;
    return true;
}

static bool take_span(void *context, const FeedSpan *span, const FeedOrigin *origin)
{
    Reading *reading = context;
    FeedSpan wanted = *span;
    reading->malformed = !select_entries(reading->recipient, origin, &wanted) ||
                         (wanted.count && !feed_span_write_json(&wanted, '\n', &reading->composer->lines));
    reading->composer->cursor += wanted.skip - span->skip;
    return !wanted.count && !reading->malformed;
}

/* Moves the cursor past entries that are not for this webhook, and reads the lines of the block after them. */
static bool read_lines(Composer *composer, Runtime *runtime, const Recipient *recipient, uint64_t limit, Error *error)
{
    const WebhookSettings *settings = recipient->settings;
    composer->lines.length = composer->offset = 0;
    Reading reading = {composer, recipient, false};
    FeedRead read = {settings->query, settings->feed, composer->cursor, limit, take_span, &reading};
    FeedPage page;
    if (!runtime_read_feed(runtime, &read, &page, error)) {
        if (error->kind != ERROR_GONE || page.oldest <= composer->cursor + 1)
            return false;
        if (composer->count > 0)
            return true; /* a message never spans a gap */
        composer->skipped += page.oldest - 1 - composer->cursor;
        composer->cursor = page.oldest - 1;
    }
    if (composer->lines.length)
        memset(buffer_reserve(&composer->lines, BATCH_PADDING), 0, BATCH_PADDING);
    return !reading.malformed ||
           error_set(error, ERROR_IO, "The feed's entries after %" PRIu64 " are damaged.", composer->cursor);
}

static void open_envelope(Buffer *body, const char *type, const char *query)
{
    buffer_printf(body, "{\"type\":\"%s\",\"query\":\"%s\",\"data\":[", type, query);
}

static void close_envelope(Buffer *body)
{
    buffer_append_text(body, "]}");
}

static void add_entry(Composer *composer, const WebhookSettings *settings, Bytes entry)
{
    size_t before = composer->draft.length;
    Error error;
    if (settings->template) {
        composer->skipped += !template_fill(settings->template, entry, MAX_TEMPLATE_BYTES, &composer->draft, &error);
    } else {
        if (composer->count == 0)
            open_envelope(&composer->draft, webhook_feed_name(settings->feed), settings->query);
        else
            buffer_append_byte(&composer->draft, ',');
        buffer_append(&composer->draft, entry.data, entry.length);
    }
    composer->offset += entry.length + 1;
    composer->cursor++;
    if (composer->draft.length == before)
        return;
    composer->last = composer->cursor;
    if (composer->count++ == 0)
        composer->first = composer->cursor;
}

static Bytes next_line(const Composer *composer)
{
    const char *start = composer->lines.data + composer->offset;
    const char *end = memchr(start, '\n', composer->lines.length - composer->offset);
    return (Bytes){start, (size_t)(end - start)};
}

DraftState composer_fill(Composer *composer, Runtime *runtime, const Recipient *recipient, Error *error)
{
    const WebhookSettings *settings = recipient->settings;
    const Progress *progress = recipient->progress;
    uint64_t start = composer->cursor, until = progress->in_flight > start ? progress->in_flight : UINT64_MAX;
    while (composer->count < settings->max_batch && composer->cursor < until) {
        uint64_t cursor = composer->cursor;
        if (cursor - start >= ENTRIES_PER_TURN)
            return DRAFT_UNFINISHED;
        if (composer->offset < composer->lines.length) {
            Bytes entry = next_line(composer);
            if (composer->count > 0 && composer->draft.length + entry.length > MAX_ENTRIES_BYTES)
                break;
            add_entry(composer, settings, entry);
            continue;
        }
        if (!read_lines(composer, runtime, recipient, MIN(until - cursor, ENTRIES_PER_TURN), error))
            return DRAFT_FAILED;
        if (composer->lines.length == 0 && composer->cursor == cursor)
            break;
    }
    return DRAFT_READY;
}

Message composer_take(Composer *composer, const WebhookSettings *settings, const Progress *progress)
{
    Message message = {.body = composer->draft};
    if (!settings->template)
        close_envelope(&message.body);
    g_snprintf(message.id, sizeof message.id, "%s_%" PRIu64 "_%" PRIu64 "_%" PRIu64, settings->prefix, progress->epoch,
               composer->first, composer->last);
    composer->draft = (Buffer){};
    composer->count = 0;
    return message;
}

void composer_restart(Composer *composer, uint64_t cursor)
{
    buffer_free(&composer->lines);
    buffer_free(&composer->draft);
    *composer = (Composer){.cursor = cursor};
}

Message message_for_test(const WebhookSettings *settings)
{
    Message message = {};
    g_snprintf(message.id, sizeof message.id, "%s_test_%" PRId64, settings->prefix, g_get_real_time());
    if (settings->template) {
        Bytes source = template_source(settings->template);
        buffer_append(&message.body, source.data, source.length);
    } else {
        open_envelope(&message.body, "test", settings->query);
        close_envelope(&message.body);
    }
    return message;
}
