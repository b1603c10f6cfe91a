/* A run of events, as one side of a join sees it. */
#pragma once

#include "engine/query/columns.h"

typedef struct {
    MatchKeys match; /* `keys` is nullptr if the stream does not feed this side */
    const Value *const *carried;
    const Millis *times;
    Arena *scratch;
    bool *duplicates; /* rows to leave out; nullptr without `dedupe` on this side */
} JoinRun;

static inline bool join_takes(const JoinRun *run, size_t row)
{
    return run->match.keys && !(run->duplicates && run->duplicates[row]);
}

/* What it makes lives in the rows' scratch arena. */
JoinRun join_prepare(const Plan *plan, Side side, const Rows *rows, const Bytes *events);
