/* The first stage: reads a batch's timestamps, turns away events without a usable one, and moves the watermark.
 *
 * A batch goes through in runs. The later stages evaluate their expressions once for a whole run, and then take its
 * rows in stretches, which end wherever something must happen between two rows: an entry in the late feed, or with
 * watermark.advance "event" a move of the watermark. Usually the run is one stretch. */
#include "engine/query/key_lanes.h"

enum {
    KEYED_STRETCH = 64 /* rows whose lanes are loaded together, and are still in the cache when they enter them */
};

typedef struct {
    Step *step;
    const WatermarkSpec *rules;
    Source *source;   /* nullptr until it has said something usable */
    Millis reference; /* its highest timestamp before this batch */
    bool releases;    /* the batch ends a hold */
    bool per_event;
    Millis cap;   /* a later timestamp moves the watermark only this far */
    Millis limit; /* a later one is from the future */
    const Value *const *columns[SIDE_COUNT];

    size_t count; /* from here on, of the current run */
    const Bytes *events;
    Millis *times;
    Millis *marks; /* the values of watermark.field, or nullptr */
    const Value *time_values;
    JoinRun join_runs[SIDE_COUNT];
    DedupeRows join_dedupe[SIDE_COUNT];
    uint32_t *fresh;
    const Key *keys; /* like `lanes`, only with a lane for each key */
    uint32_t *lanes;
} Intake;

void step_reject(Step *step, LateReason reason, const char *detail, Bytes event, Millis time)
{
    Query *query = step->query;
    bool is_late = reason == LATE_BEHIND_WATERMARK;
    query->counts.late += is_late;
    query->counts.future += reason == LATE_FUTURE;
    query->counts.invalid += reason == LATE_INVALID;
    if (!is_late && !step->outcome->detail[0]) {
        g_free(query->last_fault);
        query->last_fault = g_utf8_make_valid(detail, (gssize)strnlen(detail, sizeof step->outcome->detail - 4));
        g_strlcpy(step->outcome->detail, query->last_fault, sizeof step->outcome->detail);
    }
    Millis watermark = is_late && query->key_lanes ? step->lane->watermark : query->watermark;
    LateEntry entry = {reason, bytes_of(detail), bytes_of(step->input->source), time, watermark, event};
    outlet_add_late(&step->outlet, &entry);
}

static void reject_unusable(const Intake *intake, size_t row)
{
    Step *step = intake->step;
    if (!plan_has_join(step->plan) && !pipeline_keeps(&step->run, row))
        return;
    Millis time = intake->times[row], ignored;
    const char *field = step->plan->spec.time.field;
    Error fault;
    if (time != TIME_NONE) {
        error_set(&fault, ERROR_INVALID,
                  "Its time is %s ahead of the server's clock, which is more than watermark.max_future (%s). Check "
                  "the sender's clock, time.unit and time.zone.",
                  duration_text(time - step->input->at.wall).text, duration_text(intake->rules->max_future).text);
    } else if (intake->time_values[row].type == VALUE_NULL) {
        error_set(&fault, ERROR_INVALID,
                  "The event has no \"%.100s\". Add it, or set time.field to the field that holds its timestamp.",
                  field);
    } else {
        timestamp_read(step->plan->time_format, intake->time_values[row], &ignored, &fault);
        error_prefix(&fault, "Cannot read \"%.100s\": ", field);
    }
    step_reject(step, time == TIME_NONE ? LATE_INVALID : LATE_FUTURE, fault.detail, intake->events[row], time);
}

static void mark_duplicates(const Intake *intake, Side side, size_t from, size_t to)
{
    Step *step = intake->step;
    bool *duplicates = intake->join_runs[side].duplicates;
    if (!duplicates || from == to)
        return;
    size_t fresh = pipeline_drop_duplicates(step->query, side, &intake->join_dedupe[side], step->work->every_row + from,
                                            to - from, intake->fresh);
    memset(duplicates + from, true, to - from);
    for (size_t i = 0; i < fresh; i++)
        duplicates[intake->fresh[i]] = false;
}

