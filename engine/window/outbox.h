/* Gathers the firings of one call and hands them to the sink in bounded runs. It copies what a firing points to, so
 * the window may change or go as soon as its firing is posted. A firing with a `supersedes_count` of 1 and no list
 * supersedes its own window. */
#pragma once

#include "engine/window/kind.h"

struct Outbox {
    Windows *windows;
    const WindowSink *sink;
    size_t wanted; /* how many more firings the caller wants; a listing stops at 0 */
    size_t count;
    size_t bytes_at_first; /* the windows' size when the run began */
    Arena memory;
    Firing firings[RUN_ROWS];
    Key keys[RUN_ROWS];
    void *states[RUN_ROWS];
};

void outbox_open(Outbox *outbox, Windows *windows, const WindowSink *sink, size_t wanted);
void outbox_close(Outbox *outbox);

/* Returns an empty state, which the caller fills before it next uses the outbox. */
void *outbox_post(Outbox *outbox, const Firing *firing);
/* Posts the state as it stands, and leaves it alone. */
void outbox_post_copy(Outbox *outbox, const Firing *firing, void *state);
/* Tells the sink, if it wants to know, after the firings posted so far. */
void outbox_report_closed(Outbox *outbox, const Key *key, Interval window);
