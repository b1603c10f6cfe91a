/* The runtime's life: opening, its threads, draining and closing. */
#include "engine/runtime/core.h"
#include "engine/runtime/scheduling.h"

constexpr uint64_t DEFAULT_MAX_PENDING = 256 * MIB;
constexpr uint64_t DEFAULT_SNAPSHOT_INPUT = 256 * MIB;
/* A short replay is over before the first request, whose receipt then shows every query running. */
constexpr Millis OPENING_PATIENCE = SECOND;
/* Replies are given outside the lock, so nothing announces the last one. */
constexpr Millis DRAIN_POLL = 2;

typedef struct Worker {
    Runtime *runtime;
    const char *name;
    bool (*work)(Runtime *runtime);
    Millis (*patience)(Runtime *runtime); /* nullptr to wait until signalled */
    pthread_cond_t *has_work;
    pthread_t thread;
    bool stopping;
} Worker;

static size_t worker_count(const Runtime *runtime)
{
    return runtime->options.threads + 2;
}

static void *run_worker(void *argument)
{
    Worker *worker = argument;
    Runtime *runtime = worker->runtime;
    pthread_setname_np(pthread_self(), worker->name);
    if (worker->work != upkeep_work)
        ask_for_short_slices();
    runtime_lock(runtime);
    while (!worker->stopping)
        if (!worker->work(runtime))
            runtime_wait(runtime, worker->has_work, worker->patience ? worker->patience(runtime) : TIME_NEVER);
    runtime_unlock(runtime);
    return nullptr;
}

/* In the order in which they stop: the pool needs the committer until its last turn is over. */
static void start_workers(Runtime *runtime)
{
    size_t pool_size = runtime->options.threads;
    Worker *workers = runtime->workers = g_new(Worker, worker_count(runtime));
    for (size_t i = 0; i < pool_size; i++)
        workers[i] = (Worker){runtime, "engine", pool_work, .has_work = &runtime->pool.has_work};
    workers[pool_size] =
        (Worker){runtime, "upkeep", upkeep_work, upkeep_patience, .has_work = &runtime->upkeep.has_work};
    workers[pool_size + 1] =
        (Worker){runtime, "journal", committer_work, committer_patience, .has_work = &runtime->committer.has_work};
    runtime->threaded = true;
    for (size_t i = 0; i < worker_count(runtime); i++)
        if (pthread_create(&workers[i].thread, nullptr, run_worker, &workers[i]) != 0)
            g_error("cannot start a thread");
}

static void stop_workers(Runtime *runtime)
{
    pthread_cond_broadcast(&runtime->progress);
    for (size_t i = 0; runtime->threaded && i < worker_count(runtime); i++) {
        Worker *worker = &runtime->workers[i];
        worker->stopping = true;
        pthread_cond_broadcast(worker->has_work);
        runtime_unlock(runtime);
        pthread_join(worker->thread, nullptr);
        runtime_lock(runtime);
    }
    runtime->threaded = false;
}

static void init_conditions(Runtime *runtime)
{
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&runtime->progress, &steady);
    pthread_cond_init(&runtime->committer.has_work, &steady);
    pthread_cond_init(&runtime->pool.has_work, &steady);
    pthread_cond_init(&runtime->upkeep.has_work, &steady);
    pthread_condattr_destroy(&steady);
}

static Runtime *runtime_new(Journal *journal, const RuntimeOptions *options)
{
    Runtime *runtime = g_new(Runtime, 1);
    Stamp last = journal_last_stamp(journal);
    *runtime = (Runtime){
        .options = *options,
        .journal = journal,
        .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .clock = clock_start(options->read_clock, options->context, last),
        .catalog = catalog_new(options->max_keys),
        .committer = {.last_stamp = last},
        .pool = {.paused = g_ptr_array_new()},
    };
    if (!options->max_pending)
        runtime->options.max_pending = DEFAULT_MAX_PENDING;
    if (!options->snapshot_input)
        runtime->options.snapshot_input = DEFAULT_SNAPSHOT_INPUT;
    runtime->upkeep.resting_until = runtime->upkeep.retention_at = runtime->upkeep.retention_ran_at =
        runtime->clock.steady;
    clock_stand_still(&runtime->clock, TIME_NEVER);
    init_conditions(runtime);
    return runtime;
}

