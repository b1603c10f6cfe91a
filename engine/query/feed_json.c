/* Feed entries as JSON. Most of a result's text is the same as its neighbour's, so that is prepared once, as pieces
 * that are copied between the values.
 *
 * A result is written through a bare pointer. Before each result, and after each part of unknown length, `room` bytes
 * are reserved, which is enough for all its pieces, short integers and short texts. */
#include "engine/query/feed_block.h"

#include "engine/base/json_write.h"

enum {
    COPY_STEP = 32, /* pieces are copied in whole steps, and have room after them for the last */
    WINDOW_PIECE_MAX = 2 * sizeof(ShortText) + 48,
    FIXED_TEXT_MAX = 128,
    SHORT_TEXT_MAX = 40,
    SHORT_INTEGER_DIGITS = 8,
    SHORT_INTEGER_LIMIT = 100000000
};

typedef struct {
    Buffer *out;
    char separator;
    size_t room; /* 0 until the first result */
    Arena memory;
    Bytes *key_pieces, *value_pieces; /* what comes before each part */
    Interval window;
    Bytes window_piece; /* from the end of the key to the start of the values */
    char window_text[WINDOW_PIECE_MAX + COPY_STEP];
    char *start_seconds, *end_seconds; /* where window_text has "SS.mmmZ" for each; nullptr without a window */
    bool malformed;
} Renderer;

#define APPEND_LITERAL(out, literal) buffer_append(out, literal, sizeof(literal) - 1)
#define WRITE_LITERAL(at, literal) ((char *)__builtin_mempcpy(at, literal, sizeof(literal) - 1))

static inline char *write_piece(char *at, Bytes piece)
{
    memcpy(at, piece.data, COPY_STEP);
    for (size_t copied = COPY_STEP; copied < piece.length; copied += COPY_STEP)
        memcpy(at + copied, piece.data + copied, COPY_STEP);
    return at + piece.length;
}

/* One digit to a byte, the first lowest: the number is split into fours, pairs and digits, all parts at once. */
static inline uint64_t eight_digits(uint64_t number)
{
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t high_pairs = fours * 10486 >> 20 & 0x0000007f0000007f;
    uint64_t pairs = high_pairs | (fours - 100 * high_pairs) << 16;
    uint64_t tens = pairs * 103 >> 10 & 0x000f000f000f000f;
    return tens | (pairs - 10 * tens) << 8;
}

constexpr uint64_t ASCII_ZEROS = 0x3030303030303030;

/* Has no branch on the length, which neighbouring results do not share. */
static inline char *write_short_integer(char *at, uint64_t number)
{
    uint64_t digits = eight_digits(number);
    unsigned leading_zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    digits = (digits + ASCII_ZEROS) >> 8 * leading_zeros;
    memcpy(at, &digits, sizeof digits);
    return at + SHORT_INTEGER_DIGITS - leading_zeros;
}

/* nullptr if it needs an escape. */
static inline char *write_plain_text(char *at, Value value)
{
    *at++ = '"';
    for (uint32_t i = 0; i < value.length; i++) {
        if (json_needs_escape((unsigned char)value.text[i]))
            return nullptr;
        *at++ = value.text[i];
    }
    return WRITE_LITERAL(at, "\"");
}

[[gnu::noinline]] static char *write_any_value(const Renderer *renderer, const char *at, Value value)
{
    renderer->out->length = (size_t)(at - renderer->out->data);
    json_write_value(renderer->out, value);
    return buffer_reserve(renderer->out, renderer->room);
}

static inline char *write_part(const Renderer *renderer, char *at, Value value)
{
    if (value.type == VALUE_INT && (uint64_t)value.integer < SHORT_INTEGER_LIMIT)
        return write_short_integer(at, (uint64_t)value.integer);
    char *end = value.type == VALUE_TEXT && value.length <= SHORT_TEXT_MAX ? write_plain_text(at, value) : nullptr;
    return end ? end : write_any_value(renderer, at, value);
}

static Bytes *prepare_names(Renderer *renderer, const Bytes *names, size_t count)
{
    Bytes *pieces = arena_array(&renderer->memory, Bytes, count);
    Buffer text = {};
    for (size_t i = 0; i < count; i++) {
        text.length = 0;
        buffer_append_text(&text, i ? "," : "");
        json_write_string(&text, names[i]);
        buffer_append_byte(&text, ':');
        char *copy = memcpy(arena_alloc(&renderer->memory, text.length + COPY_STEP), text.data, text.length);
        pieces[i] = (Bytes){copy, text.length};
        renderer->room += text.length + SHORT_TEXT_MAX + 2;
    }
    buffer_free(&text);
    return pieces;
}

