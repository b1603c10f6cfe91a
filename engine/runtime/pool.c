/* Gives each query that has work a bounded turn on one thread. */
#include "engine/runtime/core.h"

enum {
    TURN_MAX_TASKS = 64
};

constexpr uint64_t TURN_LIVE_WEIGHT = MIB;
constexpr uint64_t TURN_REPLAY_WEIGHT = 16 * MIB;

void pool_schedule(Runtime *runtime, Runner *runner)
{
    if (runner->scheduled)
        return;
    runner->scheduled = true;
    runner->references++;
    g_queue_push_tail(&runtime->pool.ready, runner);
    pthread_cond_signal(&runtime->pool.has_work);
}

static Position reading_start(const Runner *runner, size_t topic_index)
{
    bool is_a_stream = topic_index < runner->origin.stream_count;
    return MAX(runner->next, is_a_stream ? runner->origin.from[topic_index] : 0);
}

static bool has_read_everything(const Runtime *runtime, const Runner *runner, size_t topic_count)
{
    for (size_t i = 0; i < topic_count; i++) {
        Position last = journal_topic(runtime->journal, runner->topics[i]).last;
        if (last && last >= reading_start(runner, i))
            return false;
    }
    return true;
}

/* While none of its outputs is on the way. */
static void note_recorded_outputs(const Runtime *runtime, Runner *runner)
{
    for (size_t feed = 0; feed < FEED_COUNT; feed++)
        runner->recorded.feeds[feed] =
            journal_topic(runtime->journal, feed_topic(runner->origin.feed_id, (FeedKind)feed)).next_ordinal;
    runner->recorded.into = runner->into_next;
    runner->recorded_cause = runner->last_cause;
    runner->passed_watermark = runner->into_watermark;
}

void pool_start(Runtime *runtime, Runner *runner, bool is_new)
{
    if (is_new) {
        note_recorded_outputs(runtime, runner);
        runner->query = runner_new_query(runner);
    }
    /* A new query's own topic holds its first tick, which is yet to be handed out. */
    if (is_new && has_read_everything(runtime, runner, runner->origin.stream_count))
        runner->state = QUERY_RUNNING;
    else
        pool_schedule(runtime, runner);
}

static void drop_tasks(Runtime *runtime, Runner *runner)
{
    tasks_drop_unprocessed(runtime, runner);
    tasks_settle(runtime, runner);
}

void pool_retire(Runtime *runtime, Runner *runner)
{
    Error error;
    error_set(&error, ERROR_CONFLICT, "The query \"%s\" was deleted or replaced meanwhile.", runner_spec(runner)->name);
    runner->retired = true;
    timers_arm(runtime, runner, runner->deadline);
    tasks_answer_early(runtime, runner, QUERY_CATCHING_UP, &error);
    if (!runner->scheduled)
        drop_tasks(runtime, runner);
    budget_forget(runtime, runner);
    runner_release(runtime, runner);
}

/* What the rest of the runtime needs to know of a query without asking it. */
typedef struct {
    uint64_t state_bytes;
    Stamp deadline;
} Vitals;

static Vitals vacate_with_vitals(Runner *runner)
{
    Vitals vitals = {MAX(query_state_bytes(runner->query), runner->outgrown_at), query_next_deadline(runner->query)};
    runner_vacate(runner);
    return vitals;
}

static void note_vitals(Runtime *runtime, Runner *runner, Vitals vitals)
{
    if (runner->retired)
        return;
    runner->deadline = vitals.deadline;
    budget_update(runtime, runner, vitals.state_bytes);
}

static void note_processed(Runner *runner, const Record *record)
{
    runner->next = record->position + 1;
    runner->replay_weight += replay_weight(record);
}

static bool run_tasks(Runtime *runtime, Runner *runner, Error *error)
{
    Task *tasks[TURN_MAX_TASKS];
    size_t count = 0;
    uint64_t weight = 0;
    for (Task *task = runner->unprocessed; task && count < TURN_MAX_TASKS && weight < TURN_LIVE_WEIGHT;
         task = task->next) {
        tasks[count++] = task;
        weight += replay_weight(&task->input->record);
    }
    runtime_unlock(runtime);
    runner_occupy(runner);
    bool fed = true;
    for (size_t i = 0; i < count && fed && !runner->outgrown_at; i++) {
        const Submission *input = tasks[i]->input;
        fed = runner_feed(runtime, runner, &input->record, input->batch, &tasks[i]->receipt->outcome, error);
        tasks[i]->outputs_made = runner->outputs_made;
    }
    Vitals vitals = vacate_with_vitals(runner);
    runtime_lock(runtime);
    if (!fed)
        return false;
    for (size_t i = 0; i < count && !runner->outgrown_at; i++) {
        note_processed(runner, &tasks[i]->input->record);
        runner->unprocessed = tasks[i]->next;
    }
    note_vitals(runtime, runner, vitals);
    tasks_settle(runtime, runner);
    return true;
}

static bool may_replay(const Runtime *runtime, const Runner *runner)
{
    return !runner->retired && !runner->over_budget && !runtime_has_failed(runtime) && runtime->phase != PHASE_CLOSING;
}

