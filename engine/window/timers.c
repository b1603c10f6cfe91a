/* A heap with four children to a node, which makes it half as deep as a binary one. */
#include "engine/window/timers.h"

#include <glib.h>

enum {
    CHILDREN = 4
};

static inline bool is_before(Timer left, Timer right)
{
    return (left.due < right.due) | ((left.due == right.due) & (left.entry < right.entry));
}

static void set_capacity(Timers *timers, size_t capacity)
{
    timers->heap = g_renew(Timer, timers->heap, capacity);
    timers->capacity = capacity;
}

static void sift_up(Timers *timers, size_t at, Timer timer)
{
    for (; at && is_before(timer, timers->heap[(at - 1) / CHILDREN]); at = (at - 1) / CHILDREN)
        timers->heap[at] = timers->heap[(at - 1) / CHILDREN];
    timers->heap[at] = timer;
}

/* A replacement nearly always belongs near the bottom, so the hole goes all the way down first. */
static void replace_first(Timers *timers, Timer timer)
{
    Timer *heap = timers->heap;
    size_t hole = 0, child = 1;
    for (; child + CHILDREN <= timers->count; child = hole * CHILDREN + 1) {
        size_t left = child + is_before(heap[child + 1], heap[child]);
        size_t right = child + 2 + is_before(heap[child + 3], heap[child + 2]);
        size_t earliest = left + (right - left) * is_before(heap[right], heap[left]);
        heap[hole] = heap[earliest];
        hole = earliest;
    }
    if (child < timers->count) {
        size_t earliest = child;
        while (++child < timers->count)
            earliest = is_before(heap[child], heap[earliest]) ? child : earliest;
        heap[hole] = heap[earliest];
        hole = earliest;
    }
    sift_up(timers, hole, timer);
}

void timers_add(Timers *timers, Timer timer)
{
    if (timers->count == timers->capacity)
        set_capacity(timers, timers->capacity * 2 + 1);
    sift_up(timers, timers->count++, timer);
}

void timers_remove_first(Timers *timers)
{
    if (--timers->count)
        replace_first(timers, timers->heap[timers->count]);
    if (timers->count <= timers->capacity / 4)
        set_capacity(timers, timers->count * 2);
}

void timers_postpone_first(Timers *timers, Millis due)
{
    replace_first(timers, (Timer){due, timers->heap[0].entry});
}

void timers_free(Timers *timers)
{
    g_free(timers->heap);
    *timers = (Timers){};
}
