/* A priority queue of deadlines for the entries of a key table. All zeros is an empty one.
 *
 * A table's entries move, so they cannot hold the links of base/heap.h. Without links only the first timer can change,
 * but moving one touches no entry, which with millions of keys would be a cache miss at each level. */
#pragma once

#include "engine/base/time.h"

typedef struct {
    Millis due;
    uint32_t entry; /* the lower goes first in a tie, so the order does not depend on the heap's history */
} Timer;

typedef struct {
    Timer *heap; /* the first is the earliest */
    size_t count, capacity;
} Timers;

void timers_add(Timers *timers, Timer timer);
void timers_remove_first(Timers *timers);
void timers_postpone_first(Timers *timers, Millis due);
void timers_free(Timers *timers);
