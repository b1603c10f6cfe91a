/* Two stacks in one array:
 *
 *     head          summed_from         split               tail
 *      | front, stale sums | front, good sums | back             |
 *
 * A front item also holds the sum of itself and the front items after it, and the queue holds the sum of the back, so
 * the total is two merges. When the front runs out, the back becomes the front. Front sums are computed when they are
 * next needed, so any number of stragglers costs one pass. States that can grow large are not summed ahead at all.
 *
 * `memory` is the back's sum, then the items. Saved as the length, the front's length, each item's last window and
 * state, and the back's sum, whose rounding depends on the order in which its parts came. */
#include "engine/window/slice_queue.h"

typedef struct {
    int64_t last_window;
    uint64_t state[]; /* and then, where sums are kept, the sum */
} Item;

static bool keeps_sums(const Windows *windows)
{
    return windows->states_are_bounded;
}

static size_t item_size(const Windows *windows)
{
    return sizeof(Item) + (size_t)windows->state_size * (keeps_sums(windows) ? 2 : 1);
}

static size_t memory_size(const Windows *windows, uint32_t capacity)
{
    return capacity ? windows->state_size + capacity * item_size(windows) : 0;
}

static Item *item_at(const Windows *windows, const SliceQueue *queue, uint32_t at)
{
    return (Item *)(queue->memory + windows->state_size + at * item_size(windows));
}

static void *sum_at(const Windows *windows, const SliceQueue *queue, uint32_t at)
{
    return (char *)item_at(windows, queue, at)->state + windows->state_size;
}

static void *back_sum(const SliceQueue *queue)
{
    return queue->memory;
}

void *slice_queue_state(const Windows *windows, const SliceQueue *queue, uint32_t index)
{
    return item_at(windows, queue, queue->head + index)->state;
}

int64_t slice_queue_last_window(const Windows *windows, const SliceQueue *queue, uint32_t index)
{
    return item_at(windows, queue, queue->head + index)->last_window;
}

void slice_queue_prefetch(const Windows *windows, const SliceQueue *queue)
{
    if (queue->head == queue->tail)
        return;
    __builtin_prefetch(back_sum(queue));
    __builtin_prefetch(item_at(windows, queue, queue->head));
    __builtin_prefetch(sum_at(windows, queue, queue->head));
    __builtin_prefetch(item_at(windows, queue, queue->tail - 1));
    __builtin_prefetch(item_at(windows, queue, queue->tail));
}

/* Moves the items to the start, and leaves room for half as many again. */
static void repack(Windows *windows, SliceQueue *queue)
{
    uint32_t length = slice_queue_length(queue), capacity = length + length / 2 + 1, head = queue->head;
    if (head)
        memmove(item_at(windows, queue, 0), item_at(windows, queue, head), length * item_size(windows));
    if (capacity != queue->capacity)
        queue->memory = g_realloc(queue->memory, memory_size(windows, capacity));
    if (!queue->capacity)
        memset(back_sum(queue), 0, windows->state_size);
    windows->bytes += memory_size(windows, capacity) - memory_size(windows, queue->capacity);
    *queue =
        (SliceQueue){queue->memory, 0, queue->split - head, length, capacity, MAX(queue->summed_from, head) - head};
}

