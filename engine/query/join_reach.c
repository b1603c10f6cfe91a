#include "engine/query/join_reach.h"

#include <glib.h>

Reach reach_of_slice(const Grid *grid, Slice slice)
{
    return (Reach){grid_window(grid, slice.first).start, grid_window(grid, slice.last).end - 1};
}

static Reach window_reach(const Plan *plan, Millis time)
{
    return reach_of_slice(&plan->join_grid, grid_slice_at(&plan->join_grid, time));
}

Millis join_output_watermark(const Plan *plan, Millis watermark)
{
    if (plan->spec.join.type == JOIN_INNER || watermark == TIME_NONE)
        return watermark;
    if (!is_window_join(plan))
        return watermark - MAX(plan->spec.join.upper, 0);
    Millis first_open = window_reach(plan, watermark + 1).first;
    return MIN(watermark, first_open - 1);
}

Millis join_input_watermark(const Plan *plan, Millis output)
{
    if (plan->spec.join.type == JOIN_INNER || output == TIME_NONE || output == TIME_NEVER)
        return output;
    if (!is_window_join(plan))
        return output + MAX(plan->spec.join.upper, 0);
    Millis last_closed = window_reach(plan, output).last;
    return MAX(output, last_closed);
}

Millis join_span(const Plan *plan)
{
    const JoinSpec *spec = &plan->spec.join;
    return is_window_join(plan) ? 2 * plan->join_grid.size : MAX(spec->upper, -spec->lower);
}
