/* The middle stages, for events or for a join's pairs: where, dedupe, keys, and then the windows or `select`. */
#include "engine/query/key_lanes.h"

#include <math.h>

enum {
    BYTES_PER_WEIGHING = 4 << 20
};

static void keep_matching(Step *step, const Rows *rows)
{
    const Value *verdicts = expr_evaluate(step->plan->where, rows);
    uint32_t *origins = arena_array(rows->scratch, uint32_t, rows->count);
    uint32_t *kept_by = arena_array(rows->scratch, uint32_t, rows->count + 1);
    uint32_t kept = 0;
    for (uint32_t place = 0; place < rows->count; place++) {
        kept_by[place] = kept;
        origins[kept] = place;
        kept += value_is_true(verdicts[place]);
    }
    kept_by[rows->count] = kept;
    step->run.origins = origins;
    step->run.kept_by = kept_by;
    if (kept < rows->count)
        step->run.rows = columns_gather(rows, step->plan->column_count, origins, kept);
}

/* 0 where the event has no gap of its own and the window has none to fall back on. */
static const Millis *evaluate_gaps(const Plan *plan, const Rows *rows)
{
    const Value *values = expr_evaluate(plan->gap_by, rows);
    Millis *gaps = arena_array(rows->scratch, Millis, rows->count);
    for (size_t row = 0; row < rows->count; row++) {
        Value number = value_as_number(values[row]);
        double gap = number.type == VALUE_NULL ? 0 : value_to_double(number);
        gaps[row] = gap > 0 ? (Millis)fmax(1, fmin(gap, (double)DURATION_MAX)) : plan->spec.window.shape.gap;
    }
    return gaps;
}

DedupeRows pipeline_dedupe_rows(const Plan *plan, Side side, const Rows *rows, const uint32_t *lanes)
{
    MatchKeys match = columns_match_keys(plan->sides[side].dedupe_key, rows);
    return (DedupeRows){match.keys, match.has_null, rows->times, lanes,
                        plan->spec.dedupe.within + plan->spec.allowed_lateness};
}

void pipeline_prepare(Step *step, const Value *const *columns, const Millis *times, size_t count, const Bytes *events)
{
    const Plan *plan = step->plan;
    Query *query = step->query;
    Run *run = &step->run;
    arena_reset(&step->work->pipeline);
    Rows all = {count, columns, times, &step->work->pipeline, &query->not_numbers};
    *run = (Run){.rows = all, .origins = step->work->every_row, .events = events};
    if (plan->where)
        keep_matching(step, &all);

    const Rows *rows = &run->rows;
    run->columns = (WindowEvents){.keys = columns_keys(plan->keys, rows), .times = rows->times};
    if (query->key_lanes)
        run->lanes = arena_array(rows->scratch, uint32_t, rows->count);
    if (plan->spec.dedupe.by.count && !plan_has_join(plan)) {
        run->dedupe = pipeline_dedupe_rows(plan, SIDE_LEFT, rows, run->lanes);
        run->fresh = arena_array(rows->scratch, uint32_t, rows->count);
    }
    if (plan->gap_by)
        run->columns.gaps = evaluate_gaps(plan, rows);
    if (plan_has_window(plan))
        run->columns.input = aggregates_prepare(plan->aggregates, rows, query->counts.kept);
    else
        run->maps = columns_evaluate(plan->select, rows);
    query->counts.kept += rows->count;
}

bool pipeline_keeps(const Run *run, size_t place)
{
    return !run->kept_by || run->kept_by[place + 1] > run->kept_by[place];
}

static const Value *const *finish(Step *step, void *const *states, size_t count)
{
    arena_reset(&step->work->results);
    return aggregates_finish(step->plan->aggregates, states, count, &step->work->results);
}

static void fired_alone(void *step, const Firing *firings, void *const *states, size_t count)
{
    results_add(step, firings, finish(step, states, count), count, FIRED_ALONE);
}

static void fired_by_end(void *step, const Firing *firings, void *const *states, size_t count)
{
    results_add(step, firings, finish(step, states, count), count, FIRED_BY_END);
}

static void fired_together(void *step, const Firing *firings, void *const *states, size_t count)
{
    results_add(step, firings, finish(step, states, count), count, FIRED_TOGETHER);
}

static void window_closed(void *step, const Key *key, Interval window)
{
    results_window_closed(step, key, window);
}

static bool condition_holds(void *context, const Key *key, void *state)
{
    Step *step = context;
    arena_reset(&step->work->results);
    const Value *const *outputs = aggregates_finish_for_condition(step->plan->aggregates, state, &step->work->results);
    return value_is_true(*results_test(step, step->plan->when, &(Firing){.key = key}, outputs, 1));
}

/* Only for events: a join's pairs are never behind their lane's watermark, and always have a gap. */
static void reject_row(Step *step, uint32_t row, LateReason reason, const char *detail)
{
    const Run *run = &step->run;
    if (run->events)
        step_reject(step, reason, detail, run->events[run->origins[row]], run->rows.times[row]);
}

