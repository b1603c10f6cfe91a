/* Where the fixed windows of a shape lie: tumbling, sliding and cumulating ones, on the epoch or on a calendar.
 *
 * Windows are numbered so that neither their starts nor their ends ever decrease. The windows that contain a time are
 * therefore a range of numbers:
 *
 *     Slice slice = grid_slice_at(&grid, time);
 *     for (int64_t number = slice.first; number <= slice.last; number++)
 *         if (grid_has_window(&grid, number))
 *             use(grid_window(&grid, number));
 */
#pragma once

#include "engine/window/windows.h"

typedef struct {
    const WindowShape *shape;
    const Zone *zone;
    Millis size, slide; /* on a calendar, their usual lengths */
    int64_t steps;      /* the numbers given to each period of a cumulating window, or 0 */
    bool on_calendar;
} Grid;

/* A stretch of time all of which lies in the same windows. In a gap between sliding windows, first > last. */
typedef struct {
    Interval span;
    int64_t first, last;
} Slice;

/* The shape and the zone outlive the grid. */
Grid grid_of(const WindowShape *shape, const Zone *zone);
/* The part of window_rules_check that concerns a fixed shape. */
bool grid_check(const Grid *grid, Error *error);

Slice grid_slice_at(const Grid *grid, Millis time);
Interval grid_window(const Grid *grid, int64_t number);
/* False for the numbers that a calendar leaves unused, such as the 31st step of April. */
bool grid_has_window(const Grid *grid, int64_t number);
/* No slice lies in more windows than this. */
int64_t grid_widest_slice(const Grid *grid);
/* The lowest number whose window ends after `time`. */
int64_t grid_first_ending_after(const Grid *grid, Millis time);
