/* A priority queue of things that are due at a time. Each embeds a HeapLink, so that it can be moved or removed.
 * Items come out by `due`, then by `order`. All zeros is an empty heap. */
#pragma once

#include "engine/base/time.h"

typedef struct {
    uint32_t place; /* from 1; 0 while outside the heap */
} HeapLink;

typedef struct {
    Millis due;
    uint64_t order;
    HeapLink *link;
} HeapItem;

typedef struct {
    HeapItem *items;
    uint32_t count, capacity;
} Heap;

/* Adds the item, or moves it if its link is in the heap already. */
void heap_set(Heap *heap, HeapItem item);
/* Does nothing for a link outside the heap. A heap that empties shrinks. */
void heap_remove(Heap *heap, HeapLink *link);
void heap_free(Heap *heap);

/* As heap_set, but an item that is never due leaves the heap. */
static inline void heap_schedule(Heap *heap, HeapItem item)
{
    if (item.due == TIME_NEVER)
        heap_remove(heap, item.link);
    else
        heap_set(heap, item);
}

/* TIME_NEVER when empty. */
static inline Millis heap_first_due(const Heap *heap)
{
    return heap->count ? heap->items[0].due : TIME_NEVER;
}

static inline size_t heap_bytes(const Heap *heap)
{
    return heap->capacity * sizeof(HeapItem);
}

/* The `Type` whose `member` is the link of the first item. */
#define heap_first(heap, Type, member) ((Type *)((char *)(heap)->items[0].link - offsetof(Type, member)))