static void row_is_late(void *step, uint32_t row)
{
    reject_row(step, row, LATE_BEHIND_WATERMARK,
               "Its window had closed. To count such events, raise watermark.delay or allowed_lateness.");
}

static bool has_room(void *context, uint64_t additions)
{
    Step *step = context;
    step->unweighed += additions * step->plan->window_bytes;
    if (step->unweighed < BYTES_PER_WEIGHING || !step->outlet.output->state_ceiling || step->outlet.muted)
        return !step->outlet.muted;
    step->unweighed = 0;
    const Query *query = step->query;
    uint64_t bytes = query_state_bytes(query) + (query->key_lanes ? key_lanes_growth(query->key_lanes) : 0);
    if (bytes <= step->outlet.output->state_ceiling)
        return true;
    step->outcome->outgrown_at = bytes;
    step->outlet.muted = true;
    return false;
}

static void add_to_lane(Step *step, Lane *lane, const uint32_t *rows, size_t count)
{
    WindowSink sink = {
        .fired = fired_alone, .late = row_is_late, .when = condition_holds, .has_room = has_room, .context = step};
    if (!has_room(step, count))
        return;
    if (!lane->windows) {
        lane->windows = windows_new(&step->plan->rules);
        if (lane->watermark != TIME_NONE)
            windows_advance(lane->windows, lane->watermark, &sink);
    }
    step->lane = lane;
    windows_add(lane->windows, &step->run.columns, rows, count, &sink);
}

static bool lacks_gap(const Run *run, uint32_t row)
{
    return run->columns.gaps && run->columns.gaps[row] == 0;
}

/* How many of the rows, from the first on, can enter its lane together. */
static size_t stretch_length(const Run *run, const uint32_t *rows, size_t count)
{
    if (!run->lanes && !run->columns.gaps)
        return count;
    size_t length = 1;
    while (length < count && !lacks_gap(run, rows[length]) &&
           (!run->lanes || run->lanes[rows[length]] == run->lanes[rows[0]]))
        length++;
    return length;
}

static void add_to_windows(Step *step, const uint32_t *rows, size_t count)
{
    Query *query = step->query;
    const Run *run = &step->run;
    for (size_t i = 0, length; i < count; i += length) {
        length = 1;
        if (lacks_gap(run, rows[i])) {
            reject_row(step, rows[i], LATE_INVALID,
                       "window.gap_by is not a positive number of milliseconds for this event. Add window.gap to fall "
                       "back on.");
            continue;
        }
        length = stretch_length(run, rows + i, count - i);
        Lane *lane = run->lanes ? &key_lanes_at(query->key_lanes, run->lanes[rows[i]])->lane : &query->lane;
        add_to_lane(step, lane, rows + i, length);
    }
    if (step->plan->spec.trigger.every)
        step_arm(step, &query->trigger_at, step->plan->spec.trigger.every);
}

/* The query's own is ahead of a join's lane, and of a key's lane that has had no use for the floor yet. */
static Millis watermark_of_lane(const void *context, uint32_t number)
{
    const Query *query = context;
    Millis own = query_lane(query, number)->watermark;
    return MAX(own, query->watermark);
}

size_t pipeline_drop_duplicates(Query *query, Side side, const DedupeRows *events, const uint32_t *rows, size_t count,
                                uint32_t *fresh)
{
    return dedupe_filter(&query->dedupe[side], events, rows, count, (LaneWatermarks){watermark_of_lane, query}, fresh);
}

void pipeline_take(Step *step, size_t from, size_t to)
{
    Run *run = &step->run;
    if (run->kept_by) {
        from = run->kept_by[from];
        to = run->kept_by[to];
    }
    const uint32_t *rows = step->work->every_row + from;
    size_t count = to - from;
    if (count && run->fresh) {
        count = pipeline_drop_duplicates(step->query, SIDE_LEFT, &run->dedupe, rows, count, run->fresh);
        rows = run->fresh;
    }
    if (count && plan_has_window(step->plan))
        add_to_windows(step, rows, count);
    else if (count)
        results_add_mapped(step, rows, count);
}

Millis lane_next_due(const Lane *lane)
{
    return lane->windows ? windows_next_due(lane->windows) : TIME_NEVER;
}

Millis lane_earliest_time(const Lane *lane)
{
    return lane->windows ? windows_earliest_time(lane->windows) : TIME_NEVER;
}

void lane_advance(Step *step, Lane *lane, Millis watermark)
{
    if (watermark <= lane->watermark)
        return;
    lane->watermark = watermark;
    if (!lane->windows)
        return;
    WindowSink sink = {.fired = fired_by_end, .context = step};
    if (step->plan->spec.allowed_lateness)
        sink.closed = window_closed;
    windows_advance(lane->windows, watermark, &sink);
    results_settle(step);
}

void lane_fire_changed(Step *step, Lane *lane)
{
    if (lane->windows)
        windows_fire_changed(lane->windows, &(WindowSink){.fired = fired_together, .context = step});
    results_settle(step);
}

void lane_close_partial(Step *step, Lane *lane)
{
    if (lane->windows)
        windows_close_partial(lane->windows, &(WindowSink){.fired = fired_together, .context = step});
}
