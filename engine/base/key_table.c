/* The index is open addressing with linear probing. A slot is 0 when free, and otherwise the key's 32-bit hash above
 * its entry's number plus one, so probing and growing never touch an entry whose hash differs. */
#include "engine/base/key_table.h"

#include <glib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    SMALLEST_INDEX = 2,
    PREFETCH_RUN = 32
};

static uint64_t hash_seed;

__attribute__((constructor)) static void choose_hash_seed(void)
{
    hash_seed = (uint64_t)g_random_int() << 32 | g_random_int();
}

static inline uint32_t hash_key(const Key *key)
{
    if (key->size == KEY_IS_LONG)
        return (uint32_t)XXH3_64bits_withSeed(key->outside.data, key->outside.length, hash_seed);
    return (uint32_t)XXH3_64bits_withSeed(key, sizeof *key, hash_seed);
}

static inline uint64_t make_slot(uint32_t hash, uint32_t entry)
{
    return (uint64_t)hash << 32 | (entry + 1);
}

static inline uint32_t slot_hash(uint64_t slot)
{
    return (uint32_t)(slot >> 32);
}

/* KEY_ABSENT for a free slot. */
static inline uint32_t slot_entry(uint64_t slot)
{
    return (uint32_t)slot - 1;
}

/* The key's slot, or the free one where it belongs. */
static inline uint64_t *probe(const KeyTable *table, const Key *key, uint32_t hash)
{
    for (uint32_t at = hash;; at++) {
        uint64_t *slot = &table->slots[at & table->slot_mask];
        if (*slot == 0 || (slot_hash(*slot) == hash && key_equal(key_table_key(table, slot_entry(*slot)), key)))
            return slot;
    }
}

/* A decrease is given as its two's complement. */
static inline void charge(const KeyTable *table, size_t bytes)
{
    if (table->account)
        *table->account += bytes;
}

static void resize(KeyTable *table, size_t slot_count)
{
    uint64_t *old_slots = table->slots;
    size_t old_count = old_slots ? (size_t)table->slot_mask + 1 : 0;
    table->slots = g_new0(uint64_t, slot_count);
    table->slot_mask = (uint32_t)(slot_count - 1);
    for (size_t i = 0; i < old_count; i++) {
        if (old_slots[i] == 0)
            continue;
        uint32_t at = slot_hash(old_slots[i]);
        while (table->slots[at & table->slot_mask])
            at++;
        table->slots[at & table->slot_mask] = old_slots[i];
    }
    g_free(old_slots);
    charge(table, (slot_count - old_count) * sizeof *table->slots);
    table->capacity = (uint32_t)(slot_count * 3 / 4);
    table->entries = g_realloc_n(table->entries, table->capacity, table->entry_size);
}

static void make_room(KeyTable *table)
{
    if (table->count == table->capacity)
        resize(table, table->slots ? ((size_t)table->slot_mask + 1) * 2 : SMALLEST_INDEX);
}

static uint32_t add_entry(KeyTable *table, const Key *key, uint32_t hash)
{
    Key owned = *key;
    if (key->size == KEY_IS_LONG) {
        owned.outside.data = g_memdup2(key->outside.data, key->outside.length);
        table->long_key_bytes += key->outside.length;
        charge(table, key->outside.length);
    }
    charge(table, table->entry_size);
    make_room(table);
    uint32_t entry = table->count++;
    *probe(table, &owned, hash) = make_slot(hash, entry);
    *(Key *)key_table_key(table, entry) = owned;
    memset(key_table_payload(table, entry), 0, table->entry_size - sizeof(Key));
    return entry;
}

static inline uint32_t insert_hashed(KeyTable *table, const Key *key, uint32_t hash)
{
    uint32_t entry = table->slots ? slot_entry(*probe(table, key, hash)) : KEY_ABSENT;
    return entry != KEY_ABSENT ? entry : add_entry(table, key, hash);
}

