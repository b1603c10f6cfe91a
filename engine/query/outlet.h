/* Numbers what a query gives out during one input, and hands it over in bounded pieces. */
#pragma once

#include "engine/query/compiled.h"
#include "engine/query/query.h"

/* Empty between inputs; only their capacity is kept. */
typedef struct {
    FeedBlockWriter feeds[FEED_COUNT];
    Buffer into;
} OutletBuffers;

typedef struct {
    const QueryOutput *output;
    const ResultLayout *layout;
    OutputNumbers *next;
    OutletBuffers *buffers;
    bool muted; /* nothing more is handed over */
} Outlet;

/* Returns the result's seq. */
uint64_t outlet_add_result(Outlet *outlet, const Result *result);
void outlet_add_late(Outlet *outlet, const LateEntry *entry);
/* One line of NDJSON. */
void outlet_add_into(Outlet *outlet, Bytes event);
/* Hands over the rest. The watermark, unless TIME_NONE, follows the events written into a stream. */
void outlet_finish(Outlet *outlet, Millis into_watermark);

/* Appends a result as the line that `into` writes. `time` is its `ts`, or TIME_NONE for an event that has one. */
void into_event_write(Buffer *out, const Plan *plan, const Result *result, Millis time);
