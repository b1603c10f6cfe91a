/* Measures how far out of order events arrive, for the advice on `watermark.delay`. All zeros has measured nothing. */
#pragma once

#include "engine/query/query.h"

typedef struct DisorderCounts DisorderCounts;

typedef struct {
    uint64_t events;
    Millis max;
    DisorderCounts *counts; /* nullptr until an event is out of order */
} Disorder;

/* Usable timestamps of one source or key, in order of arrival. */
typedef struct {
    const Millis *times;
    size_t count;
    Millis cap;       /* a later timestamp counts as this */
    Millis reference; /* the highest timestamp that the watermark stands on; TIME_NEVER if it follows each event */
    Millis delay;     /* the query's own */
} Arrivals;

/* Given the highest timestamp before these, returns the highest after them. */
Millis disorder_measure(Disorder *disorder, const Arrivals *arrivals, Millis highest);
void disorder_report(const Disorder *disorder, Millis delay, Lateness *lateness);
void disorder_free(Disorder *disorder);

void disorder_save(const Disorder *disorder, Buffer *out);
void disorder_load(Disorder *disorder, Reader *reader);
