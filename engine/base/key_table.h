/* A hash table from keys to payloads of one size.
 *
 * Entries are numbered from 0 without gaps, in order of insertion, and a removal moves the last entry into the hole.
 * So the order depends only on the calls made, never on the hash, which is seeded afresh in each process; and
 * inserting a table's entries in order rebuilds it exactly. Pointers into a table last until it next changes. */
#pragma once

#include "engine/base/key.h"

constexpr uint32_t KEY_ABSENT = UINT32_MAX;

typedef struct {
    char *entries; /* each a Key, then its payload */
    uint64_t *slots;
    uint32_t count, capacity, slot_mask, entry_size;
    size_t long_key_bytes;
    size_t *account; /* if set, follows every change in key_table_bytes */
} KeyTable;

/* Allocates nothing until the first insertion. */
void key_table_init(KeyTable *table, size_t payload_size);
/* Leaves the table empty and usable. */
void key_table_free(KeyTable *table);
size_t key_table_bytes(const KeyTable *table);

uint32_t key_table_find(const KeyTable *table, const Key *key);
/* Starts to load what finding or inserting the key will look at first. */
void key_table_prefetch(const KeyTable *table, const Key *key);
/* The key's entry. A new one is numbered by the former `count`, owns a copy of the key, and has a zeroed payload. */
uint32_t key_table_insert(KeyTable *table, const Key *key);
/* The same for keys[rows[i]], into entries[i], with the cache misses overlapped. */
void key_table_insert_rows(KeyTable *table, const Key *keys, const uint32_t *rows, size_t count, uint32_t *entries);
/* The same, where row i goes into tables[i]. */
void key_tables_insert_rows(KeyTable *const *tables, const Key *keys, const uint32_t *rows, size_t count,
                            uint32_t *entries);
/* Inserts the keys of another table, in its order. */
void key_table_insert_all(KeyTable *table, const KeyTable *other);
/* Afterwards, if `entry` is still below `count`, it is the entry that was last. A table that empties shrinks. */
void key_table_remove(KeyTable *table, uint32_t entry);

static inline const Key *key_table_key(const KeyTable *table, uint32_t entry)
{
    return (const Key *)(table->entries + (size_t)entry * table->entry_size);
}

static inline void *key_table_payload(const KeyTable *table, uint32_t entry)
{
    return table->entries + (size_t)entry * table->entry_size + sizeof(Key);
}
