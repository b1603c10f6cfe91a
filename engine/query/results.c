/* The last stages: from firings, or mapped rows, to the entries of the results feed and the events of `into`. */
#include "engine/base/json_write.h"
#include "engine/base/order.h"
#include "engine/query/state.h"

/* What a firing comes to. */
typedef struct {
    const Value *values; /* nullptr if it does not pass */
    Passing passing;
    Millis into_time;
} Verdict;

/* Takes the standing results that the firing supersedes, and lists them in the result, oldest first. */
static void take_superseded(Step *step, const Firing *firing, Result *result)
{
    Buffer *seqs = &step->work->replaces;
    seqs->length = 0;
    for (size_t i = 0; i < firing->supersedes_count; i++) {
        uint64_t seq = standing_take(&step->query->standing, firing->key, firing->supersedes[i], nullptr);
        if (seq)
            put_fixed64(seqs, seq);
    }
    result->replaces = (const uint64_t *)seqs->data;
    result->replaces_count = seqs->length / sizeof(uint64_t);
    if (result->replaces_count > 1)
        qsort(seqs->data, result->replaces_count, sizeof(uint64_t), compare_unsigned);
}

/* Only a window that a former generation has answered for can end behind the watermark that was passed on. */
static bool goes_into(const Step *step, const Firing *firing)
{
    Millis end = firing->window.end;
    return step->plan->spec.into && (end == TIME_NONE || end - 1 > step->query->into_watermark);
}

static void publish(Step *step, const Firing *firing, Verdict verdict)
{
    Result result = {.key = key_bytes(firing->key),
                     .window = firing->window,
                     .values = verdict.values,
                     .timing = firing->timing,
                     .final = firing->final,
                     .passing = verdict.passing};
    if (!standing_is_empty(&step->query->standing))
        take_superseded(step, firing, &result);
    if (!result.values && !result.replaces_count)
        return;
    uint64_t seq = outlet_add_result(&step->outlet, &result);
    if (!result.values)
        return;

    Buffer *event = &step->work->into_event;
    event->length = 0;
    if (goes_into(step, firing))
        into_event_write(event, step->plan, &result, verdict.into_time);
    if (!firing->final)
        standing_put(&step->query->standing, firing->key, firing->window, seq, buffer_bytes(event));
    else if (event->length)
        outlet_add_into(&step->outlet, buffer_bytes(event));
}

void results_window_closed(Step *step, const Key *key, Interval window)
{
    results_settle(step);
    if (!standing_is_empty(&step->query->standing))
        standing_take(&step->query->standing, key, window, &step->outlet);
}

/* An alert is not ended by an older window than the one it rests on, which says nothing of how the key stands now; nor
 * by an early look at a newer one, which has yet to fill. */
static Passing judge_change(KeyTable *passing, const Firing *firing, bool passes)
{
    uint32_t entry = key_table_find(passing, firing->key);
    if (entry == KEY_ABSENT) {
        if (!passes)
            return PASSING_UNSTATED;
        entry = key_table_insert(passing, firing->key);
        *(Millis *)key_table_payload(passing, entry) = firing->window.end;
        return PASSING_STARTED;
    }
    Millis *latest_end = key_table_payload(passing, entry);
    bool unfinished = firing->timing == TIMING_EARLY && !firing->final;
    if (firing->window.end < *latest_end || (unfinished && firing->window.end > *latest_end))
        return PASSING_UNSTATED;
    *latest_end = firing->window.end;
    if (passes)
        return PASSING_UNSTATED;
    key_table_remove(passing, entry);
    return PASSING_STOPPED;
}

/* A firing that changes nothing gives no result, so the window's last one goes on standing for it. */
static void publish_change(Step *step, const Firing *firing, const Value *values, bool passes)
{
    Passing change = judge_change(&step->query->passing, firing, passes);
    if (change != PASSING_UNSTATED) {
        publish(step, firing, (Verdict){.values = values, .passing = change});
        return;
    }
    Result last = {};
    if (!standing_is_empty(&step->query->standing))
        take_superseded(step, firing, &last);
    if (last.replaces_count && !firing->final)
        standing_put(&step->query->standing, firing->key, firing->window, last.replaces[last.replaces_count - 1],
                     (Bytes){});
}

static Millis last_instant(Interval window)
{
    return time_plus(window.end, -1);
}

static void rank_changed(void *step, const Firing *firing, const Value *values)
{
    publish(step, firing, (Verdict){.values = values, .into_time = last_instant(firing->window)});
}

void results_settle(Step *step)
{
    if (step->query->ranking)
        ranking_settle(step->query->ranking, &(RankingSink){rank_changed, step, &step->work->results});
}

