/* The index is open addressing with linear probing. A slot is 0 when free, and otherwise the key's 32-bit hash above
 * its entry's number plus one, so probing and growing never touch an entry whose hash differs. */
#include "engine/base/key_table.h"

#include "engine/base/block.h"

#include <glib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    SMALLEST_INDEX = 4,
    SPARSE_INDEX = 1 << 15, /* up to this many slots, few collisions are worth more than the memory */
    CACHED_INDEX = 1 << 15, /* up to this many, a table is likely to be in the cache already */
    FEW_ROWS = 4,
    PREFETCH_RUN = 64,
    PREFETCH_AHEAD = 8
};

static uint64_t hash_seeds[3];

[[gnu::constructor]] static void choose_hash_seeds()
{
    for (size_t i = 0; i < G_N_ELEMENTS(hash_seeds); i++)
        hash_seeds[i] = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
}

static inline uint64_t multiply_and_fold(uint64_t left, uint64_t right)
{
    __extension__ unsigned __int128 product = (unsigned __int128)left * right;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

[[gnu::noinline]] static uint32_t hash_long_key(const Key *key)
{
    return (uint32_t)XXH3_64bits_withSeed(key->outside.data, key->outside.length, hash_seeds[0]);
}

static inline uint32_t hash_key(const Key *key)
{
    if (key->size == KEY_IS_LONG)
        return hash_long_key(key);
    uint64_t mixed = multiply_and_fold(key->words[0] ^ hash_seeds[0], key->words[1] ^ hash_seeds[1]);
    return (uint32_t)multiply_and_fold(mixed, hash_seeds[2]);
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
[[gnu::always_inline]] static inline uint64_t *probe(const KeyTable *table, const Key *key, uint32_t hash)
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

static size_t slot_count_of(const KeyTable *table)
{
    return table->slots ? (size_t)table->slot_mask + 1 : 0;
}

static uint32_t capacity_for(size_t slot_count)
{
    return (uint32_t)(slot_count <= SPARSE_INDEX ? slot_count / 4 : slot_count / 4 * 3);
}

static inline void place_slot(const KeyTable *table, uint64_t slot)
{
    uint32_t at = slot_hash(slot);
    while (table->slots[at & table->slot_mask])
        at++;
    table->slots[at & table->slot_mask] = slot;
}

static void resize(KeyTable *table, size_t slot_count)
{
    uint64_t *old_slots = table->slots;
    size_t old_count = slot_count_of(table), used = 0;
    for (size_t i = 0; i < old_count; i++) { /* gathered without a branch, which would mispredict */
        old_slots[used] = old_slots[i];
        used += old_slots[i] != 0;
    }
    table->slots = block_new_zeroed(slot_count * sizeof *table->slots);
    table->slot_mask = (uint32_t)(slot_count - 1);
    for (size_t i = 0; i < used; i++)
        place_slot(table, old_slots[i]);
    block_free(old_slots, old_count * sizeof *old_slots);
    charge(table, (slot_count - old_count) * sizeof *table->slots);

    size_t old_size = (size_t)table->capacity * table->entry_size;
    table->capacity = capacity_for(slot_count);
    table->entries = block_resize(table->entries, old_size, (size_t)table->capacity * table->entry_size);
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
    if (table->count == table->capacity)
        resize(table, MAX(slot_count_of(table) * 2, (size_t)SMALLEST_INDEX));
    uint32_t entry = table->count++;
    place_slot(table, make_slot(hash, entry));
    *(Key *)key_table_key(table, entry) = owned;
    memset(key_table_payload(table, entry), 0, table->entry_size - sizeof(Key));
    return entry;
}

[[gnu::always_inline]] static inline uint32_t insert_hashed(KeyTable *table, const Key *key, uint32_t hash)
{
    uint32_t entry = table->slots ? slot_entry(*probe(table, key, hash)) : KEY_ABSENT;
    return G_LIKELY(entry != KEY_ABSENT) ? entry : add_entry(table, key, hash);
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
    block_free(table->entries, (size_t)table->capacity * table->entry_size);
    block_free(table->slots, slot_count_of(table) * sizeof *table->slots);
    *table = (KeyTable){.entry_size = table->entry_size, .account = table->account};
}

/* Entries past `count` have never been touched, or few of them have, so they are not resident. */
size_t key_table_bytes(const KeyTable *table)
{
    return (size_t)table->count * table->entry_size + slot_count_of(table) * sizeof *table->slots +
           table->long_key_bytes;
}

uint32_t key_table_find(const KeyTable *table, const Key *key)
{
    return table->slots ? slot_entry(*probe(table, key, hash_key(key))) : KEY_ABSENT;
}

void key_table_prefetch(const KeyTable *table, const Key *key)
{
    if (table->slots)
        __builtin_prefetch(&table->slots[hash_key(key) & table->slot_mask]);
}

uint32_t key_table_insert(KeyTable *table, const Key *key)
{
    return insert_hashed(table, key, hash_key(key));
}

static inline void prefetch_entry(const KeyTable *table, uint32_t hash)
{
    for (uint32_t at = hash; table->slots[at & table->slot_mask]; at++) {
        uint64_t slot = table->slots[at & table->slot_mask];
        if (slot_hash(slot) == hash) {
            const char *entry = (const char *)key_table_key(table, slot_entry(slot));
            __builtin_prefetch(entry);
            __builtin_prefetch(entry + MIN(table->entry_size, 65U) - 1);
            return;
        }
    }
}

/* Row i goes into tables[i * stride]. Several tables, or a large one, are visited in three passes: slots, entries, and
 * the real thing. */
[[gnu::always_inline]] static inline void insert_rows(KeyTable *const *tables, size_t stride, const Key *keys,
                                                      const uint32_t *rows, size_t count, uint32_t *entries)
{
    for (size_t first = 0; first < count; first += PREFETCH_RUN) {
        size_t end = MIN(count, first + PREFETCH_RUN);
        uint32_t *hashes = entries; /* each is used before its place is needed */
        for (size_t i = first; i < end; i++)
            hashes[i] = hash_key(&keys[rows[i]]);
        if (end - first > FEW_ROWS && (stride || tables[0]->slot_mask >= CACHED_INDEX)) {
            for (size_t i = first; i < end; i++)
                if (tables[i * stride]->slots)
                    __builtin_prefetch(&tables[i * stride]->slots[hashes[i] & tables[i * stride]->slot_mask]);
            for (size_t i = first; i < end; i++)
                if (tables[i * stride]->slots)
                    prefetch_entry(tables[i * stride], hashes[i]);
        }
        for (size_t i = first; i < end; i++)
            entries[i] = insert_hashed(tables[i * stride], &keys[rows[i]], hashes[i]);
    }
}

void key_table_insert_rows(KeyTable *table, const Key *keys, const uint32_t *rows, size_t count, uint32_t *entries)
{
    insert_rows(&table, 0, keys, rows, count, entries);
}

void key_tables_insert_rows(KeyTable *const *tables, const Key *keys, const uint32_t *rows, size_t count,
                            uint32_t *entries)
{
    insert_rows(tables, 1, keys, rows, count, entries);
}

void key_table_insert_all(KeyTable *table, const KeyTable *other)
{
    size_t slot_count = MAX(slot_count_of(table), (size_t)SMALLEST_INDEX);
    while (capacity_for(slot_count) < other->count)
        slot_count *= 2;
    if (slot_count > slot_count_of(table))
        resize(table, slot_count);
    for (uint32_t entry = 0; entry < other->count; entry++) {
        if (entry + PREFETCH_AHEAD < other->count)
            key_table_prefetch(table, key_table_key(other, entry + PREFETCH_AHEAD));
        key_table_insert(table, key_table_key(other, entry));
    }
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
    else if (table->count < capacity_for(slot_count_of(table) / 2) / 2)
        resize(table, slot_count_of(table) / 2);
}