/* The first item whose last window is not before this one. */
static uint32_t place_of(const Windows *windows, const SliceQueue *queue, int64_t last_window)
{
    uint32_t low = queue->head, high = queue->tail;
    if (low == high || item_at(windows, queue, high - 1)->last_window < last_window)
        return high;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (item_at(windows, queue, middle)->last_window < last_window)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static Item *insert_item(Windows *windows, SliceQueue *queue, uint32_t at, int64_t last_window)
{
    Item *item = item_at(windows, queue, at);
    if (at < queue->tail)
        memmove(item_at(windows, queue, at + 1), item, (queue->tail - at) * item_size(windows));
    memset(item, 0, item_size(windows));
    item->last_window = last_window;
    queue->tail++;
    queue->split += at < queue->split;
    queue->summed_from += at < queue->summed_from;
    return item;
}

void slice_queue_push(Windows *windows, SliceQueue *queue, int64_t last_window, void *state)
{
    if (queue->tail == queue->capacity)
        repack(windows, queue);
    uint32_t at = place_of(windows, queue, last_window);
    if (at >= queue->split && keeps_sums(windows))
        state_merge(windows, back_sum(queue), state);
    if (at < queue->tail && item_at(windows, queue, at)->last_window == last_window) {
        state_merge(windows, item_at(windows, queue, at)->state, state);
        state_clear(windows, state);
    } else {
        state_move(windows, insert_item(windows, queue, at, last_window)->state, state);
    }
    if (at < queue->split)
        queue->summed_from = MAX(queue->summed_from, at + 1);
}

static void sum_front(Windows *windows, SliceQueue *queue)
{
    while (queue->summed_from > queue->head) {
        uint32_t at = --queue->summed_from;
        void *sum = sum_at(windows, queue, at);
        state_clear(windows, sum);
        state_merge(windows, sum, item_at(windows, queue, at)->state);
        if (at + 1 < queue->split)
            state_merge(windows, sum, sum_at(windows, queue, at + 1));
    }
}

void slice_queue_total(Windows *windows, SliceQueue *queue, void *total)
{
    if (!keeps_sums(windows) || slice_queue_length(queue) <= 2) {
        for (uint32_t at = queue->head; at < queue->tail; at++)
            state_merge(windows, total, item_at(windows, queue, at)->state);
        return;
    }
    sum_front(windows, queue);
    if (queue->head < queue->split)
        state_merge(windows, total, sum_at(windows, queue, queue->head));
    if (queue->split < queue->tail)
        state_merge(windows, total, back_sum(queue));
}

void slice_queue_expire(Windows *windows, SliceQueue *queue, int64_t window)
{
    for (; queue->head < queue->tail && item_at(windows, queue, queue->head)->last_window <= window; queue->head++) {
        if (queue->head == queue->split) {
            queue->split = queue->summed_from = queue->tail;
            state_clear(windows, back_sum(queue));
        }
        state_clear(windows, item_at(windows, queue, queue->head)->state);
        if (keeps_sums(windows))
            state_clear(windows, sum_at(windows, queue, queue->head));
    }
    if (slice_queue_length(queue) < queue->capacity / 4)
        repack(windows, queue);
}

void slice_queue_clear(Windows *windows, SliceQueue *queue)
{
    slice_queue_expire(windows, queue, NO_WINDOW);
    if (queue->memory)
        state_clear(windows, back_sum(queue));
    windows->bytes -= memory_size(windows, queue->capacity);
    g_free(queue->memory);
    *queue = (SliceQueue){};
}

void slice_queue_save(const Windows *windows, const SliceQueue *queue, Buffer *out)
{
    put_unsigned(out, slice_queue_length(queue));
    put_signed(out, queue->split - queue->head);
    for (uint32_t at = queue->head; at < queue->tail; at++) {
        put_signed(out, item_at(windows, queue, at)->last_window);
        aggregates_save(windows->rules->aggregates, item_at(windows, queue, at)->state, out);
    }
    if (queue->split < queue->tail)
        aggregates_save(windows->rules->aggregates, back_sum(queue), out);
}

void slice_queue_load(Windows *windows, SliceQueue *queue, Reader *reader)
{
    int64_t earliest = INT64_MIN;
    size_t length = get_count(reader);
    uint32_t split = (uint32_t)get_between(reader, 0, (int64_t)length);
    while (queue->tail < length && !reader->failed) {
        if (queue->tail == queue->capacity)
            repack(windows, queue);
        Item *item = insert_item(windows, queue, queue->tail, get_between(reader, earliest, NO_WINDOW - 1));
        aggregates_load(windows->rules->aggregates, item->state, reader, &windows->bytes);
        earliest = item->last_window + 1;
    }
    queue->split = queue->summed_from = MIN(split, queue->tail);
    if (queue->split < queue->tail)
        aggregates_load(windows->rules->aggregates, back_sum(queue), reader, &windows->bytes);
}

bool slice_queue_ends_within(const Windows *windows, const SliceQueue *queue, WindowRange bounds)
{
    return queue->head == queue->tail || (item_at(windows, queue, queue->head)->last_window >= bounds.first &&
                                          item_at(windows, queue, queue->tail - 1)->last_window <= bounds.last);
}