static void rank(Step *step, const Firing *firing, const Value *values, FiringOrder order)
{
    if (order == FIRED_BY_END && ranking_is_on_another_window(step->query->ranking, firing->window))
        results_settle(step);
    ranking_offer(step->query->ranking, firing, values);
    if (order == FIRED_ALONE)
        results_settle(step);
}

const Value *results_test(Step *step, const Expr *condition, const Firing *firings, const Value *const *outputs,
                          size_t count)
{
    Arena *scratch = &step->work->results;
    size_t output_count = step->plan->output_count, key_count = step->plan->layout.key_count;
    const Value **columns = arena_array(scratch, const Value *, output_count + key_count);
    Value *parts = arena_array(scratch, Value, key_count * count);
    for (size_t column = 0; column < output_count + key_count; column++)
        columns[column] = column < output_count ? outputs[column] : parts + (column - output_count) * count;
    for (size_t i = 0; i < count; i++) {
        Reader key = reader_of(key_bytes(firings[i].key));
        for (size_t part = 0; part < key_count; part++)
            parts[part * count + i] = get_value(&key);
    }
    return expr_evaluate(condition, &(Rows){count, columns, nullptr, scratch, &step->query->not_numbers});
}

/* `into_times` is nullptr for the firings of windows. */
static void add_results(Step *step, const Firing *firings, const Value *const *outputs, size_t count, FiringOrder order,
                        const Millis *into_times)
{
    const Plan *plan = step->plan;
    const Value *verdicts = plan->having ? results_test(step, plan->having, firings, outputs, count) : nullptr;
    size_t value_count = plan->layout.whole_event ? 1 : plan->output_count;
    Value *values = arena_array(&step->work->results, Value, value_count);
    for (size_t i = 0; i < count; i++) {
        const Firing *firing = &firings[i];
        for (size_t column = 0; column < value_count; column++)
            values[column] = outputs[column][i];
        bool passes = !verdicts || value_is_true(verdicts[i]);
        step->query->counts.withheld += !passes;
        if (plan->spec.emit == EMIT_CHANGES)
            publish_change(step, firing, values, passes);
        else if (plan->spec.top.n)
            rank(step, firing, passes ? values : nullptr, order);
        else
            publish(step, firing,
                    (Verdict){.values = passes ? values : nullptr,
                              .into_time = into_times ? into_times[i] : last_instant(firing->window)});
    }
}

void results_add(Step *step, const Firing *firings, const Value *const *outputs, size_t count, FiringOrder order)
{
    add_results(step, firings, outputs, count, order, nullptr);
}

static Value whole_event(Step *step, uint32_t row)
{
    const Run *run = &step->run;
    Buffer *text = &step->work->text;
    text->length = 0;
    if (run->events) {
        event_write_minified(text, run->events[run->origins[row]]);
    } else {
        buffer_append_byte(text, '{');
        json_write_member(text, bytes_of("left"), run->rows.columns[SIDE_LEFT][row]);
        json_write_member(text, bytes_of("right"), run->rows.columns[SIDE_RIGHT][row]);
        buffer_append_byte(text, '}');
    }
    return value_of_bytes(VALUE_JSON, (Bytes){arena_copy(&step->work->results, buffer_bytes(text)), text->length});
}

static const Value *const *mapped_outputs(Step *step, const uint32_t *rows, size_t count)
{
    Arena *scratch = &step->work->results;
    bool whole = step->plan->layout.whole_event;
    size_t column_count = whole ? 1 : step->plan->output_count;
    const Value **outputs = arena_array(scratch, const Value *, column_count);
    for (size_t column = 0; column < column_count; column++) {
        Value *values = arena_array(scratch, Value, count);
        for (size_t i = 0; i < count; i++)
            values[i] = whole ? whole_event(step, rows[i]) : step->run.maps[column][rows[i]];
        outputs[column] = values;
    }
    return outputs;
}

static bool has_own_ts(const Step *step, uint32_t row)
{
    const Plan *plan = step->plan;
    return plan->names_ts ||
           (plan->own_ts_slot != NO_SLOT && step->run.rows.columns[plan->own_ts_slot][row].type != VALUE_NULL);
}

void results_add_mapped(Step *step, const uint32_t *rows, size_t count)
{
    const Run *run = &step->run;
    arena_reset(&step->work->results);
    Firing *firings = arena_array(&step->work->results, Firing, count);
    Millis *into_times = arena_array(&step->work->results, Millis, count);
    for (size_t i = 0; i < count; i++) {
        firings[i] = (Firing){.key = &run->columns.keys[rows[i]],
                              .window = {TIME_NONE, TIME_NONE},
                              .timing = TIMING_ON_TIME,
                              .final = true};
        into_times[i] = has_own_ts(step, rows[i]) ? TIME_NONE : run->rows.times[rows[i]];
    }
    add_results(step, firings, mapped_outputs(step, rows, count), count, FIRED_ALONE, into_times);
}
