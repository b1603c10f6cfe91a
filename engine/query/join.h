/* Interval and window joins: events of two sides go in, and pairs come out as runs of rows. */
#pragma once

#include "engine/query/join_reach.h"
#include "engine/query/join_run.h"

typedef struct Join Join;

/* Gathers pairs. Their text is borrowed from the join and from the runs it was given, so they are handed on before
 * each call below returns. */
typedef struct {
    void (*ready)(void *context, const Value *const *columns, const Millis *times, size_t count);
    void *context;
    Arena *memory; /* for the columns, which are made when first needed */
    Value **columns;
    Millis *times;
    size_t count;
} Pairs;

Join *join_new(const Plan *plan);
void join_free(Join *join);
size_t join_bytes(const Join *join);

/* Pairs the rows from `from` up to `to`, all of them later than the watermark, with the events that came before. */
void join_add(Join *join, const JoinRun runs[SIDE_COUNT], size_t from, size_t to, Millis watermark, Pairs *pairs);
/* Gives out the left events that the watermark leaves without a match, and frees what can match no more. */
void join_advance(Join *join, Millis watermark, Pairs *pairs);

/* The lowest watermark at which join_advance has work, or TIME_NEVER. */
Millis join_next_due(const Join *join);
/* The lowest watermark that rules out a match for a left event that waits for one, or TIME_NEVER. It may err early. */
Millis join_next_unmatched(const Join *join);
/* A watermark that leaves no left event waiting, or TIME_NONE if none waits. */
Millis join_last_unmatched(const Join *join);

void join_save(const Join *join, Buffer *out);
void join_load(Join *join, Reader *reader);
