/* The format, in the numbers, bytes and values of codec.h and value.h:
 *
 *   block    version (1), FeedKind, then a layout and results, or late entries, up to its end
 *   layout   generation, whole_event, the count of key names, each as bytes, the count of value names, each as bytes
 *   result   flags in one byte, the key as bytes, then:
 *              with NEW_WINDOW    start less the previous result's (0 at first), end less start; both signed, wrapping
 *              without WITHDRAWN  one value for each name, or the whole event as one
 *              with REPLACES      a count, and that many seqs
 *   late     LateReason, detail, source, time (signed), watermark (signed), event
 *
 * Entries hold no seq: whoever stores a block knows that of its first. */
#include "engine/query/feed_block.h"

#include "engine/event/batch.h"

enum {
    BLOCK_VERSION = 1
};

enum {
    TIMING_SHIFT = 0,
    PASSING_SHIFT = 2,
    TWO_BITS = 3,
    FINAL = 1 << 4,
    NEW_WINDOW = 1 << 5,
    WITHDRAWN = 1 << 6,
    REPLACES = 1 << 7
};

static size_t stored_value_count(const ResultLayout *layout)
{
    return layout->whole_event ? 1 : layout->value_count;
}

static void put_names(Buffer *out, const Bytes *names, size_t count)
{
    put_unsigned(out, count);
    for (size_t i = 0; i < count; i++)
        put_bytes(out, names[i]);
}

static void put_header(Buffer *out, FeedKind feed)
{
    put_unsigned(out, BLOCK_VERSION);
    put_unsigned(out, feed);
}

static void start_results(FeedBlockWriter *writer, const ResultLayout *layout)
{
    Buffer *out = &writer->bytes;
    put_header(out, FEED_RESULTS);
    put_unsigned(out, layout->generation);
    put_unsigned(out, layout->whole_event);
    put_names(out, layout->key_names, layout->key_count);
    put_names(out, layout->value_names, layout->whole_event ? 0 : layout->value_count);
    writer->last_window = (Interval){0, 0};
}

static int64_t wrapping_difference(int64_t left, int64_t right)
{
    return (int64_t)((uint64_t)left - (uint64_t)right);
}

static int64_t wrapping_sum(int64_t left, int64_t right)
{
    return (int64_t)((uint64_t)left + (uint64_t)right);
}

static size_t result_bound(const Result *result, size_t value_count)
{
    size_t bound = 1 + result->key.length + (4 + result->replaces_count) * VARINT_MAX_BYTES;
    for (size_t i = 0; i < value_count; i++)
        bound += value_encoded_bound(result->values[i]);
    return bound;
}

void feed_block_add_result(FeedBlockWriter *writer, const ResultLayout *layout, const Result *result)
{
    if (writer->count++ == 0)
        start_results(writer, layout);
    Interval window = result->window, last = writer->last_window;
    bool new_window = !interval_equal(window, last);
    size_t value_count = result->values ? stored_value_count(layout) : 0;
    char *out = buffer_reserve(&writer->bytes, result_bound(result, value_count));
    *out++ = (char)(result->timing << TIMING_SHIFT | result->passing << PASSING_SHIFT | (result->final ? FINAL : 0) |
                    (new_window ? NEW_WINDOW : 0) | (result->values ? 0 : WITHDRAWN) |
                    (result->replaces_count ? REPLACES : 0));
    out = write_varint(out, result->key.length);
    if (result->key.length)
        out = __builtin_mempcpy(out, result->key.data, result->key.length);
    if (new_window) {
        out = write_varint(out, zigzag(wrapping_difference(window.start, last.start)));
        out = write_varint(out, zigzag(wrapping_difference(window.end, window.start)));
        writer->last_window = window;
    }
    for (size_t i = 0; i < value_count; i++)
        out = write_value(out, result->values[i]);
    if (result->replaces_count)
        out = write_varint(out, result->replaces_count);
    for (size_t i = 0; i < result->replaces_count; i++)
        out = write_varint(out, result->replaces[i]);
    writer->bytes.length = (size_t)(out - writer->bytes.data);
}

void feed_block_add_late(FeedBlockWriter *writer, const LateEntry *entry)
{
    Buffer *out = &writer->bytes, event = {};
    if (writer->count++ == 0)
        put_header(out, FEED_LATE);
    put_unsigned(out, entry->reason);
    put_bytes(out, entry->detail);
    put_bytes(out, entry->source);
    put_signed(out, entry->time);
    put_signed(out, entry->watermark);
    event_write_minified(&event, entry->event);
    put_bytes(out, buffer_bytes(&event));
    buffer_free(&event);
}

