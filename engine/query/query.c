/* Applies inputs to a query, and runs its timers.
 *
 * Extra ticks change nothing, because all that time can cause happens at a deadline: a watermark that follows a clock
 * stops at each value that makes something due, and between those it moves to no effect. */
#include "engine/query/key_lanes.h"

static void pairs_ready(void *context, const Value *const *columns, const Millis *times, size_t count)
{
    Step *step = context;
    step->query->counts.pairs += count;
    pipeline_prepare(step, columns, times, count, nullptr);
    pipeline_take(step, 0, count);
}

void step_advance(Step *step, Millis watermark)
{
    Query *query = step->query;
    if (watermark <= query->watermark)
        return;
    query->watermark = watermark;
    if (query->key_lanes) {
        key_lanes_raise_floor(step, watermark);
        return;
    }
    if (query->join) {
        join_advance(query->join, watermark, &step->pairs);
        watermark = join_output_watermark(step->plan, watermark);
    }
    lane_advance(step, &query->lane, watermark);
    if (query->ranking)
        ranking_close(query->ranking, watermark);
    for (Dedupe *dedupe = query->dedupe; dedupe < query->dedupe + SIDE_COUNT; dedupe++)
        if (dedupe_expired_at(dedupe) <= watermark)
            dedupe_clear(dedupe);
}

void step_arm(Step *step, Millis *timer, Millis period)
{
    Millis offset = step->query->wall_offset;
    if (*timer == TIME_NEVER)
        *timer = (floor_divide(step->now + offset, period) + 1) * period - offset;
}

Millis query_allowed_watermark(const Query *query, Millis now)
{
    return plan_has_event_time(query->plan) ? watermarks_allowed(&query->sources, now) : now - 1;
}

Millis query_next_due(const Query *query)
{
    if (query->key_lanes)
        return TIME_NEVER;
    Millis due = lane_next_due(&query->lane);
    for (Side side = 0; side < SIDE_COUNT; side++)
        due = MIN(due, dedupe_expired_at(&query->dedupe[side]));
    if (query->join) {
        Millis own = join_next_due(query->join), behind = join_input_watermark(query->plan, due);
        due = MIN(own, behind);
    }
    return MAX(due, time_plus(query->watermark, 1));
}

/* When the watermark, following the clock, next brings something due. */
static Millis next_due_by_clock(const Query *query)
{
    if (query->key_lanes)
        return heap_first_due(&query->key_lanes->quiet);
    if (!plan_has_event_time(query->plan))
        return time_plus(query_next_due(query), 1);
    Quiet quiet = watermarks_quiet(&query->sources);
    return quiet.from == TIME_NEVER ? TIME_NEVER : quiet_reaches(quiet, query_next_due(query));
}

static Millis next_timer(const Query *query, bool with_idleness)
{
    Millis due = next_due_by_clock(query);
    Millis idle = with_idleness ? watermarks_next_idle(&query->sources) : TIME_NEVER;
    return MIN(MIN(due, idle), MIN(query->period_at, query->trigger_at));
}

static void fire_changed(Step *step)
{
    Query *query = step->query;
    query->trigger_at = TIME_NEVER;
    if (query->key_lanes)
        key_lanes_fire_changed(step);
    else
        lane_fire_changed(step, &query->lane);
}

static void run_timers_at(Step *step, Millis deadline)
{
    Query *query = step->query;
    step->now = deadline;
    if (query->period_at <= deadline) {
        query->period_at = TIME_NEVER;
        watermarks_end_period(&query->sources);
        if (query->key_lanes)
            key_lanes_end_period(step);
    }
    watermarks_leave_out_idle(&query->sources, deadline);
    step_advance(step, query_allowed_watermark(query, deadline));
    if (query->key_lanes)
        key_lanes_run_quiet(step);
    if (query->trigger_at <= deadline)
        fire_changed(step);
}

static void run_timers(Step *step, Millis now)
{
    for (Millis deadline; (deadline = next_timer(step->query, true)) <= now;)
        run_timers_at(step, deadline);
    step->now = now;
    step_advance(step, query_allowed_watermark(step->query, now));
}

static Millis closing_watermark(const Lane *lane, Millis cap)
{
    Millis closing = lane->windows ? windows_closing_watermark(lane->windows) : TIME_NONE;
    return MIN(closing, cap);
}

/* Raises the watermark just far enough to close everything, but not above `cap`. A join's unmatched events come out
 * first, and may open windows. */
static void flush(Step *step, Millis cap)
{
    Query *query = step->query;
    if (query->key_lanes) {
        for (uint32_t number = 0; number < query_lane_count(query); number++) {
            KeyLane *lane = key_lanes_at(query->key_lanes, number);
            key_lane_advance(step, lane, closing_watermark(&lane->lane, cap));
        }
    } else if (query->join) {
        Millis unmatched = join_last_unmatched(query->join);
        step_advance(step, MIN(unmatched, cap));
        Millis closing = join_input_watermark(step->plan, closing_watermark(&query->lane, cap));
        step_advance(step, MIN(closing, cap));
    } else {
        step_advance(step, closing_watermark(&query->lane, cap));
    }
    lane_close_partial(step, &query->lane);
    fire_changed(step);
}

