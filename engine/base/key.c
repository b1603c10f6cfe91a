#include "engine/base/key.h"

static Key key_from_row(const Value *const *parts, size_t part_count, size_t row, Buffer *scratch, Arena *arena)
{
    scratch->length = 0;
    for (size_t part = 0; part < part_count; part++)
        put_value(scratch, value_canonical(parts[part][row]));
    Bytes bytes = buffer_bytes(scratch);
    if (bytes.length > KEY_INLINE_MAX)
        bytes.data = arena_copy(arena, bytes);
    return key_of(bytes);
}

Key *keys_from_columns(const Value *const *parts, size_t part_count, size_t row_count, Arena *arena)
{
    Key *keys = arena_array(arena, Key, row_count);
    Buffer scratch = {0};
    for (size_t row = 0; row < row_count; row++)
        keys[row] = key_from_row(parts, part_count, row, &scratch, arena);
    buffer_free(&scratch);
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