static const Bytes *get_names(Reader *reader, Arena *arena, size_t *count)
{
    *count = get_count(reader);
    Bytes *names = arena_array(arena, Bytes, *count);
    for (size_t i = 0; i < *count; i++)
        names[i] = get_bytes(reader);
    return names;
}

static ResultLayout get_layout(Reader *reader, Arena *arena)
{
    ResultLayout layout = {.generation = get_unsigned(reader)};
    layout.whole_event = get_unsigned(reader) != 0;
    layout.key_names = get_names(reader, arena, &layout.key_count);
    layout.value_names = get_names(reader, arena, &layout.value_count);
    if (layout.whole_event && layout.value_count)
        reader_fail(reader);
    return layout;
}

/* Where the parts of one result after another are read to. */
typedef struct {
    Value *values;
    size_t value_count;
    Buffer replaces;
} ResultStorage;

/* `result` holds the previous one's window. */
static inline bool get_result(Reader *reader, ResultStorage *storage, Result *result)
{
    unsigned flags = reader_left(reader) ? (uint8_t)*reader->at++ : reader_fail(reader);
    result->timing = flags >> TIMING_SHIFT & TWO_BITS;
    result->passing = flags >> PASSING_SHIFT & TWO_BITS;
    result->final = flags & FINAL;
    result->key = get_bytes(reader);
    if (flags & NEW_WINDOW) {
        result->window.start = wrapping_sum(result->window.start, get_signed(reader));
        result->window.end = wrapping_sum(result->window.start, get_signed(reader));
    }
    result->values = flags & WITHDRAWN ? nullptr : storage->values;
    for (size_t i = 0; result->values && i < storage->value_count; i++)
        storage->values[i] = get_value(reader);
    result->replaces_count = flags & REPLACES ? get_count(reader) : 0;
    storage->replaces.length = 0;
    for (size_t i = 0; i < result->replaces_count; i++)
        put_fixed64(&storage->replaces, get_unsigned(reader));
    result->replaces = (const uint64_t *)storage->replaces.data;
    return !reader->failed && result->timing <= TIMING_LATE && result->passing <= PASSING_STOPPED;
}

[[gnu::flatten]] static bool visit_results(Reader reader, const FeedSpan *span, const FeedVisitor *visitor)
{
    Arena arena = {};
    ResultLayout layout = get_layout(&reader, &arena);
    ResultStorage storage = {.value_count = stored_value_count(&layout)};
    storage.values = arena_array(&arena, Value, storage.value_count);
    Result result = {};
    uint64_t index = 0, end = (uint64_t)span->skip + span->count;
    for (; index < end && get_result(&reader, &storage, &result); index++) {
        if (index >= span->skip)
            visitor->result(visitor->context, span->block_seq + index, &layout, &result);
    }
    buffer_free(&storage.replaces);
    arena_free(&arena);
    return index == end;
}

static bool get_late(Reader *reader, LateEntry *entry)
{
    uint64_t reason = get_unsigned(reader);
    entry->reason = (LateReason)reason;
    entry->detail = get_bytes(reader);
    entry->source = get_bytes(reader);
    entry->time = get_signed(reader);
    entry->watermark = get_signed(reader);
    entry->event = get_bytes(reader);
    return !reader->failed && reason <= LATE_INVALID;
}

static bool visit_late(Reader reader, const FeedSpan *span, const FeedVisitor *visitor)
{
    LateEntry entry;
    uint64_t index = 0, end = (uint64_t)span->skip + span->count;
    for (; index < end && get_late(&reader, &entry); index++) {
        if (index >= span->skip)
            visitor->late(visitor->context, span->block_seq + index, &entry);
    }
    return index == end;
}

bool feed_span_visit(const FeedSpan *span, const FeedVisitor *visitor)
{
    if (span->count == 0)
        return true;
    Reader reader = reader_of(span->block);
    if (get_unsigned(&reader) != BLOCK_VERSION || get_unsigned(&reader) != span->feed)
        return false;
    return span->feed == FEED_RESULTS ? visit_results(reader, span, visitor) : visit_late(reader, span, visitor);
}