/* Listed sources are waited for from the start, and so is each stream of a union or a join. */
static void start(Query *query, Millis now)
{
    const Plan *plan = query->plan;
    TextList listed = plan->spec.watermark.sources;
    query->started = true;
    if (!plan_has_event_time(plan))
        return;
    for (size_t stream = 0; stream < plan->stream_names.count; stream++) {
        for (size_t i = 0; i < listed.count; i++)
            watermarks_hear(&query->sources, (SourceId){SOURCE_CLIENT, stream, listed.items[i]}, now);
        if (!listed.count && plan->stream_names.count > 1)
            watermarks_hear(&query->sources, (SourceId){SOURCE_AWAITED, stream, ""}, now);
    }
}

/* A listed source that turns out to be a query is not to be waited for twice. */
static void admit_upstream(Step *step)
{
    const Input *input = step->input;
    Watermarks *sources = &step->query->sources;
    Source *listed = watermarks_find(sources, (SourceId){SOURCE_CLIENT, input->stream, input->source});
    if (listed && listed->pending == TIME_NONE && listed->highest == TIME_NONE)
        watermarks_forget(sources, listed);
    watermarks_hear(sources, (SourceId){SOURCE_UPSTREAM, input->stream, input->source}, step->now);
}

static void apply_to_sources(Step *step)
{
    const Input *input = step->input;
    Watermarks *sources = &step->query->sources;
    SourceId id = {SOURCE_UPSTREAM, input->stream, input->source};
    if (input->kind == INPUT_WATERMARK) {
        id.kind = SOURCE_CLIENT;
        watermarks_raise(sources, watermarks_hear(sources, id, step->now), input->watermark);
    } else if (input->kind == INPUT_UPSTREAM_LEAVES) {
        watermarks_forget(sources, watermarks_find(sources, id));
    } else if ((input->kind == INPUT_UPSTREAM_JOINS || input->from_upstream) && !watermarks_find(sources, id)) {
        admit_upstream(step);
    }
}

static void apply_input(Step *step)
{
    const Input *input = step->input;
    step->query->wall_offset = input->at.wall - step->now;
    if (plan_has_event_time(step->plan))
        apply_to_sources(step);
    if (input->kind == INPUT_BATCH)
        intake_batch(step);
    else if (input->kind == INPUT_FLUSH)
        flush(step, input->at.wall - step->plan->spec.watermark.delay - 1);
    else if (input->kind == INPUT_END)
        flush(step, TIME_NEVER);
    else if (input->kind == INPUT_FIRE)
        fire_changed(step);
    step_advance(step, query_allowed_watermark(step->query, step->now));
}

/* No window that is still open, and no row still to come out of a join, has a time at or before it. */
static Millis watermark_to_pass_on(Query *query)
{
    Millis watermark = time_plus(query->lane.watermark, -query->plan->spec.allowed_lateness);
    if (!plan_passes_watermark(query->plan) || watermark <= query->into_watermark)
        return TIME_NONE;
    return query->into_watermark = watermark;
}

void query_apply(Query *query, const Input *input, const QueryOutput *output, Outcome *outcome)
{
    Workspace *work = workspace_borrow();
    Millis now = query_clock(query, input->at);
    Step step = {.query = query, .plan = query->plan, .input = input, .outcome = outcome, .work = work};
    step.outlet = (Outlet){output, &query->layout, &query->next, &work->outlet, .muted = false};
    step.pairs = (Pairs){.ready = pairs_ready, .context = &step, .memory = &work->input};
    Counts before = query->counts;
    OutputNumbers numbers_before = query->next;
    outcome->detail[0] = '\0';
    outcome->outgrown_at = 0;

    if (!query->started)
        start(query, now);
    run_timers(&step, now);
    if (input->kind != INPUT_TICK)
        apply_input(&step);
    outlet_finish(&step.outlet, watermark_to_pass_on(query));

    query->last_input_at = now;
    if (query->next.into != numbers_before.into)
        query->into_active_at = now;
    outcome->results = query->next.feeds[FEED_RESULTS] - numbers_before.feeds[FEED_RESULTS];
    outcome->late = query->counts.late - before.late;
    outcome->future = query->counts.future - before.future;
    outcome->invalid = query->counts.invalid - before.invalid;
    outcome->watermark = query_shown_watermark(query);
    workspace_return(work);
}

/* A watermark that follows the clock must reach the queries downstream even when nothing is due here: often while a
 * window there is likely to hold the last event passed on, and rarely after that. Each period divides a minute. */
static Millis next_heartbeat(const Query *query)
{
    if (!plan_passes_watermark(query->plan))
        return TIME_NEVER;
    Millis silence = query->last_input_at - query->into_active_at;
    Millis period = silence < 10 * MINUTE ? SECOND : silence < 2 * HOUR ? 5 * SECOND : MINUTE;
    Millis beat = (floor_divide(query->last_input_at, period) + 1) * period;
    Millis moves_from = plan_has_event_time(query->plan) ? watermarks_quiet(&query->sources).from : beat;
    return MAX(beat, moves_from);
}

/* Leaving out an idle source can wait for the next input unless another source is ahead. */
Stamp query_next_deadline(const Query *query)
{
    Millis timer = next_timer(query, query->sources.highest > query->watermark), beat = next_heartbeat(query);
    Millis deadline = MIN(timer, beat);
    return plan_has_event_time(query->plan) ? (Stamp){TIME_NEVER, deadline} : (Stamp){deadline, TIME_NEVER};
}
