/* Keeps the window state of all queries within the limit, by pausing the largest. */
#include "engine/runtime/core.h"

/* A query that passes the limit is paused after the input, with its state saved. One that passes it by this much on
 * its own stops at once, and later goes on from its last snapshot. */
constexpr uint64_t MOST_OVERSHOOT = 16 * MIB;

uint64_t budget_ceiling(const Runtime *runtime)
{
    return MIN(runtime->options.max_state, UINT64_MAX - MOST_OVERSHOOT) + MOST_OVERSHOOT;
}

/* A query resumes only with a tenth of the limit to spare, or it would be paused again at once. */
static bool fits(const Runtime *runtime, const Runner *runner)
{
    uint64_t limit = runtime->options.max_state;
    return runtime->pool.state_bytes + runner->state_bytes <= limit - limit / 10;
}

static Runner *largest_at_work(const Runtime *runtime)
{
    Runner *largest = nullptr;
    GHashTableIter runners;
    g_hash_table_iter_init(&runners, runtime->catalog.runners);
    for (void *item; g_hash_table_iter_next(&runners, nullptr, &item);) {
        Runner *runner = item;
        if (!runner->over_budget && (!largest || runner->state_bytes > largest->state_bytes))
            largest = runner;
    }
    return largest;
}

static void set_aside(Runtime *runtime, Runner *runner)
{
    runner->over_budget = true;
    runtime->pool.state_bytes -= runner->state_bytes;
    g_ptr_array_add(runtime->pool.paused, runner);
    pool_schedule(runtime, runner);
}

void budget_update(Runtime *runtime, Runner *runner, uint64_t state_bytes)
{
    Pool *pool = &runtime->pool;
    bool shrank = state_bytes < runner->state_bytes;
    if (!runner->over_budget)
        pool->state_bytes += state_bytes - runner->state_bytes;
    runner->state_bytes = state_bytes;
    /* It must go back to its snapshot even if the limit has risen meanwhile. */
    if (runner->outgrown_at && !runner->over_budget)
        set_aside(runtime, runner);
    for (Runner *largest; pool->state_bytes > runtime->options.max_state && (largest = largest_at_work(runtime));)
        set_aside(runtime, largest);
    if (shrank)
        budget_resume_what_fits(runtime);
}

void budget_forget(Runtime *runtime, Runner *runner)
{
    if (runner->over_budget)
        g_ptr_array_remove(runtime->pool.paused, runner);
    else
        runtime->pool.state_bytes -= runner->state_bytes;
    budget_resume_what_fits(runtime);
}

void budget_resume_what_fits(Runtime *runtime)
{
    Pool *pool = &runtime->pool;
    for (guint i = 0; i < pool->paused->len && runtime->phase != PHASE_CLOSING;) {
        Runner *runner = pool->paused->pdata[i];
        bool is_on_disk = runner->state == QUERY_PAUSED && !runner->scheduled && runner->saved >= runner->next &&
                          runner->outputs_durable == runner->outputs_made;
        if (!is_on_disk || !fits(runtime, runner)) {
            i++;
            continue;
        }
        g_ptr_array_remove_index(pool->paused, i);
        pool->state_bytes += runner->state_bytes;
        runner->over_budget = false;
        runner->state = QUERY_CATCHING_UP;
        pool_schedule(runtime, runner);
    }
}

void runtime_set_limits(Runtime *runtime, uint64_t max_state, uint64_t max_pending)
{
    runtime_lock(runtime);
    runtime->options.max_state = max_state;
    runtime->options.max_pending = max_pending;
    budget_resume_what_fits(runtime);
    runtime_unlock(runtime);
}

bool budget_explain_pause(const Runtime *runtime, const Runner *runner, Error *error)
{
    char *size = g_format_size_full(runner->state_bytes, G_FORMAT_SIZE_IEC_UNITS);
    char *limit = g_format_size_full(runtime->options.max_state, G_FORMAT_SIZE_IEC_UNITS);
    error_set(error, ERROR_CONFLICT,
              "The query \"%s\" is paused: window state passed the limit of %s, and at %s it was the largest. Its "
              "input waits on disk. It resumes when other queries free memory, when the server is started with a "
              "higher --max-state, or when it is replaced.",
              runner_spec(runner)->name, limit, size);
    g_free(size);
    g_free(limit);
    return false;
}
