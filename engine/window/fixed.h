/* Tumbling, sliding and cumulating windows.
 *
 *          closed          |  fired, open for stragglers  |  not fired
 *     ---------------------+------------------------------+------------------> window numbers
 *                     first_open                       unfired
 *
 * The plain form is a pane of tallies for each window, and it serves every window that has fired. Those that have not
 * are slices instead, where windows overlap and no trigger needs to see each window after each event. */
#pragma once

#include "engine/window/fill.h"
#include "engine/window/slices.h"

typedef struct {
    Windows base;
    Grid grid;
    int64_t first_open, unfired;
    Millis still_until; /* a lower watermark moves neither of the two */
    Slice recent;       /* spares a batch of one event the grid's arithmetic */
    Panes panes;
    Slices *slices; /* or nullptr */
    Fill *fill;     /* or nullptr */
} Fixed;

static inline KeyTable *fixed_open_window(Fixed *fixed, int64_t number)
{
    return &panes_open(&fixed->base, &fixed->panes, (WindowRange){number, number})->table;
}

/* The firing of a window, for any key. */
static inline Firing fixed_firing(const Fixed *fixed, int64_t number, Timing timing)
{
    const WindowRules *rules = fixed->base.rules;
    Interval window = grid_window(&fixed->grid, number);
    bool may_have_fired = timing == TIMING_LATE || fixed->base.signalled || has_event_trigger(rules);
    return (Firing){.window = window,
                    .timing = timing,
                    .final = rules->purge || window_is_closed(&fixed->base, window.end),
                    .supersedes_count = may_have_fired && !rules->purge};
}

void fixed_add(Windows *windows, const WindowEvents *events, const uint32_t *rows, size_t count, Outbox *outbox);
