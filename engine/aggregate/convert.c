#include "engine/aggregate/convert.h"

#include <xxhash.h>

static bool has_only_machine_numbers(const Value *values, size_t count)
{
    uint32_t types = 0;
    for (size_t row = 0; row < count; row++)
        types |= 1U << values[row].type;
    return (types & ~(1U << VALUE_NULL | 1U << VALUE_INT | 1U << VALUE_FLOAT)) == 0;
}

static Value to_number(Conversion conversion, Value value, const Rows *rows, Bytes source)
{
    Value number = value_as_number(value);
    if (number.type == VALUE_BIG && conversion == CONVERT_TO_NUMBER)
        return value_float(value_to_double(number));
    if (number.type != VALUE_NULL)
        return number;
    if (value.type == VALUE_TEXT && conversion == CONVERT_TO_RANK)
        return value;
    rows_note_not_number(rows, value, source);
    return number;
}

static Value to_key(Value value, Arena *scratch)
{
    char *start = arena_alloc(scratch, value_encoded_bound(value));
    return value_text((Bytes){start, (size_t)(write_value(start, value_canonical(value)) - start)});
}

/* The seeds are fixed, since saved sketches hold these hashes. */
static Value to_hash(Value value)
{
    value = value_canonical(value);
    Bytes bytes = value_has_bytes(value) ? value_bytes(value) : (Bytes){(const char *)&value.integer, sizeof(int64_t)};
    return value_int((int64_t)XXH3_64bits_withSeed(bytes.data, bytes.length, value.type));
}

const Value *convert_column(Conversion conversion, const Value *values, const Rows *rows, Bytes source)
{
    bool is_numeric = conversion == CONVERT_TO_NUMBER || conversion == CONVERT_TO_RANK;
    if (conversion == CONVERT_NOTHING || (is_numeric && has_only_machine_numbers(values, rows->count)))
        return values;
    Value *converted = arena_array(rows->scratch, Value, rows->count);
    for (size_t row = 0; row < rows->count; row++) {
        if (values[row].type == VALUE_NULL)
            converted[row] = value_null();
        else if (is_numeric)
            converted[row] = to_number(conversion, values[row], rows, source);
        else
            converted[row] = conversion == CONVERT_TO_KEY ? to_key(values[row], rows->scratch) : to_hash(values[row]);
    }
    return converted;
}

const Value *column_of_passing(const Value *filter, const Rows *rows)
{
    Value *passing = arena_array(rows->scratch, Value, rows->count);
    for (size_t row = 0; row < rows->count; row++)
        passing[row] = (Value){.type = value_is_true(filter[row]) ? VALUE_BOOL : VALUE_NULL};
    return passing;
}
