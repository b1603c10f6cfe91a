/* Feed entries as JSON. Most of a result's text is the same as its neighbour's, so that is prepared once, as pieces
 * that are copied between the values. */
#include "engine/query/feed_block.h"

#include "engine/base/json_write.h"

enum {
    COPY_STEP = 32, /* pieces are copied in whole steps, and have room after them for the last */
    WINDOW_PIECE_MAX = 2 * sizeof(ShortText) + 48
};

typedef struct {
    Buffer *out;
    char separator;
    Arena memory;
    Bytes *key_pieces, *value_pieces; /* what comes before each part; NULL until the first result */
    Interval window;
    Bytes window_piece; /* from the end of the key to the start of the values */
    char window_text[WINDOW_PIECE_MAX + COPY_STEP];
    bool malformed;
} Renderer;

#define APPEND_LITERAL(out, literal) buffer_append(out, literal, sizeof(literal) - 1)

static inline void append_piece(Buffer *out, Bytes piece)
{
    char *to = buffer_reserve(out, piece.length + COPY_STEP);
    out->length += piece.length;
    for (size_t copied = 0; copied < piece.length; copied += COPY_STEP)
        memcpy(to + copied, piece.data + copied, COPY_STEP);
}

static Bytes *name_pieces(Arena *arena, const Bytes *names, size_t count)
{
    Bytes *pieces = arena_array(arena, Bytes, count);
    Buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        text.length = 0;
        buffer_append_text(&text, i ? "," : "");
        json_write_string(&text, names[i]);
        buffer_append_byte(&text, ':');
        pieces[i] = (Bytes){memcpy(arena_alloc(arena, text.length + COPY_STEP), text.data, text.length), text.length};
    }
    buffer_free(&text);
    return pieces;
}

static void prepare_window(Renderer *renderer, Interval window)
{
    char *at = stpcpy(renderer->window_text, "},\"window\":");
    if (window.start == TIME_NONE) {
        at = stpcpy(at, "null");
    } else {
        at = stpcpy(stpcpy(at, "{\"start\":\""), time_text(window.start).text);
        at = stpcpy(stpcpy(at, "\",\"end\":\""), time_text(window.end).text);
        at = stpcpy(at, "\"}");
    }
    at = stpcpy(at, ",\"values\":");
    renderer->window = window;
    renderer->window_piece = (Bytes){renderer->window_text, (size_t)(at - renderer->window_text)};
}

static void write_key(Renderer *renderer, size_t part_count, Bytes key)
{
    Reader parts = reader_of(key);
    for (size_t i = 0; i < part_count; i++) {
        append_piece(renderer->out, renderer->key_pieces[i]);
        json_write_value(renderer->out, get_value(&parts));
    }
    renderer->malformed |= parts.failed || reader_left(&parts);
}

static void write_values(const Renderer *renderer, const ResultLayout *layout, const Value *values)
{
    Buffer *out = renderer->out;
    if (!values || layout->whole_event) {
        json_write_value(out, values ? values[0] : value_null());
        return;
    }
    buffer_append_byte(out, '{');
    for (size_t i = 0; i < layout->value_count; i++) {
        append_piece(out, renderer->value_pieces[i]);
        json_write_value(out, values[i]);
    }
    buffer_append_byte(out, '}');
}

static void write_standing(Buffer *out, const Result *result)
{
    if (result->timing == TIMING_ON_TIME)
        APPEND_LITERAL(out, ",\"timing\":\"on_time\"");
    else
        buffer_append_text(out, result->timing == TIMING_EARLY ? ",\"timing\":\"early\"" : ",\"timing\":\"late\"");
    if (result->final)
        APPEND_LITERAL(out, ",\"final\":true");
    else
        APPEND_LITERAL(out, ",\"final\":false");
    for (size_t i = 0; i < result->replaces_count; i++) {
        buffer_append_text(out, i ? "," : ",\"replaces\":[");
        json_write_int(out, (int64_t)result->replaces[i]);
    }
    if (result->replaces_count)
        buffer_append_byte(out, ']');
    if (result->passing != PASSING_UNSTATED)
        buffer_append_text(out, result->passing == PASSING_STARTED ? ",\"passing\":true" : ",\"passing\":false");
}

static void write_result(void *context, uint64_t seq, const ResultLayout *layout, const Result *result)
{
    Renderer *renderer = context;
    Buffer *out = renderer->out;
    bool is_first = !renderer->key_pieces;
    if (is_first) {
        renderer->key_pieces = name_pieces(&renderer->memory, layout->key_names, layout->key_count);
        renderer->value_pieces = name_pieces(&renderer->memory, layout->value_names, layout->value_count);
    }
    if (is_first || result->window.start != renderer->window.start || result->window.end != renderer->window.end)
        prepare_window(renderer, result->window);
    APPEND_LITERAL(out, "{\"seq\":");
    json_write_int(out, (int64_t)seq);
    APPEND_LITERAL(out, ",\"key\":{");
    write_key(renderer, layout->key_count, result->key);
    append_piece(out, renderer->window_piece);
    write_values(renderer, layout, result->values);
    write_standing(out, result);
    if (layout->generation > 1) {
        APPEND_LITERAL(out, ",\"generation\":");
        json_write_int(out, (int64_t)layout->generation);
    }
    buffer_append(out, (char[]){'}', renderer->separator}, 2);
}

static void write_late(void *context, uint64_t seq, const LateEntry *entry)
{
    static const char *const REASONS[] = {
        [LATE_BEHIND_WATERMARK] = "late", [LATE_FUTURE] = "future", [LATE_INVALID] = "invalid"};
    const Renderer *renderer = context;
    Buffer *out = renderer->out;
    APPEND_LITERAL(out, "{\"seq\":");
    json_write_int(out, (int64_t)seq);
    APPEND_LITERAL(out, ",\"reason\":");
    json_write_string(out, bytes_of(REASONS[entry->reason]));
    APPEND_LITERAL(out, ",\"detail\":");
    json_write_string(out, entry->detail);
    APPEND_LITERAL(out, ",\"time\":");
    json_write_time(out, entry->time);
    APPEND_LITERAL(out, ",\"watermark\":");
    json_write_time(out, entry->watermark);
    APPEND_LITERAL(out, ",\"source\":");
    json_write_string(out, entry->source);
    APPEND_LITERAL(out, ",\"event\":");
    json_write_value(out, entry->event.length ? value_of_bytes(VALUE_JSON, entry->event) : value_null());
    buffer_append(out, (char[]){'}', renderer->separator}, 2);
}

bool feed_span_write_json(const FeedSpan *span, char separator, Buffer *out)
{
    Renderer renderer = {.out = out, .separator = separator};
    bool sound = feed_span_visit(span, &(FeedVisitor){write_result, write_late, &renderer});
    arena_free(&renderer.memory);
    return sound && !renderer.malformed;
}
