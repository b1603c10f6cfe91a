/* count_distinct, from the set of values seen. Two values are the same if they would be the same key.
 *
 * Stored form: their count, then each one's key as bytes. */
#include "engine/aggregate/kept.h"
#include "engine/base/key_table.h"

#include <glib.h>

typedef struct PART {
    KeyTable *table; /* or nullptr */
} Distinct;

enum {
    RUN_KEYS = 128 /* are inserted together, so that their cache misses overlap */
};

/* A table that charges its growth to `heap_bytes`, which is good for this call only. */
static KeyTable *open_table(Distinct *distinct, size_t *heap_bytes)
{
    if (!distinct->table) {
        distinct->table = heap_resize(nullptr, 0, sizeof(KeyTable), heap_bytes);
        key_table_init(distinct->table, 0);
    }
    distinct->table->account = heap_bytes;
    return distinct->table;
}

static uint32_t distinct_count(const Distinct *distinct)
{
    return distinct->table ? distinct->table->count : 0;
}

static void distinct_add(const Addition *addition)
{
    Key keys[RUN_KEYS];
    KeyTable *tables[RUN_KEYS];
    uint32_t rows[RUN_KEYS], entries[RUN_KEYS];
    for (size_t i = 0; i < addition->count;) {
        uint32_t count = 0;
        for (; i < addition->count && count < RUN_KEYS; i++) {
            Value value = addition->values[addition->rows[i]];
            if (value.type == VALUE_NULL)
                continue;
            keys[count] = key_of(value_bytes(value));
            tables[count] = open_table(addition_part(addition, i), addition->heap_bytes);
            rows[count] = count;
            count++;
        }
        if (count)
            key_tables_insert_rows(tables, keys, rows, count, entries);
    }
}

static void distinct_merge(void *into, const void *from, size_t *heap_bytes)
{
    const Distinct *other = from;
    if (other->table)
        key_table_insert_all(open_table(into, heap_bytes), other->table);
}

static void distinct_release(void *part, size_t *heap_bytes)
{
    Distinct *distinct = part;
    if (!distinct->table)
        return;
    key_table_free(open_table(distinct, heap_bytes));
    heap_resize(distinct->table, sizeof(KeyTable), 0, heap_bytes);
}

static void distinct_save(const void *part, Buffer *out)
{
    const Distinct *distinct = part;
    put_unsigned(out, distinct_count(distinct));
    for (uint32_t entry = 0; entry < distinct_count(distinct); entry++)
        put_bytes(out, key_bytes(key_table_key(distinct->table, entry)));
}

static void distinct_load(void *part, Reader *reader, size_t *heap_bytes)
{
    for (size_t left = get_count(reader); left > 0 && !reader->failed; left--) {
        Key key = key_of(get_bytes(reader));
        key_table_insert(open_table(part, heap_bytes), &key);
    }
}

Value finish_count_distinct(void *part, [[maybe_unused]] double fraction, [[maybe_unused]] Arena *scratch)
{
    return value_int(distinct_count(part));
}

const AccumulatorKind DISTINCT_VALUES = {sizeof(Distinct), CONVERT_TO_KEY,   false,         distinct_add,
                                         distinct_merge,   distinct_release, distinct_save, distinct_load};