static void deliver_to_join(const Intake *intake, size_t from, size_t to)
{
    Step *step = intake->step;
    const JoinRun *runs = intake->join_runs;
    Millis watermark = step->query->watermark;
    for (Side side = 0; side < SIDE_COUNT; side++)
        mark_duplicates(intake, side, from, to);
    while (from < to) {
        size_t end = from;
        while (end < to && intake->times[end] > watermark)
            end++;
        join_add(step->query->join, runs, from, end, watermark, &step->pairs);
        if (end < to && (join_takes(&runs[SIDE_LEFT], end) || join_takes(&runs[SIDE_RIGHT], end)))
            step_reject(step, LATE_BEHIND_WATERMARK,
                        "The watermark had passed its time, so its matches may be gone. To join such events, raise "
                        "watermark.delay.",
                        intake->events[end], intake->times[end]);
        from = end + 1;
    }
}

static void deliver(const Intake *intake, size_t from, size_t to)
{
    if (plan_has_join(intake->step->plan))
        deliver_to_join(intake, from, to);
    else
        pipeline_take(intake->step, from, to);
}

static SourceId source_id(const Input *input)
{
    return (SourceId){input->from_upstream ? SOURCE_UPSTREAM : SOURCE_CLIENT, input->stream, input->source};
}

static Source *hear_source(Intake *intake)
{
    if (!intake->source) {
        Step *step = intake->step;
        intake->source = watermarks_hear(&step->query->sources, source_id(step->input), step->now);
        intake->reference = intake->source->holding || step->input->hold ? TIME_NONE : intake->source->highest;
        watermarks_set_holding(&step->query->sources, intake->source, step->input->hold);
    }
    return intake->source;
}

/* The watermark that one event vouches for. */
static Millis claim_of(const Intake *intake, size_t row)
{
    if (intake->step->input->from_upstream)
        return TIME_NONE;
    if (intake->marks)
        return intake->marks[row] > intake->limit ? TIME_NONE : MIN(intake->marks[row], intake->cap);
    return MIN(intake->times[row], intake->cap) - intake->rules->delay - 1;
}

/* Returns the highest timestamp after the stretch. */
static Millis measure(const Intake *intake, size_t from, size_t to, Millis reference, Millis highest)
{
    Arrivals arrivals = {intake->times + from, to - from, intake->cap, intake->per_event ? TIME_NEVER : reference,
                         intake->rules->delay};
    return disorder_measure(&intake->step->query->disorder, &arrivals, highest);
}

static void propose(Intake *intake, Millis watermark)
{
    Step *step = intake->step;
    watermarks_propose(&step->query->sources, hear_source(intake), watermark);
    if (intake->per_event) {
        watermarks_raise(&step->query->sources, intake->source, watermark);
        step_advance(step, query_allowed_watermark(step->query, step->now));
    }
}

static void take_by_source(Intake *intake, size_t from, size_t to)
{
    Source *source = hear_source(intake);
    source->highest = measure(intake, from, to, intake->reference, source->highest);
    if (!intake->per_event && !intake->marks) {
        deliver(intake, from, to);
        if (!intake->step->input->from_upstream)
            propose(intake, source->highest - intake->rules->delay - 1);
        return;
    }
    for (size_t row = from; row < to; row++) {
        Millis claim = claim_of(intake, row);
        if (claim <= source->pending)
            continue;
        if (intake->per_event) {
            deliver(intake, from, row + 1);
            from = row + 1;
        }
        propose(intake, claim);
    }
    deliver(intake, from, to);
}

static void take_by_key(Intake *intake, size_t from, size_t to)
{
    Step *step = intake->step;
    hear_source(intake);
    key_lanes_touch(step, intake->keys, step->work->every_row + from, to - from, intake->lanes + from);
    size_t delivered = from;
    for (size_t row = from; row < to; row++) {
        KeyLane *lane = key_lanes_at(step->query->key_lanes, intake->lanes[row]);
        lane->highest = measure(intake, row, row + 1, step->input->hold ? TIME_NONE : lane->reference, lane->highest);
        if (step->run.kept_by && pipeline_keeps(&step->run, row))
            step->run.lanes[step->run.kept_by[row]] = lane->number;
        Millis claim = claim_of(intake, row);
        lane->pending = MAX(lane->pending, claim);
        if (intake->per_event && !lane->holder && claim > lane->lane.watermark) {
            deliver(intake, delivered, row + 1);
            delivered = row + 1;
            lane_advance(step, &lane->lane, claim);
        }
    }
    deliver(intake, delivered, to);
}

