/* The slow work that nobody waits for: writing snapshots, applying retention and giving space back. */
#include "engine/runtime/core.h"

enum {
    INPUT_PER_CATALOG = 32
};

constexpr Millis FULL_DISK_REST = 250;
/* Less input than this replays faster than a snapshot is synced. */
constexpr uint64_t WORTH_SAVING_AT_CLOSE = 64 * KIB;

static bool catalog_is_due(const Runtime *runtime)
{
    const Upkeep *upkeep = &runtime->upkeep;
    return upkeep->catalog_wanted ||
           upkeep->replay_weight > MAX(runtime->options.snapshot_input, INPUT_PER_CATALOG * upkeep->saved.bytes);
}

void upkeep_note_commit(Runtime *runtime)
{
    if (runtime->upkeep.unsaved.length || catalog_is_due(runtime) || journal_needs_maintenance(runtime->journal))
        pthread_cond_signal(&runtime->upkeep.has_work);
}

void upkeep_add_state(Runtime *runtime, Runner *runner, UnsavedState state)
{
    if (runner->unsaved.bytes.length == 0) {
        runner->references++;
        g_queue_push_tail(&runtime->upkeep.unsaved, runner);
    }
    buffer_free(&runner->unsaved.bytes);
    runner->unsaved = state;
    pthread_cond_signal(&runtime->upkeep.has_work);
}

static void note_trouble(Runtime *runtime, const Error *error)
{
    if (error->kind != ERROR_FULL) {
        runtime_fail(runtime, error);
        return;
    }
    clock_now(&runtime->clock);
    runtime->upkeep.resting_until = runtime->clock.steady + FULL_DISK_REST;
}

static void save_state(Runtime *runtime, Runner *runner)
{
    UnsavedState state = runner->unsaved;
    runner->unsaved = (UnsavedState){};
    Error error;
    runtime_unlock(runtime);
    ShortText name = query_snapshot_name(runner->origin.id);
    bool saved = journal_save_snapshot(runtime->journal, name.text, buffer_bytes(&state.bytes), &error);
    if (saved)
        buffer_free(&state.bytes);
    runtime_lock(runtime);
    if (saved) {
        runner->saved = state.next;
        journal_trim(runtime->journal, runner_own_topic(runner), state.next);
        retention_run_soon(runtime);
        budget_resume_what_fits(runtime);
        if (!runner->retired && runner_needs_snapshot(runtime, runner))
            pool_schedule(runtime, runner);
        return;
    }
    note_trouble(runtime, &error);
    runtime->upkeep.space_wanted = true;
    if (runner->unsaved.bytes.length == 0)
        upkeep_add_state(runtime, runner, state);
    else
        buffer_free(&state.bytes);
}

static bool waits_for_outputs(const Runner *runner)
{
    return !runner->retired && runner->outputs_durable < runner->unsaved.outputs_made;
}

bool upkeep_waits_for_outputs(const Runtime *runtime)
{
    for (const GList *link = runtime->upkeep.unsaved.head; link; link = link->next)
        if (waits_for_outputs(link->data))
            return true;
    return false;
}

static bool save_next_state(Runtime *runtime)
{
    for (GList *link = runtime->upkeep.unsaved.head; link; link = link->next) {
        Runner *runner = link->data;
        if (waits_for_outputs(runner))
            continue;
        g_queue_delete_link(&runtime->upkeep.unsaved, link);
        if (!runner->retired)
            save_state(runtime, runner);
        runner_release(runtime, runner);
        return true;
    }
    return false;
}

/* A snapshot that cannot be deleted does no harm, and the next start deletes it. */
static bool bury_next_runner(Runtime *runtime)
{
    Runner *runner = g_queue_pop_head(&runtime->upkeep.ended);
    if (!runner)
        return false;
    journal_drop(runtime->journal, runner_own_topic(runner));
    runtime_unlock(runtime);
    journal_delete_snapshot(runtime->journal, query_snapshot_name(runner->origin.id).text, &(Error){});
    runner_free(runner);
    runtime_lock(runtime);
    return true;
}

static bool save_catalog_if_due(Runtime *runtime)
{
    Upkeep *upkeep = &runtime->upkeep;
    if (!catalog_is_due(runtime))
        return false;
    Error error;
    upkeep->replay_weight = 0;
    upkeep->catalog_wanted = !catalog_save(runtime, &upkeep->saved, &error);
    if (upkeep->catalog_wanted) {
        note_trouble(runtime, &error);
        upkeep->space_wanted = true;
    } else {
        journal_trim(runtime->journal, CATALOG_TOPIC, upkeep->saved.end);
        retention_run_soon(runtime);
    }
    return true;
}

static bool maintain_journal_if_due(Runtime *runtime)
{
    bool eagerly = runtime->upkeep.space_wanted;
    if (!eagerly && !journal_needs_maintenance(runtime->journal))
        return false;
    runtime->upkeep.space_wanted = false;
    Error error;
    runtime_unlock(runtime);
    bool maintained = journal_maintain(runtime->journal, eagerly, &error);
    runtime_lock(runtime);
    if (!maintained)
        note_trouble(runtime, &error);
    return true;
}

/* A definition that is being committed has noted where its streams start, and they must stay so. */
static bool run_retention_if_due(Runtime *runtime)
{
    if (runtime->clock.steady < runtime->upkeep.retention_at || runtime->committer.changing_catalog)
        return false;
    retention_run(runtime);
    return true;
}

bool upkeep_work(Runtime *runtime)
{
    static bool (*const chores[])(Runtime *) = {bury_next_runner, save_next_state, save_catalog_if_due,
                                                run_retention_if_due, maintain_journal_if_due};
    clock_now(&runtime->clock);
    if (runtime->clock.steady < runtime->upkeep.resting_until)
        return false;
    bool worked = false;
    for (size_t i = 0; i < G_N_ELEMENTS(chores) && !runtime_has_failed(runtime); i++)
        worked |= chores[i](runtime);
    return worked;
}

Millis upkeep_patience(Runtime *runtime)
{
    Millis now = runtime->clock.steady;
    if (now < runtime->upkeep.resting_until)
        return runtime->upkeep.resting_until - now;
    if (runtime_has_failed(runtime) || runtime->committer.changing_catalog)
        return TIME_NEVER;
    return runtime->upkeep.retention_at - now;
}

void upkeep_finish(Runtime *runtime)
{
    GHashTableIter runners;
    g_hash_table_iter_init(&runners, runtime->catalog.runners);
    for (void *item; !runtime_has_failed(runtime) && g_hash_table_iter_next(&runners, nullptr, &item);) {
        Runner *runner = item;
        if (runner->query && runner->replay_weight >= WORTH_SAVING_AT_CLOSE)
            runner_take_snapshot(runtime, runner);
        save_next_state(runtime);
    }
    runtime->upkeep.catalog_wanted |= runtime->upkeep.replay_weight >= WORTH_SAVING_AT_CLOSE;
    while (upkeep_work(runtime))
        continue;
    runtime->upkeep.space_wanted = true;
    upkeep_work(runtime);
}
