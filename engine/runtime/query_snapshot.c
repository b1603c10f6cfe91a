/* A query's state as of one position, so that a restart replays only the input after it. */
#include "engine/runtime/core.h"

enum {
    /* Saving state costs about as much as processing as many bytes of input, so this bounds snapshots' share. */
    INPUT_PER_STATE = 8,
    /* With many queries each snapshots sooner, since a restart replays them all; but not sooner than this. */
    MOST_SHARES = 64
};

/* Above this a snapshot takes long enough that the query lets its senders go first. */
constexpr uint64_t LONG_SNAPSHOT_BYTES = 256 * MIB;

ShortText query_snapshot_name(uint64_t id)
{
    ShortText name;
    g_snprintf(name.text, sizeof name.text, "query-%" G_GUINT64_FORMAT, id);
    return name;
}

/* Moves `next` to where the query stands. */
static Query *read_query(Runtime *runtime, const Runner *runner, Position *next, Error *error)
{
    ShortText name = query_snapshot_name(runner->origin.id);
    Buffer content = {};
    if (!journal_load_snapshot(runtime->journal, name.text, &content, error))
        return error->kind == ERROR_NOT_FOUND ? runner_new_query(runner) : nullptr;
    Reader reader = reader_of(buffer_bytes(&content));
    bool known = get_unsigned(&reader) == FORMAT_VERSION;
    *next = get_unsigned(&reader);
    Query *query = known ? query_load(runner->plan, get_raw(&reader, reader_left(&reader))) : nullptr;
    buffer_free(&content);
    if (!query)
        snapshot_refuse(name.text, error);
    return query;
}

bool runner_load(Runtime *runtime, Runner *runner, Error *error)
{
    Position start = origin_start(&runner->origin), next = start, needed = runner->saved;
    runtime_unlock(runtime);
    Query *query = read_query(runtime, runner, &next, error);
    if (query && next < needed) {
        g_clear_pointer(&query, query_free);
        snapshot_refuse(query_snapshot_name(runner->origin.id).text, error);
    }
    runner_occupy(runner);
    runner->query = query;
    runner->started = next > start;
    runner_vacate(runner);
    runtime_lock(runtime);
    if (query)
        runner->saved = runner->snapshot_taken = runner->settled = runner->next = next;
    return query != nullptr;
}

bool runner_needs_snapshot(const Runtime *runtime, const Runner *runner)
{
    if (runner->snapshot_taken > runner->saved || runner->next <= runner->saved)
        return false;
    uint64_t shares = CLAMP(g_hash_table_size(runtime->catalog.runners), 1, MOST_SHARES);
    return runner->snapshot_wanted ||
           runner->replay_weight > MAX(runtime->options.snapshot_input / shares, INPUT_PER_STATE * runner->state_bytes);
}

void runner_take_snapshot(Runtime *runtime, Runner *runner)
{
    if (runner->next <= runner->snapshot_taken || runner->outgrown_at)
        return;
    if (runner->state == QUERY_RUNNING && runner->state_bytes > LONG_SNAPSHOT_BYTES) {
        tasks_fall_behind(runtime, runner);
        tasks_drop_unprocessed(runtime, runner);
    }
    UnsavedState state = {.next = runner->next, .outputs_made = runner->outputs_made};
    runner->snapshot_taken = runner->next;
    runner->snapshot_wanted = false;
    runner->replay_weight = 0;
    runtime_unlock(runtime);
    put_unsigned(&state.bytes, FORMAT_VERSION);
    put_unsigned(&state.bytes, state.next);
    runner_occupy(runner);
    query_save(runner->query, &state.bytes);
    runner_vacate(runner);
    runtime_lock(runtime);
    upkeep_add_state(runtime, runner, state);
}

void runner_unload(Runtime *runtime, Runner *runner)
{
    Stamp now = clock_now(&runtime->clock);
    runtime_unlock(runtime);
    Arena arena = {};
    QueryStatus status;
    runner_occupy(runner);
    Query *query = g_steal_pointer(&runner->query);
    runner->outgrown_at = 0;
    runner_vacate(runner);
    query_status(query, now, &arena, &status);
    Millis oldest_open_arrival = query_oldest_open_arrival(query);
    query_free(query);
    runtime_lock(runtime);
    runner->next = runner->snapshot_taken;
    runner->replay_weight = 0;
    runner->oldest_open_arrival = oldest_open_arrival;
    runner_keep_counts(runner, &status);
    arena_free(&arena);
}
