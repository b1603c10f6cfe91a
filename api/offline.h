/* One query without a journal, for `tidemark run` and previews. One thread at a time. */
#pragma once

#include "engine/query/query.h"

typedef struct {
    /* Given each block of entries as it is made. Returns false to be given no more of that feed from this input. */
    bool (*take)(void *context, const FeedSpan *span);
    void *context;
} EntrySink;

typedef struct {
    Plan *plan;
    Query *query;
    EntrySink sink;
    uint64_t entries[FEED_COUNT]; /* made so far */
    Stamp now;
    Outcome outcome; /* of the last input */
    bool muted[FEED_COUNT];
} Offline;

/* The definition need not give its name or stream. */
Plan *offline_compile(Bytes definition, Error *error);
bool offline_open(Offline *offline, Bytes definition, EntrySink sink, Error *error);
void offline_close(Offline *offline);

/* The stream's index among those that the query reads. */
bool offline_find_stream(const Offline *offline, const char *name, size_t *stream, Error *error);
/* Applies the input as arriving now. */
void offline_apply(Offline *offline, Input input);
/* Parses `events` and applies them with the `stream`, `source` and `hold` of `input`. */
bool offline_apply_batch(Offline *offline, Input input, Buffer *events, Error *error);
/* How long until an INPUT_TICK would do something, or TIME_NEVER. */
Millis offline_time_to_tick(Offline *offline);
