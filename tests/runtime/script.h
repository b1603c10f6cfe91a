/* A seeded story for the crash simulation: rounds of requests, each of which may be repeated whole without effect. */
#pragma once

#include "engine/base/time.h"

#include <glib.h>

typedef enum {
    ROUND_BATCHES,
    ROUND_WATERMARK,
    ROUND_FLUSH,
    ROUND_FIRE,
    ROUND_DEFINE,
    ROUND_DELETE,
    ROUND_RETENTION
} RoundKind;

enum {
    ROUND_MAX_BATCHES = 3
};

typedef struct {
    const char *stream, *source;
    char *key, *events;
    bool hold;
} ScriptBatch;

typedef struct {
    RoundKind kind;
    Millis at; /* since the start */
    const char *query;
    char *definition;
    Millis watermark;
    ScriptBatch batches[ROUND_MAX_BATCHES];
    size_t batch_count;
    bool wait;
} Round;

typedef struct {
    GArray *rounds;
    GPtrArray *queries; /* the names of those that stand at the end */
    uint64_t events[2]; /* in streams "a" and "b" */
} Script;

/* Stream "a" has a small retention, so that trimming and compaction go on; "b" keeps everything for backfills. */
Script script_new(uint32_t seed, size_t round_count, size_t query_count);
void script_free(Script *script);