static void prepare_window(Renderer *renderer, Interval window)
{
    char *at = WRITE_LITERAL(renderer->window_text, "},\"window\":");
    renderer->start_seconds = nullptr;
    if (window.start == TIME_NONE) {
        at = WRITE_LITERAL(at, "null");
    } else {
        at = stpcpy(WRITE_LITERAL(at, "{\"start\":\""), time_text(window.start).text);
        renderer->start_seconds = at - strlen("SS.mmmZ");
        at = stpcpy(WRITE_LITERAL(at, "\",\"end\":\""), time_text(window.end).text);
        renderer->end_seconds = at - strlen("SS.mmmZ");
        at = WRITE_LITERAL(at, "\"}");
    }
    at = WRITE_LITERAL(at, ",\"values\":");
    renderer->window = window;
    renderer->window_piece = (Bytes){renderer->window_text, (size_t)(at - renderer->window_text)};
}

/* Changes the text of `old` into that of `time`, if they are in one minute. */
static inline bool move_within_minute(char *seconds, Millis old, Millis time)
{
    if (old < 0 || time < 0 || old / MINUTE != time / MINUTE)
        return false;
    uint64_t digits = eight_digits((uint64_t)(time % MINUTE)) + ASCII_ZEROS;
    memcpy(seconds, (char *)&digits + 3, 2);
    memcpy(seconds + 3, (char *)&digits + 5, 3);
    return true;
}

/* Sessions each have their own window, but seldom far from the last. */
static void change_window(Renderer *renderer, Interval window)
{
    if (renderer->start_seconds && move_within_minute(renderer->start_seconds, renderer->window.start, window.start) &&
        move_within_minute(renderer->end_seconds, renderer->window.end, window.end))
        renderer->window = window;
    else
        prepare_window(renderer, window);
}

static inline char *write_key(Renderer *renderer, char *at, size_t part_count, Bytes key)
{
    Reader parts = reader_of(key);
    for (size_t i = 0; i < part_count; i++)
        at = write_part(renderer, write_piece(at, renderer->key_pieces[i]), get_value(&parts));
    renderer->malformed |= parts.failed || reader_left(&parts);
    return at;
}

static inline char *write_values(const Renderer *renderer, char *at, const ResultLayout *layout, const Value *values)
{
    if (!values || layout->whole_event)
        return write_any_value(renderer, at, values ? values[0] : value_null());
    *at++ = '{';
    for (size_t i = 0; i < layout->value_count; i++)
        at = write_part(renderer, write_piece(at, renderer->value_pieces[i]), values[i]);
    return WRITE_LITERAL(at, "}");
}

static inline char *write_standing(const Renderer *renderer, char *at, const Result *result)
{
    if (result->timing == TIMING_ON_TIME)
        at = WRITE_LITERAL(at, ",\"timing\":\"on_time\"");
    else
        at = stpcpy(at, result->timing == TIMING_EARLY ? ",\"timing\":\"early\"" : ",\"timing\":\"late\"");
    at = result->final ? WRITE_LITERAL(at, ",\"final\":true") : WRITE_LITERAL(at, ",\"final\":false");
    for (size_t i = 0; i < result->replaces_count; i++)
        at =
            write_any_value(renderer, stpcpy(at, i ? "," : ",\"replaces\":["), value_int((int64_t)result->replaces[i]));
    if (result->replaces_count)
        *at++ = ']';
    if (result->passing != PASSING_UNSTATED)
        at = stpcpy(at, result->passing == PASSING_STARTED ? ",\"passing\":true" : ",\"passing\":false");
    return at;
}

[[gnu::flatten]] static void write_result(void *context, uint64_t seq, const ResultLayout *layout, const Result *result)
{
    Renderer *renderer = context;
    if (!renderer->room) {
        renderer->room = FIXED_TEXT_MAX + WINDOW_PIECE_MAX + COPY_STEP;
        renderer->key_pieces = prepare_names(renderer, layout->key_names, layout->key_count);
        renderer->value_pieces = prepare_names(renderer, layout->value_names, layout->value_count);
        prepare_window(renderer, result->window);
    } else if (!interval_equal(result->window, renderer->window)) {
        change_window(renderer, result->window);
    }
    char *at = buffer_reserve(renderer->out, renderer->room);
    at = write_part(renderer, WRITE_LITERAL(at, "{\"seq\":"), value_int((int64_t)seq));
    at = write_key(renderer, WRITE_LITERAL(at, ",\"key\":{"), layout->key_count, result->key);
    at = write_values(renderer, write_piece(at, renderer->window_piece), layout, result->values);
    at = write_standing(renderer, at, result);
    if (layout->generation > 1)
        at = write_part(renderer, WRITE_LITERAL(at, ",\"generation\":"), value_int((int64_t)layout->generation));
    *at++ = '}';
    *at++ = renderer->separator;
    renderer->out->length = (size_t)(at - renderer->out->data);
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
