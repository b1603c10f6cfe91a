#include "engine/base/key.h"

__extension__ typedef unsigned __int128 Bits;

/* A value's stored form, held in registers; a size above KEY_INLINE_MAX means that it has to be written out. */
typedef struct {
    Bits bits;
    size_t size;
} Packed;

constexpr Packed NOT_PACKED = {0, KEY_INLINE_MAX + 1};

/* LEB128 without a loop, since a column of mixed lengths would mispredict its end. */
static inline Packed pack_integer(int64_t integer)
{
    uint64_t number = zigzag(integer);
    if (number >> 56)
        return NOT_PACKED;
    unsigned continued = (63 - (unsigned)__builtin_clzll(number | 1)) / 7;
    number = (number & 0x000000000fffffff) | (number & 0x00fffffff0000000) << 4;
    number = (number & 0x00003fff00003fff) | (number & 0x0fffc0000fffc000) << 2;
    number = (number & 0x007f007f007f007f) | (number & 0x3f803f803f803f80) << 1;
    number |= 0x8080808080808080 & (((uint64_t)1 << 8 * continued) - 1);
    return (Packed){(Bits)number << 8 | VALUE_INT, continued + 2};
}

static inline uint64_t load(const char *bytes, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return word;
}

/* Overlapping loads cover any length without reading past the text. */
static inline Packed pack_text(const char *text, size_t length)
{
    Bits bits = 0;
    if (length > KEY_INLINE_MAX - 2)
        return NOT_PACKED;
    if (length > 8)
        bits = (Bits)(load(text + length - 8, 8) >> 8 * (16 - length)) << 64 | load(text, 8);
    else if (length >= 4)
        bits = load(text, 4) | load(text + length - 4, 4) << 8 * (length - 4);
    else if (length)
        bits = load(text, 1) | load(text + length / 2, 1) << 8 * (length / 2) |
               load(text + length - 1, 1) << 8 * (length - 1);
    return (Packed){bits << 16 | length << 8 | VALUE_TEXT, length + 2};
}

[[gnu::always_inline]] static inline Packed pack_value(const Value *value)
{
    if (value->type == VALUE_TEXT)
        return pack_text(value->text, value->length);
    return value->type == VALUE_INT ? pack_integer(value->integer) : NOT_PACKED;
}

static Key write_key(const Value *const *parts, size_t part_count, size_t row, Arena *arena)
{
    size_t bound = 0;
    for (size_t part = 0; part < part_count; part++)
        bound += value_encoded_bound(parts[part][row]);
    char *start = arena_alloc(arena, bound), *end = start;
    for (size_t part = 0; part < part_count; part++)
        end = write_value(end, value_canonical(parts[part][row]));
    return key_of((Bytes){start, (size_t)(end - start)});
}

[[gnu::always_inline]] static inline Key make_key(const Value *const *parts, size_t part_count, size_t row,
                                                  Arena *arena)
{
    Packed whole = {0, 0};
    for (size_t part = 0; part < part_count; part++) {
        Packed next = pack_value(&parts[part][row]);
        if (whole.size + next.size > KEY_INLINE_MAX)
            return write_key(parts, part_count, row, arena);
        whole = (Packed){whole.bits | next.bits << 8 * whole.size, whole.size + next.size};
    }
    return (Key){{(uint64_t)whole.bits, (uint64_t)(whole.bits >> 64) | (uint64_t)whole.size << 56}};
}

Key *keys_from_columns(const Value *const *parts, size_t part_count, size_t row_count, Arena *arena)
{
    Key *keys = arena_array(arena, Key, row_count);
    if (part_count == 1) { /* apart, so that the compiler drops the loop over parts */
        for (size_t row = 0; row < row_count; row++)
            keys[row] = make_key(parts, 1, row, arena);
    } else {
        for (size_t row = 0; row < row_count; row++)
            keys[row] = make_key(parts, part_count, row, arena);
    }
    return keys;
}

int key_compare(const Key *left, const Key *right)
{
    Reader left_parts = reader_of(key_bytes(left)), right_parts = reader_of(key_bytes(right));
    while (reader_left(&left_parts) && reader_left(&right_parts)) {
        int order = value_compare(get_value(&left_parts), get_value(&right_parts));
        if (order)
            return order;
    }
    return (reader_left(&left_parts) > 0) - (reader_left(&right_parts) > 0);
}
