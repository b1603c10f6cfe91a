/* How the runtime's parts meet.
 *
 *   senders ──inputs──▶ committer ──tasks──▶ pool ──states──▶ upkeep
 *                         ▲    │               │
 *                         │    └─▶ catalog     │
 *                         └──────outputs───────┘
 *
 * One lock guards all of it, and is never held over I/O, parsing or a query's work. Unless a function says otherwise
 * it needs the lock. Each of the three workers is a function that does one piece of work and says whether there was
 * any; threads call them in a loop, or runtime_step does. */
#pragma once

#include "engine/base/size.h"
#include "engine/runtime/catalog.h"
#include "engine/runtime/clock.h"

typedef struct {
    SubmissionQueue inputs, outputs;
    uint64_t output_bytes;
    size_t inputs_held;         /* while above 0, only outputs are committed */
    uint64_t turns_taken, turn; /* whoever has the turn is alone in judging and committing records */
    bool changing_catalog;
    Stamp last_stamp;
    Heap wall_timers, service_timers; /* of Runner */
    bool disk_full;
    Millis retry_at; /* on the steady clock, while the disk is full */
    uint64_t commits, committed_bytes;
    pthread_cond_t has_work;
} Committer;

typedef struct {
    GQueue ready;         /* of Runner */
    uint64_t state_bytes; /* of the runners that are not in `paused` */
    GPtrArray *paused;    /* of Runner, those about to be included */
    pthread_cond_t has_work;
} Pool;

typedef struct {
    GQueue unsaved, ended; /* of Runner */
    SavedCatalog saved;
    uint64_t replay_weight; /* of the records since */
    bool catalog_wanted, space_wanted;
    Millis retention_at, retention_ran_at, resting_until; /* on the steady clock */
    pthread_cond_t has_work;
} Upkeep;

typedef enum {
    PHASE_OPENING,
    PHASE_OPEN,
    PHASE_DRAINING,
    PHASE_CLOSING
} Phase;

struct Runtime {
    RuntimeOptions options;
    Journal *journal;
    pthread_mutex_t lock;
    pthread_cond_t progress; /* anything has moved: a commit, a turn, a query's state */
    Phase phase;
    bool threaded;
    Error failure; /* of the store; once it is set nothing more is written */
    Clock clock;
    Catalog catalog;
    Committer committer;
    Pool pool;
    Upkeep upkeep;
    SubmissionQueue replies, spent; /* for the next runtime_unlock to call and to free */
    atomic_uint_fast64_t replies_owed, pending_bytes;
    struct Worker *workers;
};

static inline bool runtime_has_failed(const Runtime *runtime)
{
    return runtime->failure.kind != ERROR_NONE;
}

/* What replaying a record costs, in bytes of events that would take as long. */
static inline uint64_t replay_weight(const Record *record)
{
    return record->body.length + KIB;
}

/* ---- monitor.c ---- */

void runtime_lock(Runtime *runtime);
/* Then gives the replies that are due, so that no handler runs under the lock. */
void runtime_unlock(Runtime *runtime);
/* Lets go of the lock for at most `patience`, which may be TIME_NEVER. May return early. */
void runtime_wait(Runtime *runtime, pthread_cond_t *condition, Millis patience);
/* Waits until `done` holds, or for `patience`. Without threads, does the pending work instead. */
void runtime_await(Runtime *runtime, bool (*done)(Runtime *runtime, const void *subject), const void *subject,
                   Millis patience);
/* False, with the reason, if nothing may be written any more. */
bool runtime_is_writable(const Runtime *runtime, Error *error);
void runtime_fail(Runtime *runtime, const Error *error);

/* Tells the sender, if one still waits: of the error, or of the receipt if that is nullptr. */
void submission_reply(Runtime *runtime, Submission *submission, const Error *error);
void submission_release(Runtime *runtime, Submission *submission);
void runner_release(Runtime *runtime, Runner *runner);

/* ---- committer.c ---- */

/* Each takes over a sealed submission. An output waits here, without the lock, while too many are queued. */
void committer_submit_input(Runtime *runtime, Submission *input);
void committer_submit_output(Runtime *runtime, Submission *output);
bool committer_work(Runtime *runtime);
Millis committer_patience(Runtime *runtime);
/* Turns away all that is queued. */
void committer_refuse_all(Runtime *runtime, const Error *error);

/* For a record that goes ahead of the queued inputs: a later stamp would make their wait look like silence. */
Stamp committer_stamp(Runtime *runtime);
void committer_take_turn(Runtime *runtime);
void committer_end_turn(Runtime *runtime);
/* With the turn: commits and applies the group, and empties it; or leaves it as it is and fails. */
bool committer_commit(Runtime *runtime, SubmissionQueue *group, ReserveUse reserve, Error *error);

/* ---- admission.c ---- */

typedef enum {
    ADMITTED,
    ADMISSION_ANSWERED, /* it needs no record, and its sender has been told */
    ADMISSION_DEFERRED, /* it depends on what the group does */
} Admission;

