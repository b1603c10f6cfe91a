/* One query as a state machine: inputs go in, feed entries come out.
 *
 * It reads no clock and does no I/O. Its output is a function of its inputs alone, and is the same whether or not it
 * was saved, loaded or inspected between them. One thread at a time. */
#pragma once

#include "engine/base/name.h"
#include "engine/event/batch.h"
#include "engine/query/feed_block.h"
#include "engine/query/plan.h"

typedef enum {
    INPUT_TICK, /* only time has passed; an extra one changes nothing. A query starts at its first input of any kind. */
    INPUT_BATCH,
    INPUT_WATERMARK,
    INPUT_FLUSH,
    INPUT_FIRE,
    INPUT_END,            /* the input is over, for offline runs: every window closes, whatever the clock says */
    INPUT_UPSTREAM_JOINS, /* the query named by `source` writes into the stream; may be repeated */
    INPUT_UPSTREAM_LEAVES,
} InputKind;

typedef struct {
    InputKind kind;
    Stamp at;
    size_t stream; /* an index into plan_streams */
    const char *source;
    const Batch *batch; /* has columns for at least plan_fields, in any slots */
    bool hold;
    bool from_upstream; /* a batch from the query named by `source`, followed by `watermark` unless that is TIME_NONE */
    Millis watermark;
} Input;

/* Where a query stands in each of its outputs: the number of the next entry, from 1. */
typedef struct {
    uint64_t feeds[FEED_COUNT];
    uint64_t into;
} OutputNumbers;

typedef struct {
    /* Entries numbered below these are on record already: a replay counts them and hands them to nobody. */
    OutputNumbers recorded;
    /* About 64 KiB at most, or one larger entry. The callee may take the bytes, leaving an empty buffer. */
    void (*block)(void *context, FeedKind feed, Buffer *block, uint32_t count);
    /* For `into`: a bounded piece of NDJSON, possibly empty; the number of the event after it; and the watermark that
     * follows it, or TIME_NONE. The callee may take the bytes. */
    void (*into)(void *context, Buffer *events, uint64_t next_number, Millis watermark);
    void *context;
    /* State bytes past which the input is given up, for a small batch can open millions of windows; 0 for no limit. */
    uint64_t state_ceiling;
} QueryOutput;

/* What one input did, for its receipt. */
typedef struct {
    uint64_t results, late, future, invalid;
    Millis watermark;
    /* If not 0, its size when it passed the ceiling. What was handed over is right but not all, and the query must get
     * no more input and not be saved. */
    uint64_t outgrown_at;
    char detail[320]; /* the first cause of a future or invalid event, or empty */
} Outcome;

typedef struct {
    char name[NAME_SIZE];
    const char *stream; /* the plan's text */
    Millis watermark;
    bool idle, holding;
} SourceStatus;

enum {
    LATENESS_ADVICE_MAX = 8
};

/* How far out of order events arrive. */
typedef struct {
    uint64_t events; /* measured; nothing else is set when 0 */
    Millis p50, p99, max;
    size_t advice_count;
    struct {
        Millis delay;
        double share_behind;
    } advice[LATENESS_ADVICE_MAX];
} Lateness;

/* Everything it points to, but for the plan's text, lives in the arena that it was made with. */
typedef struct {
    Millis watermark, closed_through; /* or TIME_NONE */
    uint64_t events, results, late, future, invalid, open_windows, state_bytes;
    const SourceStatus *sources;
    size_t source_count;
    const char *waiting_for;
    TextList warnings;
    Lateness lateness;
} QueryStatus;

typedef struct Query Query;

/* The plan outlives the query. `first_seq` is by FeedKind. */
Query *query_new(const Plan *plan, uint64_t generation, const uint64_t *first_seq);
/* For a new query that replaces one which has passed on that watermark: only later windows go `into` the stream. */
void query_continue_into(Query *query, Millis watermark);
void query_free(Query *query);

/* Runs the timers due by `input->at` in order, each at its own deadline, then applies the input. All that comes of it
 * has been handed to `output` on return. */
void query_apply(Query *query, const Input *input, const QueryOutput *output, Outcome *outcome);
/* A tick is worth its record once either clock reaches its member here. Both are TIME_NEVER for a query at rest. */
Stamp query_next_deadline(const Query *query);
/* Constant time. */
size_t query_state_bytes(const Query *query);
/* The arrival (wall time) of the oldest input that a window still open may hold, or TIME_NEVER; it may err early. */
Millis query_oldest_open_arrival(const Query *query);
/* Windows whose last instant is later than this still owe their result; TIME_NEVER if none does or none can say. */
Millis query_fired_through(const Query *query);

void query_status(const Query *query, Stamp now, Arena *arena, QueryStatus *status);
/* Only the sentence, which is cheaper. */
const char *query_waiting_for(const Query *query, Stamp now, Arena *arena);
/* Appends a JSON array of up to `limit` open windows, each with its key, window and values. */
void query_write_windows(Query *query, size_t limit, Buffer *out);

void query_save(const Query *query, Buffer *out);
/* nullptr if the bytes are not what query_save wrote under this plan. */
Query *query_load(const Plan *plan, Bytes saved);