/* With the lock, and no threads. Nothing is written: a runner that ends here keeps its snapshot. */
static void runtime_free(Runtime *runtime)
{
    Error closed;
    error_set(&closed, ERROR_UNAVAILABLE, "The server is shutting down. Try again shortly.");
    runtime->phase = PHASE_CLOSING;
    committer_refuse_all(runtime, &closed);
    catalog_free(runtime);
    while (pool_work(runtime))
        continue;
    for (Runner *runner; (runner = g_queue_pop_head(&runtime->upkeep.unsaved));)
        runner_release(runtime, runner);
    runtime_unlock(runtime);
    g_queue_clear_full(&runtime->upkeep.ended, (GDestroyNotify)runner_free);
    g_ptr_array_unref(runtime->pool.paused);
    heap_free(&runtime->committer.wall_timers);
    heap_free(&runtime->committer.service_timers);
    journal_close(runtime->journal);
    pthread_cond_destroy(&runtime->progress);
    pthread_cond_destroy(&runtime->committer.has_work);
    pthread_cond_destroy(&runtime->pool.has_work);
    pthread_cond_destroy(&runtime->upkeep.has_work);
    pthread_mutex_destroy(&runtime->lock);
    g_free(runtime->workers);
    g_free(runtime);
}

static bool all_have_caught_up(Runtime *runtime, [[maybe_unused]] const void *unused)
{
    if (runtime->pool.ready.length)
        return false;
    GHashTableIter runners;
    g_hash_table_iter_init(&runners, runtime->catalog.runners);
    for (void *runner; g_hash_table_iter_next(&runners, nullptr, &runner);)
        if (((const Runner *)runner)->state == QUERY_CATCHING_UP)
            return false;
    return runtime->committer.output_bytes == 0 || runtime->committer.disk_full;
}

Runtime *runtime_open(Store *store, const RuntimeOptions *options, Error *error)
{
    Journal *journal = journal_open(store, error);
    if (!journal)
        return nullptr;
    Runtime *runtime = runtime_new(journal, options);
    runtime_lock(runtime);
    if (!runtime_recover(runtime, error)) {
        runtime_fail(runtime, error);
    } else if (options->threads) {
        start_workers(runtime);
        runtime_await(runtime, all_have_caught_up, nullptr, OPENING_PATIENCE);
    }
    if (runtime_has_failed(runtime)) {
        *error = runtime->failure;
        stop_workers(runtime);
        runtime_free(runtime);
        return nullptr;
    }
    runtime->phase = PHASE_OPEN;
    if (!runtime->committer.disk_full)
        clock_stand_still(&runtime->clock, 0);
    runtime_unlock(runtime);
    return runtime;
}

bool runtime_step(Runtime *runtime)
{
    runtime_lock(runtime);
    bool worked = committer_work(runtime) || pool_work(runtime) || upkeep_work(runtime);
    runtime_unlock(runtime);
    return worked;
}

void runtime_drain(Runtime *runtime)
{
    runtime_lock(runtime);
    runtime->phase = MAX(runtime->phase, PHASE_DRAINING);
    GHashTableIter runners;
    g_hash_table_iter_init(&runners, runtime->catalog.runners);
    for (void *item; g_hash_table_iter_next(&runners, nullptr, &item);) {
        Error error;
        Runner *runner = item;
        if (!admit_signal(runtime, runner, &error))
            tasks_answer_early(runtime, runner, runner->state, &error);
    }
    runtime_unlock(runtime);
    while (runtime->replies_owed && (runtime->options.threads || runtime_step(runtime)))
        if (runtime->options.threads)
            g_usleep(DRAIN_POLL * 1000);
}

void runtime_close(Runtime *runtime)
{
    runtime_drain(runtime);
    runtime_lock(runtime);
    runtime->phase = PHASE_CLOSING;
    stop_workers(runtime);
    while (committer_work(runtime) || pool_work(runtime))
        continue;
    upkeep_finish(runtime);
    runtime_free(runtime);
}