static void release_key(KeyTable *table, const Key *key)
{
    if (key->size == KEY_IS_LONG) {
        table->long_key_bytes -= key->outside.length;
        charge(table, -(size_t)key->outside.length);
        g_free((void *)key->outside.data);
    }
}

void key_table_init(KeyTable *table, size_t payload_size)
{
    *table = (KeyTable){.entry_size = (uint32_t)(sizeof(Key) + (payload_size + 7) / 8 * 8)};
}

void key_table_free(KeyTable *table)
{
    for (uint32_t entry = 0; table->long_key_bytes && entry < table->count; entry++)
        release_key(table, key_table_key(table, entry));
    charge(table, -key_table_bytes(table));
    g_free(table->entries);
    g_free(table->slots);
    *table = (KeyTable){.entry_size = table->entry_size, .account = table->account};
}

/* Entries past `count` have never been touched, or few of them have, so they are not resident. */
size_t key_table_bytes(const KeyTable *table)
{
    size_t slot_count = table->slots ? (size_t)table->slot_mask + 1 : 0;
    return (size_t)table->count * table->entry_size + slot_count * sizeof *table->slots + table->long_key_bytes;
}

uint32_t key_table_find(const KeyTable *table, const Key *key)
{
    return table->slots ? slot_entry(*probe(table, key, hash_key(key))) : KEY_ABSENT;
}

uint32_t key_table_insert(KeyTable *table, const Key *key)
{
    return insert_hashed(table, key, hash_key(key));
}

void key_table_insert_rows(KeyTable *table, const Key *keys, const uint32_t *rows, size_t count, uint32_t *entries)
{
    if (count && !table->slots)
        make_room(table);
    for (size_t first = 0; first < count; first += PREFETCH_RUN) {
        size_t run = MIN(count - first, (size_t)PREFETCH_RUN);
        uint32_t hashes[PREFETCH_RUN];
        for (size_t i = 0; i < run; i++) {
            hashes[i] = hash_key(&keys[rows[first + i]]);
            __builtin_prefetch(&table->slots[hashes[i] & table->slot_mask]);
        }
        for (size_t i = 0; i < run; i++)
            entries[first + i] = insert_hashed(table, &keys[rows[first + i]], hashes[i]);
    }
}

void key_tables_insert_rows(KeyTable *const *tables, const Key *keys, const uint32_t *rows, size_t count,
                            uint32_t *entries)
{
    for (size_t i = 0; i < count; i++)
        entries[i] = key_table_insert(tables[i], &keys[rows[i]]);
}

static uint64_t *slot_of_entry(const KeyTable *table, uint32_t entry)
{
    const Key *key = key_table_key(table, entry);
    return probe(table, key, hash_key(key));
}

/* Pulls back each later slot of the cluster that may stand in the hole, so that no tombstone is needed. */
static void free_slot(KeyTable *table, uint32_t hole)
{
    uint32_t mask = table->slot_mask;
    for (uint32_t at = (hole + 1) & mask; table->slots[at]; at = (at + 1) & mask) {
        if (((at - slot_hash(table->slots[at])) & mask) >= ((at - hole) & mask)) {
            table->slots[hole] = table->slots[at];
            hole = at;
        }
    }
    table->slots[hole] = 0;
}

void key_table_remove(KeyTable *table, uint32_t entry)
{
    free_slot(table, (uint32_t)(slot_of_entry(table, entry) - table->slots));
    release_key(table, key_table_key(table, entry));
    charge(table, -(size_t)table->entry_size);
    uint32_t last = --table->count;
    if (entry != last) {
        uint64_t *slot = slot_of_entry(table, last);
        *slot = make_slot(slot_hash(*slot), entry);
        memcpy((void *)key_table_key(table, entry), key_table_key(table, last), table->entry_size);
    }
    if (table->count == 0)
        key_table_free(table);
    else if (table->count < table->capacity / 4)
        resize(table, ((size_t)table->slot_mask + 1) / 2);
}
