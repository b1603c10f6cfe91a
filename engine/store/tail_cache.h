/* The frames of recent records by position, within a budget of bytes. The oldest go first. Nothing here locks. */
#pragma once

#include "engine/store/journal.h"

#include <glib.h>

typedef struct {
    GHashTable *by_position;
    GQueue by_age;
    size_t bytes, budget;
} TailCache;

void tail_cache_init(TailCache *cache, size_t budget);
void tail_cache_free(TailCache *cache);
/* Leaves out a frame that would push out most others. */
void tail_cache_add(TailCache *cache, Position position, Bytes prefix, Bytes body);
/* Valid until the next addition; nullptr if it is not there. */
const char *tail_cache_find(const TailCache *cache, Position position);
