/* The service without its transport: streams, queries and feeds over one journal.
 *
 * Every function is for any thread. Those that change the catalog wait for one sync. Callbacks come on the runtime's
 * threads or on the caller's; they must be quick, and must not call the runtime. */
#pragma once

#include "engine/query/query.h"
#include "engine/store/journal.h"

typedef struct Runtime Runtime;

enum {
    MAX_QUERIES = 10000,
    MAX_STREAMS = 10000,
    MAX_IDEMPOTENCY_KEY_LENGTH = 255
};

typedef struct {
    /* Turns a stored QuerySpec's `text` back into a plan. */
    Plan *(*compile)(Bytes text, Error *error);
    /* The engine pool's size. With 0 the runtime has no thread at all, and works only within runtime_step. */
    size_t threads;
    uint64_t max_state;   /* bytes of window state over all queries */
    uint64_t max_keys;    /* idempotency keys over all streams */
    uint64_t max_pending; /* bytes accepted and not yet processed; 0 for the default */
    /* Input, in bytes, below which no snapshot is taken for the sake of a quick restart; 0 for the default. */
    uint64_t snapshot_input;
    /* Wall time, and as `service` any steady clock; nullptr for the system's. */
    Stamp (*read_clock)(void *context);
    /* The store failed, so nothing more is accepted and the runtime should be closed. Called once; may be nullptr. */
    void (*failed)(void *context, const Error *error);
    void *context;
} RuntimeOptions;

/* Takes over the store, also when it fails. Queries replay in the background, and show as catching up. */
Runtime *runtime_open(Store *store, const RuntimeOptions *options, Error *error);
/* Refuses further writes with ERROR_UNAVAILABLE, and returns once every receipt has been given. Reads go on. */
void runtime_drain(Runtime *runtime);
/* Drains, saves snapshots and frees. No other call may be under way, and no watch set. */
void runtime_close(Runtime *runtime);
/* Without threads: does one piece of pending work, and returns false when there is none. */
bool runtime_step(Runtime *runtime);

typedef struct {
    bool disk_full, failed;
    uint64_t streams, queries, state_bytes, pending_bytes;
    uint64_t commits, committed_bytes; /* since the start */
} RuntimeStats;

RuntimeStats runtime_stats(Runtime *runtime);
/* Replaces those two options, for runtimes that share a process. The state is judged when a query next works. */
void runtime_set_limits(Runtime *runtime, uint64_t max_state, uint64_t max_pending);

/* ---- Input ---- */

typedef enum {
    QUERY_RUNNING,
    QUERY_CATCHING_UP,
    QUERY_PAUSED
} QueryState;

typedef struct {
    char name[NAME_SIZE];
    QueryState state;
    Outcome outcome; /* if running */
} QueryReceipt;

typedef struct {
    uint64_t accepted, batch;
    bool duplicate;
    const QueryReceipt *queries; /* none unless it was waited for */
    size_t query_count;
} Receipt;

/* Gets a receipt or an error, never both, valid for the call. */
typedef struct {
    void (*call)(void *context, const Receipt *receipt, const Error *error);
    void *context;
} ReceiptHandler;

typedef struct {
    const char *stream, *source; /* names that have passed name_check */
    const char *idempotency_key; /* or nullptr */
    bool hold, wait;
} BatchOptions;

/* Each of the next three calls `handler` exactly once, possibly before it returns. */

/* Takes over the body, leaving an empty buffer, and parses it on the calling thread. */
void runtime_post_batch(Runtime *runtime, const BatchOptions *options, Buffer *body, ReceiptHandler handler);
void runtime_post_watermark(Runtime *runtime, const char *stream, const char *source, Millis time,
                            ReceiptHandler handler);
/* INPUT_FLUSH or INPUT_FIRE. Waits for a query that is catching up; ERROR_CONFLICT for one that is paused. */
void runtime_signal_query(Runtime *runtime, const char *name, InputKind signal, ReceiptHandler handler);

/* Senders are being turned away before they get here, so the next two seconds are not silence. */
void runtime_note_outage(Runtime *runtime);
/* Counts a batch that was refused before it reached runtime_post_batch. */
void runtime_note_refusal(Runtime *runtime, const char *name, const Error *cause);

/* ---- Streams ---- */

typedef struct {
    const char *name;
    uint64_t batches, events;
    Millis last_arrival;
} StreamSource;

/* What these views point to lives in the arena that they were made with. */
typedef struct {
    const char *name;
    uint64_t batches, events, duplicates;
    uint64_t refused;         /* since the start */
    const char *last_refusal; /* or nullptr */
    Millis last_arrival;      /* or TIME_NONE */
    Retention retention;
    uint64_t kept_batches, kept_bytes;
    Millis keys_since; /* idempotency keys are known for every batch from then on */
    const StreamSource *sources;
    size_t source_count;
    TextList queries; /* that read it */
} StreamView;

