/* The results that a later firing may replace: for each open window that has fired, the seq of its last result and,
 * for `into`, the event to write when it closes. */
#pragma once

#include "engine/base/key_table.h"
#include "engine/query/outlet.h"

typedef struct {
    KeyTable entries;
    Buffer id; /* scratch */
    size_t event_bytes;
} Standing;

void standing_init(Standing *standing);
void standing_free(Standing *standing);
size_t standing_bytes(const Standing *standing);

static inline bool standing_is_empty(const Standing *standing)
{
    return standing->entries.count == 0;
}

/* `into_event` may be empty. */
void standing_put(Standing *standing, const Key *key, Interval window, uint64_t seq, Bytes into_event);
/* Removes the window's standing result and returns its seq, or 0. With an outlet, its event goes into the stream. */
uint64_t standing_take(Standing *standing, const Key *key, Interval window, Outlet *outlet);

void standing_save(const Standing *standing, Buffer *out);
void standing_load(Standing *standing, Reader *reader);
