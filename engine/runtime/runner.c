#include "engine/runtime/runner.h"

#include "engine/runtime/clock.h"

#include <glib.h>

Runner *runner_new(Plan *plan, Origin origin)
{
    Runner *runner = g_new(Runner, 1);
    *runner = (Runner){
        .plan = plan,
        .origin = origin,
        .topics = g_new0(Topic, origin.stream_count + 1),
        .into_next = 1,
        .into_watermark = TIME_NONE,
        .references = 1,
        .state = QUERY_CATCHING_UP,
        .deadline = {TIME_NEVER, TIME_NEVER},
        .oldest_open_arrival = TIME_NONE,
        .last_counts = {.watermark = TIME_NONE, .closed_through = TIME_NONE},
        .busy = PTHREAD_MUTEX_INITIALIZER,
        .turnstile = PTHREAD_MUTEX_INITIALIZER,
    };
    runner->topics[origin.stream_count] = runner_own_topic(runner);
    runner->next = runner->settled = runner->snapshot_taken = runner->saved = origin_start(&origin);
    return runner;
}

Query *runner_new_query(const Runner *runner)
{
    Query *query = query_new(runner->plan, runner->origin.generation, runner->origin.first_seq);
    if (runner->origin.into_through != TIME_NEVER)
        query_continue_into(query, runner->origin.into_through);
    return query;
}

void runner_free(Runner *runner)
{
    g_clear_pointer(&runner->query, query_free);
    plan_free(runner->plan);
    origin_free(&runner->origin);
    buffer_free(&runner->unsaved.bytes);
    pthread_mutex_destroy(&runner->busy);
    pthread_mutex_destroy(&runner->turnstile);
    g_free(runner->topics);
    g_free(runner);
}

void runner_keep_counts(Runner *runner, const QueryStatus *status)
{
    runner->last_counts = *status;
    runner->last_counts.sources = nullptr;
    runner->last_counts.source_count = 0;
    runner->last_counts.waiting_for = nullptr;
    runner->last_counts.warnings = (TextList){};
}

/* A mutex is not fair: without the turnstile a worker that never rests would win `busy` back every time. */
void runner_occupy(Runner *runner)
{
    pthread_mutex_lock(&runner->turnstile);
    pthread_mutex_lock(&runner->busy);
    pthread_mutex_unlock(&runner->turnstile);
}

bool runner_look_in(Runner *runner, Millis patience)
{
    struct timespec deadline = deadline_after(CLOCK_REALTIME, patience);
    if (pthread_mutex_timedlock(&runner->turnstile, &deadline) != 0)
        return false;
    bool entered = pthread_mutex_timedlock(&runner->busy, &deadline) == 0;
    pthread_mutex_unlock(&runner->turnstile);
    return entered;
}

void runner_vacate(Runner *runner)
{
    pthread_mutex_unlock(&runner->busy);
}
