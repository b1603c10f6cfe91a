/* How far in time a join looks, and so how far the watermark of its pairs trails that of its events. */
#pragma once

#include "engine/query/compiled.h"

/* The times, both inclusive, at which an event of the other side matches. */
typedef struct {
    Millis first, last;
} Reach;

static inline bool is_window_join(const Plan *plan)
{
    return plan->spec.join.window.shape.type != WINDOW_NONE;
}

/* In a gap between sliding windows the reach is empty: it runs from the next window's start to the last one's end. */
Reach reach_of_slice(const Grid *grid, Slice slice);

/* The watermark of the pairs: an unmatched event comes out with its own time, after the watermark has passed it. */
Millis join_output_watermark(const Plan *plan, Millis watermark);
/* The lowest watermark for which join_output_watermark reaches `output`. */
Millis join_input_watermark(const Plan *plan, Millis output);
/* How far apart in time the events of a pair can be. */
Millis join_span(const Plan *plan);
