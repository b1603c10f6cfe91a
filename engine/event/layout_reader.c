/* Bounds: a value starts at or before `end`, and its fast paths look at no more than the padding. They may end up to
 * two blocks past `end`, from where a step's head is still within the padding, and no step that ends past `end` is
 * taken. */
#include "engine/event/layout_reader.h"

#include "engine/base/simdjson_bridge.h"
#include "engine/event/batch.h"
#include "engine/event/json_text.h"

enum {
    EXACT_DOUBLE_DIGITS = 15
};

static const uint64_t POWERS_OF_TEN[BLOCK_SIZE + 1] = {1,
                                                       10,
                                                       100,
                                                       1000,
                                                       10000,
                                                       100000,
                                                       1000000,
                                                       10000000,
                                                       100000000,
                                                       1000000000,
                                                       10000000000,
                                                       100000000000,
                                                       1000000000000,
                                                       10000000000000,
                                                       100000000000000,
                                                       1000000000000000,
                                                       10000000000000000};

ALWAYS_INLINE Step *next_step(Layouts *layouts, Step *previous, const char *at, const char *end)
{
    if (LIKELY(step_stands_at(previous->successors[0], at, end)))
        return previous->successors[0];
    if (step_stands_at(previous->successors[1], at, end))
        return previous->successors[1];
    return layouts_recall(layouts, previous, at, end);
}

ALWAYS_INLINE Step *step_into(Layouts *layouts, Step *step, bool is_array)
{
    return step->into[is_array] ? step->into[is_array] : layouts_enter(layouts, step, is_array);
}

/* From 1 to 8 digits: neighbouring digits, then pairs, then fours are joined, each by one multiplication. */
ALWAYS_INLINE uint64_t short_digits_value(const char *at, unsigned count)
{
    uint64_t word = load_word(at) << (64 - 8 * count);
    word = (word & 0x0f0f0f0f0f0f0f0f) * (10 << 8 | 1) >> 8;
    word = (word & 0x00ff00ff00ff00ff) * (100 << 16 | 1) >> 16;
    return (word & 0x0000ffff0000ffff) * (UINT64_C(10000) << 32 | 1) >> 32;
}

/* From 1 to BLOCK_SIZE digits. */
ALWAYS_INLINE uint64_t digits_value(const char *at, unsigned count)
{
    if (count <= 8)
        return short_digits_value(at, count);
    return short_digits_value(at, count - 8) * POWERS_OF_TEN[8] + short_digits_value(at + count - 8, 8);
}

ALWAYS_INLINE bool continues_number(char byte)
{
    return byte != ',' && (byte == '.' || byte == 'e' || byte == 'E' || is_digit(byte));
}

/* Each of the readers below gives the end of the value, or nullptr, and stores the value unless `cell` is nullptr. */

static const char *read_any_value(const char *at, const char *end, const Row *row, Value *cell)
{
    const char *fault, *after = scan_value(at, end, MAX_NESTING - LAYOUT_DEPTH_MAX, &fault);
    if (after && cell)
        *cell = json_text_value((Bytes){at, (size_t)(after - at)}, row->memory);
    return after;
}

/* The digits fit a double and so does the power of ten, so one division rounds correctly. */
ALWAYS_INLINE Value decimal_value(const char *at, unsigned whole, unsigned fraction, bool negative)
{
    int64_t scale = (int64_t)POWERS_OF_TEN[fraction];
    int64_t digits = (int64_t)digits_value(at, whole) * scale + (int64_t)digits_value(at + whole + 1, fraction);
    double size = (double)digits / (double)scale;
    return (Value){.real = negative ? -size : size, .type = VALUE_FLOAT};
}

/* `whole` digits, which have been checked, are followed by a point. */
ALWAYS_INLINE const char *read_decimal(const char *at, unsigned whole, bool negative, Value *cell)
{
    const char *point = at + whole;
    unsigned fraction = leading_digits(point + 1);
    if (fraction == BLOCK_SIZE)
        fraction += leading_digits(point + 1 + BLOCK_SIZE);
    const char *after = point + 1 + fraction;
    if (fraction == 0 || after - at > 2 * BLOCK_SIZE - 1 || continues_number(*after))
        return nullptr;
    if (cell && whole + fraction <= EXACT_DOUBLE_DIGITS) {
        *cell = decimal_value(at, whole, fraction, negative);
    } else if (cell) {
        cell->type = VALUE_FLOAT;
        cell->length = 0;
        read_float(at - negative, (size_t)(after - at) + negative, &cell->real);
    }
    return after;
}

/* Microseconds, nanoseconds and identifiers: a whole block of digits, and up to three more. */
static const char *read_long_integer(const char *at, bool negative, Value *cell)
{
    unsigned more = leading_digits(at + BLOCK_SIZE);
    if (more > 3 || continues_number(at[BLOCK_SIZE + more]))
        return nullptr;
    if (cell) {
        uint64_t size = digits_value(at, BLOCK_SIZE) * POWERS_OF_TEN[more];
        size += more ? digits_value(at + BLOCK_SIZE, more) : 0;
        if (size > INT64_MAX)
            return nullptr;
        *cell = value_int(negative ? -(int64_t)size : (int64_t)size);
    }
    return at + BLOCK_SIZE + more;
}

