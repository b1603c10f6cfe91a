#include "engine/query/columns.h"

const Value *const *columns_evaluate(ExprList list, const Rows *rows)
{
    const Value **columns = arena_array(rows->scratch, const Value *, list.count);
    for (size_t i = 0; i < list.count; i++)
        columns[i] = expr_evaluate(list.items[i], rows);
    return columns;
}

const Key *columns_keys(ExprList list, const Rows *rows)
{
    return keys_from_columns(columns_evaluate(list, rows), list.count, rows->count, rows->scratch);
}

MatchKeys columns_match_keys(ExprList list, const Rows *rows)
{
    const Value *const *parts = columns_evaluate(list, rows);
    bool *has_null = memset(arena_array(rows->scratch, bool, rows->count), 0, rows->count);
    for (size_t part = 0; part < list.count; part++)
        for (size_t row = 0; row < rows->count; row++)
            has_null[row] |= parts[part][row].type == VALUE_NULL;
    return (MatchKeys){keys_from_columns(parts, list.count, rows->count, rows->scratch), has_null};
}

Rows columns_gather(const Rows *rows, size_t column_count, const uint32_t *chosen, size_t count)
{
    const Value **columns = arena_array(rows->scratch, const Value *, column_count);
    for (size_t column = 0; column < column_count; column++) {
        const Value *from = rows->columns[column];
        Value *to = arena_array(rows->scratch, Value, count);
        for (size_t i = 0; i < count; i++)
            to[i] = from[chosen[i]];
        columns[column] = to;
    }
    Millis *times = arena_array(rows->scratch, Millis, count);
    for (size_t i = 0; i < count; i++)
        times[i] = rows->times[chosen[i]];
    Rows gathered = *rows;
    gathered.count = count;
    gathered.columns = columns;
    gathered.times = times;
    return gathered;
}