static bool replay_record(Runtime *runtime, Runner *runner, const Record *record, Error *error)
{
    /* The journal shows a record a moment before the catalog has handed it out. */
    while (record->position >= runtime->catalog.applied_end)
        runtime_wait(runtime, &runtime->progress, TIME_NEVER);
    runtime_unlock(runtime);
    Outcome outcome;
    runner_occupy(runner);
    bool fed = runner_feed(runtime, runner, record, nullptr, &outcome, error);
    Vitals vitals = vacate_with_vitals(runner);
    runtime_lock(runtime);
    if (!fed)
        return false;
    note_vitals(runtime, runner, vitals);
    if (runner->outgrown_at)
        return true;
    Task *signal = runner->unprocessed;
    if (signal && signal->input->record.position == record->position) {
        signal->receipt->outcome = outcome;
        signal->outputs_made = runner->outputs_made;
        runner->unprocessed = signal->next;
    }
    note_processed(runner, record);
    tasks_settle(runtime, runner);
    return true;
}

/* Lets go of the lock while it reads. */
static const Record *next_input(Runtime *runtime, const Runner *runner, JournalCursor *cursor, Error *error)
{
    runtime_unlock(runtime);
    const Record *record;
    do
        record = journal_cursor_next(cursor, error);
    while (record && record->position < reading_start(runner, runner_stream_index(runner, record->topic)));
    runtime_lock(runtime);
    return record;
}

static bool catch_up(Runtime *runtime, Runner *runner, Error *error)
{
    tasks_drop_unprocessed(runtime, runner);
    size_t topic_count = runner->origin.stream_count + 1;
    JournalCursor *cursor = journal_cursor_open(runtime->journal, runner->topics, topic_count, runner->next);
    error->kind = ERROR_NONE;
    for (uint64_t weight = 0; weight < TURN_REPLAY_WEIGHT && may_replay(runtime, runner);) {
        if (has_read_everything(runtime, runner, topic_count)) {
            runner->state = QUERY_RUNNING;
            runner->caught_up = runner->next;
            break;
        }
        const Record *record = next_input(runtime, runner, cursor, error);
        if (!record && error->kind == ERROR_NONE && !runner->retired)
            error_set(error, ERROR_IO, "The journal has lost input that the query \"%s\" needs.",
                      runner_spec(runner)->name);
        if (!record || !replay_record(runtime, runner, record, error))
            break;
        weight += replay_weight(record);
    }
    journal_cursor_close(cursor);
    return error->kind == ERROR_NONE;
}

static bool load(Runtime *runtime, Runner *runner, Error *error)
{
    note_recorded_outputs(runtime, runner);
    if (!runner_load(runtime, runner, error))
        return false;
    runtime_unlock(runtime);
    runner_occupy(runner);
    Vitals vitals = vacate_with_vitals(runner);
    runtime_lock(runtime);
    note_vitals(runtime, runner, vitals);
    return true;
}

static void pause_runner(Runtime *runtime, Runner *runner)
{
    Error reason;
    budget_explain_pause(runtime, runner, &reason);
    runner->state = QUERY_PAUSED;
    tasks_answer_early(runtime, runner, QUERY_PAUSED, &reason);
    tasks_drop_unprocessed(runtime, runner);
    if (runner->query) {
        runner_take_snapshot(runtime, runner);
        runner_unload(runtime, runner);
    }
}

static bool has_work(const Runtime *runtime, const Runner *runner)
{
    if (runner->retired || runner->state == QUERY_PAUSED || runtime_has_failed(runtime))
        return false;
    if (runner->over_budget || (runner->query && runner_needs_snapshot(runtime, runner)))
        return true;
    return runner->state == QUERY_RUNNING ? runner->unprocessed != nullptr : may_replay(runtime, runner);
}

static bool take_turn(Runtime *runtime, Runner *runner, Error *error)
{
    runner->state_ceiling = budget_ceiling(runtime);
    if (runner->over_budget)
        pause_runner(runtime, runner);
    else if (!runner->query)
        return load(runtime, runner, error);
    else if (runner_needs_snapshot(runtime, runner))
        runner_take_snapshot(runtime, runner);
    else
        return runner->state == QUERY_RUNNING ? run_tasks(runtime, runner, error) : catch_up(runtime, runner, error);
    return true;
}

bool pool_work(Runtime *runtime)
{
    Runner *runner = g_queue_pop_head(&runtime->pool.ready);
    if (!runner)
        return false;
    Error error;
    if (has_work(runtime, runner) && !take_turn(runtime, runner, &error) && !runner->retired)
        runtime_fail(runtime, &error);
    runner->scheduled = false;
    if (runner->retired) {
        drop_tasks(runtime, runner);
    } else if (has_work(runtime, runner)) {
        /* No other thread is woken, since this one looks at the queue next. */
        runner->scheduled = true;
        runner->references++;
        g_queue_push_tail(&runtime->pool.ready, runner);
    } else if (runner->state == QUERY_RUNNING) {
        timers_arm(runtime, runner, runner->deadline);
    } else {
        budget_resume_what_fits(runtime);
    }
    runner_release(runtime, runner);
    pthread_cond_broadcast(&runtime->progress);
    return true;
}