/* In order of name. */
TextList runtime_stream_names(Runtime *runtime, Arena *arena);
bool runtime_view_stream(Runtime *runtime, const char *name, Arena *arena, StreamView *view, Error *error);
/* Creates the stream if need be. */
bool runtime_set_retention(Runtime *runtime, const char *name, Retention retention, Error *error);
bool runtime_delete_stream(Runtime *runtime, const char *name, Error *error);
/* Appends the newest events, up to `limit` and about 16 MiB, oldest first, as NDJSON. */
bool runtime_newest_events(Runtime *runtime, const char *name, size_t limit, Buffer *out, Error *error);

/* ---- Queries ---- */

typedef enum {
    DEFINED_NEW,
    DEFINED_SAME,
    DEFINED_REPLACEMENT
} Defined;

typedef struct {
    const char *definition; /* the spec's text */
    uint64_t generation;
    QueryState state;
    const char *pause_reason; /* or nullptr */
    QueryStatus status;
} QueryView;

/* Takes over the plan, also when it fails. Without `replace`, another definition under the name is ERROR_CONFLICT. */
bool runtime_define_query(Runtime *runtime, Plan *plan, bool replace, Defined *defined, Error *error);
bool runtime_has_query(Runtime *runtime, const char *name);
bool runtime_delete_query(Runtime *runtime, const char *name, Error *error);
/* In order of name. */
TextList runtime_query_names(Runtime *runtime, Arena *arena);
bool runtime_view_query(Runtime *runtime, const char *name, Arena *arena, QueryView *view, Error *error);
/* nullptr if there is no such query. */
const char *runtime_waiting_for(Runtime *runtime, const char *name, Arena *arena);
/* As query_write_windows. */
bool runtime_write_windows(Runtime *runtime, const char *name, size_t limit, Buffer *out, Error *error);

/* ---- Feeds ---- */

constexpr uint64_t AFTER_OLDEST = UINT64_MAX;     /* from the oldest entry kept */
constexpr uint64_t AFTER_LATEST = UINT64_MAX - 1; /* from the next entry to come */

/* Why a block's entries came about. */
typedef struct {
    Position cause; /* of the input */
    /* The id of a generation that was going over input which a former one had answered for, or 0. Subscriptions draw
     * their ids from the same counter, so one with a lower id was there before the replacement. */
    uint64_t repeated_by;
    Millis fired_through; /* with `repeated_by`: the former one had not fired the windows after this */
} FeedOrigin;

typedef struct {
    const char *query;
    FeedKind feed;
    uint64_t after, limit;
    /* Given each span in order, on the calling thread and under no lock; returns false to stop after this one. */
    bool (*visit)(void *context, const FeedSpan *span, const FeedOrigin *origin);
    void *context;
} FeedRead;

typedef struct {
    uint64_t next;           /* the cursor after what was visited */
    uint64_t oldest, newest; /* the range kept, empty when oldest is newest + 1; also set with ERROR_GONE */
} FeedPage;

/* A limit of 0 only resolves the cursor and the range. */
bool runtime_read_feed(Runtime *runtime, const FeedRead *read, FeedPage *page, Error *error);

/* A one-time wake-up, which the caller owns and zeroes before its first use. */
typedef struct FeedWatch FeedWatch;
struct FeedWatch {
    void (*wake)(FeedWatch *watch); /* under the runtime's lock */
    void *context;
    FeedWatch *next, **link; /* the runtime's */
};

/* Wakes the watch when the feed next grows or its query is deleted. Returns false, and sets nothing, if there is an
 * entry past `after` already or no such query. */
bool runtime_watch_feed(Runtime *runtime, const char *query, FeedKind feed, uint64_t after, FeedWatch *watch);
/* True if the watch was still set; false if it never was, or its `wake` has returned. */
bool runtime_unwatch_feed(Runtime *runtime, FeedWatch *watch);

/* ---- Subscriptions: durable cursors into a feed, which retention by age respects ---- */

typedef struct {
    bool enabled;
    uint64_t delivered; /* a seq */
    uint64_t in_flight; /* the last seq of the delivery under way; none unless above `delivered` */
    uint64_t skipped;
    uint64_t epoch;         /* the subscriber's own number, to tell a replay from a retry */
    Position caused_after;  /* entries whose cause lies before this are not for the subscriber */
    uint64_t asked_through; /* a seq: the subscriber went back for the entries up to it, so none is left out */
} Progress;

typedef struct {
    uint64_t id; /* never used again within the journal */
    const char *query;
    FeedKind feed;
    const char *settings; /* the subscriber's own text, stored as it is */
    Progress progress;
} Subscription;

/* Uses `query`, `feed` and `settings`, and sets the rest. */
bool runtime_subscribe(Runtime *runtime, Subscription *subscription, bool from_earliest, Error *error);
bool runtime_unsubscribe(Runtime *runtime, uint64_t id, Error *error);
/* Those of one query, or of all for nullptr, in order of id. Deleting a query ends its subscriptions. */
const Subscription *runtime_subscriptions(Runtime *runtime, const char *query, Arena *arena, size_t *count);
/* Does not wait. `handler` is called once, with an empty receipt when the progress is durable. */
void runtime_record_progress(Runtime *runtime, uint64_t id, const Progress *progress, ReceiptHandler handler);
