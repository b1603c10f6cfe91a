#include "engine/base/heap.h"

#include <glib.h>

enum {
    SMALLEST_CAPACITY = 4
};

static bool comes_before(const HeapItem *left, const HeapItem *right)
{
    return left->due != right->due ? left->due < right->due : left->order < right->order;
}

static void put_at(Heap *heap, size_t index, HeapItem item)
{
    heap->items[index] = item;
    item.link->place = (uint32_t)index + 1;
}

/* Moves the hole at `index` up or down to where the item belongs, and fills it. */
static void settle(Heap *heap, size_t index, HeapItem item)
{
    while (index > 0 && comes_before(&item, &heap->items[(index - 1) / 2])) {
        put_at(heap, index, heap->items[(index - 1) / 2]);
        index = (index - 1) / 2;
    }
    for (size_t child = 2 * index + 1; child < heap->count; child = 2 * index + 1) {
        child += child + 1 < heap->count && comes_before(&heap->items[child + 1], &heap->items[child]);
        if (!comes_before(&heap->items[child], &item))
            break;
        put_at(heap, index, heap->items[child]);
        index = child;
    }
    put_at(heap, index, item);
}

static void resize(Heap *heap, uint32_t capacity)
{
    heap->capacity = MAX(capacity, SMALLEST_CAPACITY);
    heap->items = g_renew(HeapItem, heap->items, heap->capacity);
}

void heap_set(Heap *heap, HeapItem item)
{
    if (!item.link->place && heap->count == heap->capacity)
        resize(heap, 2 * heap->capacity);
    settle(heap, item.link->place ? item.link->place - 1 : heap->count++, item);
}

void heap_remove(Heap *heap, HeapLink *link)
{
    if (!link->place)
        return;
    size_t index = link->place - 1;
    link->place = 0;
    if (index < --heap->count)
        settle(heap, index, heap->items[heap->count]);
    if (heap->capacity > SMALLEST_CAPACITY && heap->count < heap->capacity / 4)
        resize(heap, heap->capacity / 2);
}

void heap_free(Heap *heap)
{
    g_free(heap->items);
    *heap = (Heap){};
}
