/* One generation of a query at work.
 *
 *   CATCHING_UP  reads its input from the journal, and holds up no receipt
 *   RUNNING      is handed each committed input as a task, with its columns
 *   PAUSED       has put its state on disk; its input waits in the journal
 *
 * Tasks stay in its list, in journal order, until they are processed and their outputs durable. The list of a query
 * that is not running holds only signals, besides what it has processed already and what its next turn drops. */
#pragma once

#include "engine/base/heap.h"
#include "engine/runtime/submission.h"

#include <pthread.h>

/* A query's state between two inputs, which may be saved once the outputs before it are durable. */
typedef struct {
    Buffer bytes; /* empty if there is none */
    Position next;
    uint64_t outputs_made;
} UnsavedState;

struct Runner {
    /* Never changed. */
    Plan *plan;
    Origin origin;
    Topic *topics; /* those of its streams, then its own */

    /* Kept by the catalog. */
    Position saved;      /* its snapshot covers the input before this */
    Position last_cause; /* of its newest durable output */
    uint64_t into_next;
    Millis into_watermark;

    /* Under the runtime's lock. */
    size_t references;
    QueryState state;
    bool retired;   /* deleted or replaced */
    bool scheduled; /* queued for the pool, or on it */
    bool snapshot_wanted;
    bool over_budget; /* paused, or to be at its next turn */
    Task *tasks, *unprocessed, *last_task;
    Position next;      /* it has processed the input before this */
    Position settled;   /* and the outputs of the input before this are durable */
    Position caught_up; /* `next` as it was when it last began to run */
    uint64_t outputs_made, outputs_durable;
    bool outputs_lost;      /* one was dropped at shutdown, so all later ones are; a replay makes them again */
    uint64_t replay_weight; /* of its input since the last snapshot */
    uint64_t state_bytes;   /* while paused: what it would need */
    Stamp deadline;
    HeapLink wall_timer, service_timer;
    Millis oldest_open_arrival; /* as it was when the query was last paused */
    QueryStatus last_counts;    /* shown when the query itself cannot be asked; no pointer in it is set */
    Position snapshot_taken;    /* `next` as it was then; above `saved` while that snapshot is not durable */
    UnsavedState unsaved;

    /* For whoever holds `busy`, which is never taken under the runtime's lock. */
    pthread_mutex_t busy, turnstile;
    Query *query; /* nullptr before it is loaded and while it is paused */
    bool started;
    uint64_t state_ceiling; /* as in QueryOutput */
    uint64_t outgrown_at;   /* if not 0, the size at which it gave up in the middle of an input, and so is void */
    OutputNumbers recorded;
    Position recorded_cause; /* `last_cause` as it was at the start */
    Millis passed_watermark;
};

/* Takes over the plan and the origin. */
Runner *runner_new(Plan *plan, Origin origin);
void runner_free(Runner *runner);
/* Its query as it is before any input. */
Query *runner_new_query(const Runner *runner);

static inline const QuerySpec *runner_spec(const Runner *runner)
{
    return plan_spec(runner->plan);
}

static inline Topic runner_own_topic(const Runner *runner)
{
    return input_topic(runner->origin.id);
}

/* To users a query has caught up only once the results of that are readable. */
static inline QueryState runner_shown_state(const Runner *runner)
{
    return runner->state == QUERY_RUNNING && runner->settled < runner->caught_up ? QUERY_CATCHING_UP : runner->state;
}

/* The topic's index in plan_streams, or their count for the query's own topic. */
static inline size_t runner_stream_index(const Runner *runner, Topic topic)
{
    size_t index = 0;
    while (index < runner->origin.stream_count && runner->topics[index] != topic)
        index++;
    return index;
}

/* Under the runtime's lock. */
void runner_keep_counts(Runner *runner, const QueryStatus *status);

/* Each of the two takes `busy`; an onlooker goes before the worker's next turn, and gives up after `patience`. */
void runner_occupy(Runner *runner);
bool runner_look_in(Runner *runner, Millis patience);
void runner_vacate(Runner *runner);

/* ---- tasks.c: under the runtime's lock ---- */

/* Hands a committed input to its readers, and replies as soon as nobody needs to be waited for. */
void tasks_hand_out(Runtime *runtime, Submission *input, Runner *const *readers, size_t count);
/* Ends the tasks whose outputs are durable. */
void tasks_settle(Runtime *runtime, Runner *runner);
/* Lets the senders of all its tasks go, with `state` in their receipts. Signals get `error` if it is given, and
 * otherwise wait on. */
void tasks_answer_early(Runtime *runtime, Runner *runner, QueryState state, const Error *error);
/* The same for every query, as catching up. */
void tasks_answer_all(Runtime *runtime, const Error *error);
/* A running query goes over to reading the journal, and lets its senders go. */
void tasks_fall_behind(Runtime *runtime, Runner *runner);
/* Drops the unprocessed tasks, but for signals that still wait. Not while the worker is going through them. */
void tasks_drop_unprocessed(Runtime *runtime, Runner *runner);

/* ---- feeding.c: with `busy`, and without the runtime's lock ---- */

/* Gives the query one record. `batch` may be nullptr, or lack columns: the body is then parsed again. */
bool runner_feed(Runtime *runtime, Runner *runner, const Record *record, const Batch *batch, Outcome *outcome,
                 Error *error);

/* ---- query_snapshot.c: by the worker, under the runtime's lock, which each lets go of for a while ---- */

ShortText query_snapshot_name(uint64_t id);
/* Gives the runner its query: from its snapshot, or new. */
bool runner_load(Runtime *runtime, Runner *runner, Error *error);
bool runner_needs_snapshot(const Runtime *runtime, const Runner *runner);
/* Hands the query's state to upkeep, unless it is void or has had no input since the last time. */
void runner_take_snapshot(Runtime *runtime, Runner *runner);
/* Frees the query. It will go on from the last snapshot taken. */
void runner_unload(Runtime *runtime, Runner *runner);
