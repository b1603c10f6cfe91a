/* The sliding or cumulating windows that have not fired yet, stored once however much they overlap.
 *
 * An event goes into the pane of its slice, just as it would into a tumbling window. Windows fire in order, and just
 * before one does, the panes that have reached it are admitted: spread over a queue for each key. The keys with a queue
 * are then exactly those in that window, so a firing visits nothing that it does not report. */
#pragma once

#include "engine/window/grid.h"
#include "engine/window/slice_queue.h"
#include "engine/window/tally.h"

typedef struct {
    Panes waiting; /* of tallies */
    KeyTable queues;
} Slices;

void slices_init(Windows *windows, Slices *slices);
void slices_clear(Windows *windows, Slices *slices);

/* The first window that holds anything, given the first that has not fired; or NO_WINDOW. */
int64_t slices_next_window(const Slices *slices, int64_t unfired);
/* The last window that holds anything, or INT64_MIN. */
int64_t slices_last_window(const Windows *windows, const Slices *slices);
/* How many pairs of key and window there are. */
uint64_t slices_open_count(const Windows *windows, const Slices *slices, const Grid *grid, int64_t unfired);

/* Each window that slices_next_window names is admitted, and then passed. */
void slices_admit(Windows *windows, Slices *slices, int64_t window);
/* Puts the key in the window just admitted, with no events if it has none. */
void slices_include(Windows *windows, Slices *slices, const Key *key, int64_t window);

typedef struct {
    int64_t window;
    const Firing *firing; /* for any key; nullptr to fire nothing */
    bool only_changed;    /* fire only the keys that changed since slices_forget_changes */
    KeyTable *kept;       /* gets a tally for each key that is fired, or nullptr */
} SlicePass;

void slices_pass(Slices *slices, const SlicePass *pass, Outbox *outbox);

/* Covers each window that has had an event since the last early firing. */
WindowRange changed_windows(const Windows *windows, const Grid *grid);
/* Fills an empty `copy` with at most `key_limit` keys. Sweeping it shows windows ahead of their time. */
void slices_copy(Windows *windows, const Slices *slices, const Grid *grid, bool only_changed, size_t key_limit,
                 Slices *copy);
void slices_forget_changes(const Windows *windows, Slices *slices, const Grid *grid);

void slices_save(const Windows *windows, const Slices *slices, Buffer *out);
/* `bounds` are the windows that have not fired, and one event is in at most `widest`. */
void slices_load(Windows *windows, Slices *slices, WindowRange bounds, int64_t widest, Reader *reader);
