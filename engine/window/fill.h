/* The keys for which windows fire even when empty: those with an event at most `fill` before the window's start. */
#pragma once

#include "engine/window/panes.h"

/* Both hold, for each key, the time of its last event. */
typedef struct {
    Panes waiting;   /* by the first window that starts after the event */
    KeyTable active; /* the keys for which the first unfired window is to fire */
} Fill;

void fill_init(Windows *windows, Fill *fill);
void fill_clear(Windows *windows, Fill *fill);

/* `window` is the first unfired one that starts after the event. */
void fill_note(Windows *windows, Fill *fill, const Key *key, Millis time, int64_t window, Millis window_start);
/* The first window to fill, given the first that has not fired; or NO_WINDOW. */
int64_t fill_next_window(const Fill *fill, int64_t unfired);
/* Each window that fill_next_window names is admitted, fired for the active keys, and then passed. */
void fill_admit(Windows *windows, Fill *fill, int64_t window);
void fill_pass(const Windows *windows, Fill *fill, Millis next_window_start);

void fill_save(const Windows *windows, const Fill *fill, Buffer *out);
/* `bounds` are the windows that have not fired. */
void fill_load(Windows *windows, Fill *fill, WindowRange bounds, Reader *reader);