/* With the turn: judges an input against the catalog and the keys of the group so far, and gives it its topic. */
Admission admit_input(Runtime *runtime, Submission *input, KeyTable *group_keys);
/* Tells the sender, and counts a batch as refused. */
void admission_refuse(Runtime *runtime, Submission *submission, const Error *error);
/* False if a signal to the query could not be waited for. */
bool admit_signal(const Runtime *runtime, const Runner *runner, Error *error);
/* False, with ERROR_BUSY, if too much is waiting to be processed. */
bool admit_load(Runtime *runtime, const Submission *input, Error *error);

/* ---- overfull.c ---- */

/* If the stream is overfull, sets `leads_to_overfull` of the streams that lead to it. */
void overfull_mark_upstream(Runtime *runtime, Stream *overfull);
/* False if the input would add to an overfull stream. */
bool admit_growth(Runtime *runtime, const Stream *stream, const Submission *input, Error *error);

/* ---- timers.c ---- */

/* Takes a retired runner out instead. */
void timers_arm(Runtime *runtime, Runner *runner, Stamp deadline);
/* Submits a tick for each query whose deadline has come. */
void timers_run(Runtime *runtime);
Millis timers_patience(Runtime *runtime);

/* ---- change.c: a change of the catalog, made on the caller's thread ---- */

typedef struct {
    Runtime *runtime;
    SubmissionQueue records;
    uint64_t next_id;
    size_t new_streams;
    bool essential; /* it frees space, so it may use the journal's reserve */
} Change;

/* Takes the lock and the turn, which change_end lets go of, even if the runtime is not writable. */
bool change_begin(Runtime *runtime, Change *change, Error *error);
/* Commits what was added if `valid`, and returns whether the change was made. */
bool change_end(Change *change, bool valid, Error *error);
/* The same two for one who has the lock and the turn. */
Change change_start(Runtime *runtime);
bool change_finish(Change *change, bool valid, Error *error);

/* The caller fills in the head and the body. */
Submission *change_add(Change *change, RecordType type, Topic topic);
/* The id of the stream, which is created if need be; or 0 at the limit. */
uint64_t change_ensure_stream(Change *change, const char *name, Error *error);

/* ---- pool.c ---- */

/* Sets a runner to work: a new one has no snapshot, and runs at once if it has nothing to catch up on. */
void pool_start(Runtime *runtime, Runner *runner, bool is_new);
void pool_schedule(Runtime *runtime, Runner *runner);
/* Ends the catalog's hold on a runner. */
void pool_retire(Runtime *runtime, Runner *runner);
bool pool_work(Runtime *runtime);

/* ---- budget.c ---- */

/* The size at which a query gives up in the middle of an input. */
uint64_t budget_ceiling(const Runtime *runtime);
/* Notes a runner's size, and pauses the largest if all of them are too large together. */
void budget_update(Runtime *runtime, Runner *runner, uint64_t state_bytes);
void budget_forget(Runtime *runtime, Runner *runner);
void budget_resume_what_fits(Runtime *runtime);
/* Why the runner is paused, as ERROR_CONFLICT. Returns false. */
bool budget_explain_pause(const Runtime *runtime, const Runner *runner, Error *error);

/* ---- upkeep.c and retention.c ---- */

void upkeep_note_commit(Runtime *runtime);
/* Whether a snapshot cannot be written until more outputs are durable. */
bool upkeep_waits_for_outputs(const Runtime *runtime);
/* Takes over the state, in place of any older one that the runner has waiting. */
void upkeep_add_state(Runtime *runtime, Runner *runner, UnsavedState state);
bool upkeep_work(Runtime *runtime);
Millis upkeep_patience(Runtime *runtime);
/* The last of it, once the threads have ended. */
void upkeep_finish(Runtime *runtime);

void retention_run_soon(Runtime *runtime);
/* Runs soon once a topic has grown by a fair share of the size that it may have. */
void retention_note_growth(Runtime *runtime, uint64_t untrimmed_bytes, Retention retention);
void retention_run(Runtime *runtime);

/* ---- recovery.c ---- */

bool runtime_recover(Runtime *runtime, Error *error);

/* ---- views.c: without the lock ---- */

/* What a query's successor must know of its open windows. */
typedef struct {
    Millis oldest_arrival; /* as query_oldest_open_arrival, or TIME_NONE if the query cannot be asked */
    Millis fired_through;  /* as query_fired_through, or then TIME_NEVER */
} OpenWindows;

OpenWindows ask_open_windows(Runtime *runtime, const char *name);

/* ---- input.c ---- */

/* Counts it among the bytes accepted and not yet processed, until it is freed. */
void submission_weigh(Runtime *runtime, Submission *input);
/* Without the lock. Parses a batch for the stream's queries, and seals it. Takes over the body. nullptr if it is
 * malformed. */
Submission *batch_submission(Runtime *runtime, const char *stream, InputHead *head, Buffer *body, Error *error);
