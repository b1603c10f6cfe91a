/* Conversions, warnings and limits at one row. */
#include "engine/base/json_write.h"
#include "engine/expr/aggregate_call.h"
#include "engine/expr/evaluation.h"
#include "engine/expr/utf8.h"

enum {
    /* An expression may hold this much new text for a row, and so many times the text that it reads from it. The limit
     * is for each row so that results do not depend on how events are batched. */
    TEXT_ALLOWANCE = 16 << 10,
    TEXT_ALLOWANCE_FACTOR = 32
};

void rows_note_not_number(const Rows *rows, Value value, Bytes source)
{
    NotNumbers *not_numbers = rows->not_numbers;
    if (!not_numbers || not_numbers->count++ > 0)
        return;
    Buffer written = {};
    json_write_value(&written, value);
    int value_length = shown_length(buffer_bytes(&written)), source_length = shown_length(source);
    g_snprintf(not_numbers->first, sizeof not_numbers->first, "%.*s%s in %.*s%s", value_length, written.data,
               (size_t)value_length < written.length ? "..." : "", source_length, source.data,
               (size_t)source_length < source.length ? "..." : "");
    buffer_free(&written);
}

Value site_number(const Site *site, Value value)
{
    Value number = value_as_number(value);
    if (number.type == VALUE_NULL && value.type != VALUE_NULL)
        rows_note_not_number(site->evaluation->rows, value, site->node->source);
    return number;
}

Bytes text_of(Value value, NumberText *room)
{
    if (value_has_bytes(value))
        return value_bytes(value);
    if (value.type == VALUE_BOOL)
        return bytes_of(value.integer ? "true" : "false");
    char *end =
        value.type == VALUE_INT ? write_integer(room->text, value.integer) : write_float(room->text, value.real);
    return (Bytes){room->text, (size_t)(end - room->text)};
}

Value site_too_costly(const Site *site)
{
    if (site->evaluation->rows->not_numbers)
        site->evaluation->rows->not_numbers->too_costly++;
    return value_null();
}

static size_t text_allowed(const Site *site)
{
    GHashTableIter columns;
    g_hash_table_iter_init(&columns, site->evaluation->expr->columns);
    size_t read = 0;
    for (void *column; g_hash_table_iter_next(&columns, &column, nullptr);) {
        Value value = site->evaluation->rows->columns[*(const int *)column][site->row];
        read += value_has_bytes(value) ? value.length : 0;
    }
    return MIN(TEXT_ALLOWANCE + TEXT_ALLOWANCE_FACTOR * read, UINT32_MAX);
}

char *site_make_text(const Site *site, size_t length)
{
    TextSpace *space = &site->evaluation->text;
    if (!space->held) {
        size_t size = site->evaluation->rows->count * sizeof *space->held;
        void *held = arena_alloc(space->arena, size);
        space->held = space->held_outside ? memcpy(held, space->held_outside, size) : memset(held, 0, size);
    }
    size_t held = space->held[site->row] + length;
    if (held > TEXT_ALLOWANCE && held > text_allowed(site)) {
        site_too_costly(site);
        return nullptr;
    }
    space->held[site->row] = held;
    return arena_alloc(space->arena, length);
}
