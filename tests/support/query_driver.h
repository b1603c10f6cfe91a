/* Runs one query in a test: definition JSON and events in, feed entries out as JSON, on a clock that the test moves.
 * Text that a function returns lasts until the next call on the same driver. Bad arguments abort. */
#pragma once

#include "engine/query/query.h"

typedef struct {
    Plan *plan;
    Query *query;
    Stamp now;                 /* stamps every input; a test may move it forward by itself */
    Outcome outcome;           /* of the last input */
    Buffer feeds[FEED_COUNT];  /* NDJSON not yet taken */
    uint64_t next[FEED_COUNT]; /* the next seq */
    Buffer into;               /* NDJSON not yet taken */
    Millis into_watermark;     /* the last one passed on, or TIME_NONE */
    QueryOutput output;        /* fills the buffers above */
    Buffer text;
    Arena memory;
} QueryDriver;

/* The clocks at which a driver starts: 2026-01-01T00:00:00Z, after an hour of service. */
#define DRIVER_START ((Stamp){1767225600000, HOUR})

/* The name defaults to "q" and the stream to "s". The query starts with a tick at DRIVER_START. nullptr if the
 * definition is refused; without an `error` that aborts. */
QueryDriver *driver_new(const char *definition, Error *error);
void driver_free(QueryDriver *driver);

/* Applies any input, stamped with `now`. Its source defaults to "default"; `events` is a batch's body, or nullptr. */
void driver_apply(QueryDriver *driver, Input input, const char *events);
/* A batch from the default source of the first stream. */
void driver_send(QueryDriver *driver, const char *events);
/* Moves both clocks, then ticks. */
void driver_wait(QueryDriver *driver, Millis duration);
/* Replaces the query by what its snapshot loads as. */
void driver_reload(QueryDriver *driver);

/* The entries since the last call for that feed, as NDJSON. */
const char *driver_take(QueryDriver *driver, FeedKind feed);
/* The events written `into` a stream since the last call, as NDJSON. */
const char *driver_take_into(QueryDriver *driver);
/* The open windows, as a JSON array. */
const char *driver_windows(QueryDriver *driver);
QueryStatus driver_status(QueryDriver *driver);
