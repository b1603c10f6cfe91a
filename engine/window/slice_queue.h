/* One key's share of a sliding window: partial states, each marked with the last window that it belongs to. The total
 * of them all costs amortised O(1) merges. All zeros is an empty queue. */
#pragma once

#include "engine/window/panes.h"

typedef struct {
    char *memory;
    uint32_t head, split, tail, capacity;
    uint32_t summed_from;
} SliceQueue;

static inline uint32_t slice_queue_length(const SliceQueue *queue)
{
    return queue->tail - queue->head;
}

/* The partial states, from 0, in order of their last windows, which all differ. */
void *slice_queue_state(const Windows *windows, const SliceQueue *queue, uint32_t index);
int64_t slice_queue_last_window(const Windows *windows, const SliceQueue *queue, uint32_t index);

/* Starts to fetch both ends from memory. */
void slice_queue_prefetch(const Windows *windows, const SliceQueue *queue);
/* Takes the state, and leaves it empty. */
void slice_queue_push(Windows *windows, SliceQueue *queue, int64_t last_window, void *state);
/* Merges the whole queue into `total`. Changes no later total. */
void slice_queue_total(Windows *windows, SliceQueue *queue, void *total);
/* Forgets what belongs to no window after this one. */
void slice_queue_expire(Windows *windows, SliceQueue *queue, int64_t window);
void slice_queue_clear(Windows *windows, SliceQueue *queue);

void slice_queue_save(const Windows *windows, const SliceQueue *queue, Buffer *out);
void slice_queue_load(Windows *windows, SliceQueue *queue, Reader *reader);
/* Whether every last window is within `bounds`, as it is unless damage was loaded. */
bool slice_queue_ends_within(const Windows *windows, const SliceQueue *queue, WindowRange bounds);
