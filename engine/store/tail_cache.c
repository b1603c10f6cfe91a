#include "engine/store/tail_cache.h"

enum {
    ENTRY_OVERHEAD = 96 /* the entry, its link and its slot */
};

typedef struct {
    Position position;
    size_t cost;
    char frame[];
} Entry;

void tail_cache_init(TailCache *cache, size_t budget)
{
    *cache = (TailCache){g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, nullptr), G_QUEUE_INIT, 0, budget};
}

void tail_cache_free(TailCache *cache)
{
    g_hash_table_unref(cache->by_position);
    g_queue_clear(&cache->by_age);
}

void tail_cache_add(TailCache *cache, Position position, Bytes prefix, Bytes body)
{
    size_t cost = ENTRY_OVERHEAD + prefix.length + body.length;
    if (cost > cache->budget / 2)
        return;
    while (cache->bytes + cost > cache->budget) {
        Entry *oldest = g_queue_pop_head(&cache->by_age);
        cache->bytes -= oldest->cost;
        g_hash_table_remove(cache->by_position, oldest);
    }
    Entry *entry = g_malloc(sizeof *entry + prefix.length + body.length);
    entry->position = position;
    entry->cost = cost;
    memcpy(entry->frame, prefix.data, prefix.length);
    if (body.length)
        memcpy(entry->frame + prefix.length, body.data, body.length);
    g_hash_table_add(cache->by_position, entry);
    g_queue_push_tail(&cache->by_age, entry);
    cache->bytes += cost;
}

const char *tail_cache_find(const TailCache *cache, Position position)
{
    const Entry *entry = g_hash_table_lookup(cache->by_position, &position);
    return entry ? entry->frame : nullptr;
}
