/* Writes a tick for a query only when one of its timers is due, so that queries at rest cost nothing. */
#include "engine/runtime/core.h"

constexpr Stamp NO_DEADLINE = {TIME_NEVER, TIME_NEVER};
/* The wall clock may be set, and service time may stand still, so no wait for a deadline is longer than this. */
constexpr Millis LONGEST_WAIT = SECOND;

static bool is_due(Stamp deadline, Stamp now)
{
    return now.wall >= deadline.wall || now.service >= deadline.service;
}

static Stamp next_deadline(const Committer *committer)
{
    return (Stamp){heap_first_due(&committer->wall_timers), heap_first_due(&committer->service_timers)};
}

/* Returns whether that brought the heap's first deadline forward. */
static bool set_timer(Heap *timers, HeapItem timer)
{
    bool is_first = timer.due < heap_first_due(timers);
    heap_schedule(timers, timer);
    return is_first;
}

void timers_arm(Runtime *runtime, Runner *runner, Stamp deadline)
{
    if (runner->retired)
        deadline = NO_DEADLINE;
    Committer *committer = &runtime->committer;
    runner->deadline = deadline;
    uint64_t order = runner->origin.id;
    bool by_wall = set_timer(&committer->wall_timers, (HeapItem){deadline.wall, order, &runner->wall_timer});
    bool by_service =
        set_timer(&committer->service_timers, (HeapItem){deadline.service, order, &runner->service_timer});
    if (by_wall || by_service)
        pthread_cond_signal(&committer->has_work);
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
    Committer *committer = &runtime->committer;
    Stamp now = clock_now(&runtime->clock);
    while (is_due(next_deadline(committer), now) && !committer->disk_full && runtime->phase < PHASE_DRAINING) {
        Runner *runner = heap_first_due(&committer->wall_timers) <= now.wall
                             ? heap_first(&committer->wall_timers, Runner, wall_timer)
                             : heap_first(&committer->service_timers, Runner, service_timer);
        heap_remove(&committer->wall_timers, &runner->wall_timer);
        heap_remove(&committer->service_timers, &runner->service_timer);
        /* One that has work in hand is armed again when it has done. */
        if (runner->state == QUERY_RUNNING && !runner->unprocessed && is_due(runner->deadline, now))
            submit_tick(runtime, runner);
    }
}

Millis timers_patience(Runtime *runtime)
{
    Stamp now = clock_now(&runtime->clock), next = next_deadline(&runtime->committer);
    if ((next.wall == TIME_NEVER && next.service == TIME_NEVER) || runtime->phase >= PHASE_DRAINING)
        return TIME_NEVER;
    if (is_due(next, now))
        return 0;
    return MIN(LONGEST_WAIT, MIN(next.wall - now.wall, next.service - now.service));
}