/* An event that only carries a watermark need not have a timestamp. */
static void take_bare_mark(Intake *intake, size_t row)
{
    if (intake->marks && !intake->lanes && intake->times[row] == TIME_NONE && claim_of(intake, row) != TIME_NONE)
        propose(intake, claim_of(intake, row));
}

static void take_timed_run(Intake *intake)
{
    const Millis *times = intake->times;
    Millis limit = intake->limit, highest = TIME_NONE;
    for (size_t from = 0, to; from < intake->count; from = to + 1) {
        for (to = from; to < intake->count && times[to] != TIME_NONE && times[to] <= limit; to++)
            highest = MAX(highest, times[to]);
        for (size_t first = from; first < to && intake->lanes; first += KEYED_STRETCH)
            take_by_key(intake, first, MIN(to, first + KEYED_STRETCH));
        if (to > from && !intake->lanes)
            take_by_source(intake, from, to);
        if (to < intake->count) {
            reject_unusable(intake, to);
            take_bare_mark(intake, to);
        }
    }
    if (highest != TIME_NONE)
        history_mark_arrival(&intake->step->query->history, intake->step->input->at.wall, highest);
}

static Millis *read_times(const Intake *intake, const Value *values)
{
    Millis *times = arena_array(&intake->step->work->intake, Millis, intake->count);
    timestamps_read(intake->step->plan->time_format, values, intake->count, times);
    return times;
}

static void stamp_run(Intake *intake, Side side, size_t first)
{
    Step *step = intake->step;
    const SidePlan *reads = &step->plan->sides[side];
    if (!plan_has_event_time(step->plan)) {
        intake->times = arena_array(&step->work->intake, Millis, intake->count);
        for (size_t row = 0; row < intake->count; row++)
            intake->times[row] = step->input->at.wall;
        return;
    }
    intake->time_values = intake->columns[side][reads->time_slot] + first;
    intake->times = read_times(intake, intake->time_values);
    if (reads->watermark_slot != NO_SLOT)
        intake->marks = read_times(intake, intake->columns[side][reads->watermark_slot] + first);
}

/* Events that `where` drops still move their key's watermark, so they need keys too. */
static void prepare_lanes(Intake *intake, Rows rows)
{
    Step *step = intake->step;
    Run *run = &step->run;
    rows.not_numbers = nullptr;
    intake->keys = run->kept_by ? columns_keys(step->plan->keys, &rows) : run->columns.keys;
    intake->lanes = run->kept_by ? arena_array(rows.scratch, uint32_t, rows.count) : run->lanes;
}

static void prepare_join(Intake *intake, Side side, const Rows *rows)
{
    const Plan *plan = intake->step->plan;
    intake->join_runs[side] = join_prepare(plan, side, rows, intake->events);
    if (!plan->sides[side].dedupe_key.count)
        return;
    intake->join_runs[side].duplicates = arena_array(rows->scratch, bool, rows->count);
    intake->join_dedupe[side] = pipeline_dedupe_rows(plan, side, rows, nullptr);
    intake->fresh = arena_array(rows->scratch, uint32_t, rows->count);
}

static void prepare_side(Intake *intake, Side side, size_t first)
{
    Step *step = intake->step;
    size_t slots = field_set_count(step->plan->sides[side].fields);
    const Value **columns = arena_array(&step->work->intake, const Value *, slots);
    for (size_t slot = 0; slot < slots; slot++)
        columns[slot] = intake->columns[side][slot] + first;
    Rows rows = {intake->count, columns, intake->times, &step->work->intake, &step->query->not_numbers};
    history_watch_fields(&step->query->history, step->plan, side, &rows, intake->events[0]);
    if (plan_has_join(step->plan)) {
        prepare_join(intake, side, &rows);
        return;
    }
    pipeline_prepare(step, columns, intake->times, intake->count, intake->events);
    if (step->query->key_lanes)
        prepare_lanes(intake, rows);
}

