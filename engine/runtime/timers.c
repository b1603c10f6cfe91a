/* Writes a tick for a query only when one of its timers is due, so that queries at rest cost nothing. */
#include "engine/runtime/core.h"

#define NO_DEADLINE ((Stamp){TIME_NEVER, TIME_NEVER})
/* The wall clock may be set, and service time may stand still, so no wait for a deadline is longer than this. */
#define LONGEST_WAIT SECOND

static bool is_due(Stamp deadline, Stamp now)
{
    return now.wall >= deadline.wall || now.service >= deadline.service;
}

/* Returns whether that brought `next` forward. */
static bool bring_forward(Stamp *next, Stamp deadline)
{
    bool earlier = deadline.wall < next->wall || deadline.service < next->service;
    *next = (Stamp){MIN(next->wall, deadline.wall), MIN(next->service, deadline.service)};
    return earlier;
}

void timers_arm(Runtime *runtime, Runner *runner, Stamp deadline)
{
    runner->deadline = deadline;
    if (bring_forward(&runtime->committer.next_deadline, deadline))
        pthread_cond_signal(&runtime->committer.has_work);
}

static void submit_tick(Runtime *runtime, Runner *runner)
{
    Submission *tick = submission_new(RECORD_TICK, runner_own_topic(runner));
    runner->deadline = NO_DEADLINE;
    tick->runner = runner;
    runner->references++;
    submission_seal(tick);
    committer_submit_input(runtime, tick);
}

void timers_run(Runtime *runtime)
{
    Stamp now = clock_now(&runtime->clock), *next = &runtime->committer.next_deadline;
    if (!is_due(*next, now) || runtime->committer.disk_full || runtime->phase >= PHASE_DRAINING)
        return;
    *next = NO_DEADLINE;
    GHashTableIter queries;
    g_hash_table_iter_init(&queries, runtime->catalog.queries);
    for (void *entry; g_hash_table_iter_next(&queries, NULL, &entry);) {
        Runner *runner = ((QueryEntry *)entry)->runner;
        /* One that is due and has work in hand is armed again when it has done. */
        if (!is_due(runner->deadline, now))
            bring_forward(next, runner->deadline);
        else if (runner->state == QUERY_RUNNING && !runner->unprocessed)
            submit_tick(runtime, runner);
    }
}

Millis timers_patience(Runtime *runtime)
{
    Stamp now = clock_now(&runtime->clock), next = runtime->committer.next_deadline;
    if ((next.wall == TIME_NEVER && next.service == TIME_NEVER) || runtime->phase >= PHASE_DRAINING)
        return TIME_NEVER;
    if (is_due(next, now))
        return 0;
    return MIN(LONGEST_WAIT, MIN(next.wall - now.wall, next.service - now.service));
}
