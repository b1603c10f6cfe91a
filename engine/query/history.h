/* What a query remembers of its batches, for its status: nothing here changes a result. */
#pragma once

#include "engine/query/compiled.h"

enum {
    HISTORY_MARKS = 16
};

/* No batch before the next mark had a timestamp above `highest`. */
typedef struct {
    Millis arrival, highest;
} ArrivalMark;

typedef struct {
    bool *has_had;  /* a value, by slot */
    size_t lacking; /* how many slots have not */
    Buffer sample;  /* a recent event, while some have not */
    uint64_t events;
} FieldWatch;

typedef struct {
    FieldWatch sides[SIDE_COUNT];
    ArrivalMark marks[HISTORY_MARKS];
    size_t mark_count;
} History;

void history_init(History *history, const Plan *plan);
void history_free(History *history);

void history_watch_fields(History *history, const Plan *plan, Side side, const Rows *rows, Bytes first_event);
void history_mark_arrival(History *history, Millis arrival, Millis highest);
/* No batch that arrived before this had a timestamp at or after `time`; TIME_NEVER if none had. */
Millis history_first_arrival(const History *history, Millis time);

void history_save(const History *history, const Plan *plan, Buffer *out);
void history_load(History *history, const Plan *plan, Reader *reader);