static void take_run(Intake *intake, size_t first)
{
    Step *step = intake->step;
    const Batch *batch = step->input->batch;
    arena_reset(&step->work->intake);
    intake->count = MIN(batch->count - first, (size_t)RUN_ROWS);
    intake->events = batch->events + first;
    stamp_run(intake, intake->columns[SIDE_LEFT] ? SIDE_LEFT : SIDE_RIGHT, first);
    for (Side side = 0; side < SIDE_COUNT; side++)
        if (intake->columns[side])
            prepare_side(intake, side, first);
    if (plan_has_event_time(step->plan)) {
        take_timed_run(intake);
    } else {
        deliver(intake, 0, intake->count);
        history_mark_arrival(&step->query->history, step->input->at.wall, step->input->at.wall);
    }
}

/* The batch's columns, in the order of one side's slots. */
static const Value *const *bind_columns(const Step *step, Side side)
{
    const Batch *batch = step->input->batch;
    const FieldSet *fields = step->plan->sides[side].fields;
    size_t slots = field_set_count(fields);
    const Value **columns = arena_array(&step->work->input, const Value *, slots);
    for (size_t slot = 0; slot < slots; slot++)
        columns[slot] = batch->columns[field_set_find(batch->fields, field_set_name(fields, slot))];
    return columns;
}

/* Under per-event advance the batch that ends a hold is still taken whole, or its first event would release all that
 * was held, and make the rest of it late. */
static void begin_timed_batch(Intake *intake)
{
    const Input *input = intake->step->input;
    const Watermarks *sources = &intake->step->query->sources;
    const Source *known =
        sources->holding.length || sources->idle.length ? watermarks_find(sources, source_id(input)) : nullptr;
    intake->releases = known && known->holding && !input->hold;
    intake->per_event = intake->rules->advance == ADVANCE_PER_EVENT && !input->hold && !intake->releases;
    if (intake->rules->max_future != TIME_NEVER && !input->from_upstream) {
        intake->cap = input->at.wall;
        intake->limit = input->at.wall + intake->rules->max_future;
    }
    if (input->hold || intake->releases || input->from_upstream)
        hear_source(intake);
}

/* A source joins by its first usable time, so one that only held, and is not listed, leaves when it lets go. The
 * last one of a stream stays, for a union or a join must still wait for that stream. */
static bool has_only_held(const Intake *intake)
{
    const Source *source = intake->source;
    if (!intake->releases || source->pending != TIME_NONE || source->highest != TIME_NONE || intake->rules->per_key)
        return false;
    for (size_t i = 0; i < intake->rules->sources.count; i++)
        if (strcmp(intake->rules->sources.items[i], source->id.name) == 0)
            return false;
    return watermarks_stream_has_others(&intake->step->query->sources, source);
}

static void end_timed_batch(Intake *intake)
{
    Step *step = intake->step;
    Watermarks *sources = &step->query->sources;
    if (!intake->source)
        return;
    if (step->input->from_upstream) {
        watermarks_raise(sources, intake->source, step->input->watermark);
    } else if (has_only_held(intake)) {
        watermarks_forget(sources, intake->source);
    } else if (!step->input->hold && intake->rules->advance != ADVANCE_PERIODICALLY) {
        watermarks_raise(sources, intake->source, intake->source->pending);
    } else if (!step->input->hold) {
        watermarks_defer(sources, intake->source);
        step_arm(step, &step->query->period_at, intake->rules->period);
    }
    if (step->query->key_lanes)
        key_lanes_end_batch(step, intake->releases);
}

void intake_batch(Step *step)
{
    const Input *input = step->input;
    Intake intake = {.step = step, .rules = &step->plan->spec.watermark, .cap = TIME_NEVER, .limit = TIME_NEVER};
    size_t count = input->batch ? input->batch->count : 0;
    for (Side side = 0; side < SIDE_COUNT && count; side++)
        if (step->plan->streams[input->stream].feeds[side])
            intake.columns[side] = bind_columns(step, side);
    step->query->counts.events += count;
    if (plan_has_event_time(step->plan))
        begin_timed_batch(&intake);
    for (size_t first = 0; first < count; first += RUN_ROWS)
        take_run(&intake, first);
    end_timed_batch(&intake);
}