/* The numbers that are common; nullptr for the others too. `at` is the first digit. */
ALWAYS_INLINE const char *read_plain_number(const char *at, bool negative, Value *cell)
{
    unsigned count = leading_digits(at);
    if ((*at == '0') & (count > 1))
        return nullptr;
    if (LIKELY(!continues_number(at[count]))) {
        if (cell) {
            int64_t size = (int64_t)digits_value(at, count);
            *cell = value_int(negative ? -size : size);
        }
        return at + count;
    }
    return at[count] == '.'      ? read_decimal(at, count, negative, cell)
           : count == BLOCK_SIZE ? read_long_integer(at, negative, cell)
                                 : nullptr;
}

/* A string without escapes; nullptr for the others too. */
ALWAYS_INLINE const char *read_plain_string(const char *quote, const char *end, Value *cell)
{
    const char *at = quote + 1;
    unsigned stops = string_stops(at);
    for (; !stops; stops = string_stops(at)) {
        at += BLOCK_SIZE;
        if (at >= end)
            return nullptr;
    }
    /* The next step waits for this position, and the quotes alone give it sooner than all the stops do. */
    unsigned quotes = block_bits(load_block(at) == '"');
    if (!LIKELY(stops & -stops & quotes))
        return nullptr;
    at += (unsigned)__builtin_ctz(quotes);
    if (cell)
        *cell = value_text((Bytes){quote + 1, (size_t)(at - quote - 1)});
    return at + 1;
}

ALWAYS_INLINE const char *read_common_value(const char *at, const char *end, Value *cell)
{
    if (*at == '"')
        return read_plain_string(at, end, cell);
    if (LIKELY(is_digit(*at)))
        return read_plain_number(at, false, cell);
    if (*at == '-' && is_digit(at[1]))
        return read_plain_number(at + 1, true, cell);
    bool is_true = memcmp(at, "true", 4) == 0, is_false = memcmp(at, "false", 5) == 0;
    if (!is_true && !is_false && memcmp(at, "null", 4) != 0)
        return nullptr;
    if (cell)
        *cell = is_true || is_false ? value_bool(is_true) : value_null();
    return at + 4 + is_false;
}

/* Past an array of whole numbers without signs or spaces, a block at a time; nullptr for any other. */
static const char *skip_integer_array(const char *bracket, const char *end)
{
    unsigned starts = 1, after_leading_zero = 0; /* one bit for each byte, as in `block_bits` */
    for (const char *at = bracket + 1; at < end; at += BLOCK_SIZE) {
        Block block = load_block(at);
        unsigned digits = block_bits((Block)(block - '0') <= 9), commas = block_bits(block == ',');
        unsigned length = (unsigned)__builtin_ctz(~(digits | commas));
        starts |= commas << 1;
        after_leading_zero |= (starts & block_bits(block == '0')) << 1;
        if (((starts & commas) | (after_leading_zero & digits)) & ((1U << length) - 1))
            return nullptr;
        if (length < BLOCK_SIZE)
            return (at[length] == ']') & (!(starts >> length & 1) | (at + length == bracket + 1)) ? at + length + 1
                                                                                                  : nullptr;
        starts >>= BLOCK_SIZE;
        after_leading_zero >>= BLOCK_SIZE;
    }
    return nullptr;
}

typedef struct {
    Step *step;     /* the last one taken; nullptr gives up */
    const char *at; /* where the next one starts */
} Position;

/* What follows a step when it is no common value. `at` is where the step's text ends. */
static Position read_other_value(Layouts *layouts, Step *step, const char *at, const char *end, const Row *row)
{
    Value *cell = step->field && step->slot >= 0 ? &row->columns[step->slot][row->index] : nullptr;
    bool is_array = *at == '[';
    if (step->kind == STEP_TO_BRANCH)
        row_clear_fields(row, step->field); /* of two members with one name, the last replaces all of the first */
    if ((!is_array && *at != '{') || step->kind == STEP_TO_FIELD) {
        const char *after = read_any_value(at, end, row, cell);
        return (Position){after ? step : nullptr, after};
    }
    if (cell && !read_any_value(at, end, row, cell))
        return (Position){};
    return (Position){step_into(layouts, step, is_array), at + 1};
}

/* A step's text takes in all the white space before a value, and the first step of an array can be empty. So a step
 * can match where a longer one stands. */
ALWAYS_INLINE bool step_falls_short(const char *after)
{
    return is_space(*after) || *after == ']';
}

const char *layout_read_event(Layouts *layouts, const char *start, const char *end, const Row *row)
{
    Value **columns = row->columns;
    size_t index = row->index;
    Step *previous = layouts_start(layouts);
    for (const char *at = start + 1; previous;) {
        Step *step = next_step(layouts, previous, at, end);
        if (!step)
            return nullptr;
        const char *value = at + step->length, *after = nullptr;
        if (!LIKELY(value <= end))
            return nullptr;
        if (step->kind == STEP_TO_UNWANTED)
            after = read_common_value(value, end, nullptr);
        else if (step->kind == STEP_TO_FIELD)
            after = read_common_value(value, end, &columns[step->slot][index]);
        else if (step->kind == STEP_TO_END)
            return value;
        else if (step->kind == STEP_OUT)
            after = value;
        if (LIKELY(after)) {
            previous = step;
            at = after;
        } else if (step->kind == STEP_TO_UNWANTED && (*value == '{' || *value == '[')) {
            after = *value == '[' ? skip_integer_array(value, end) : nullptr;
            previous = after ? step : step_into(layouts, step, *value == '[');
            at = after ? after : value + 1;
        } else if (step_falls_short(value)) {
            Step *longer = layouts_find(layouts, previous, at, end);
            previous = longer && longer != step ? previous : nullptr;
        } else {
            Position next = read_other_value(layouts, step, value, end, row);
            previous = next.step;
            at = next.at;
        }
    }
    return nullptr;
}
