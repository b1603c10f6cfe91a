/* Feed entries as they are stored: a run of consecutive entries in a compact block that needs nothing else to be
 * read, not even its query's definition. */
#pragma once

#include "engine/window/windows.h"

typedef enum {
    FEED_RESULTS,
    FEED_LATE,
    FEED_COUNT
} FeedKind;

typedef enum {
    LATE_BEHIND_WATERMARK,
    LATE_FUTURE,
    LATE_INVALID
} LateReason;

/* What the results of one query have in common. */
typedef struct {
    const Bytes *key_names, *value_names;
    size_t key_count, value_count;
    bool whole_event;    /* no value names: the one value is a JSON object that stands for `values` */
    uint64_t generation; /* shown from 2 on */
} ResultLayout;

typedef enum {
    PASSING_UNSTATED,
    PASSING_STARTED,
    PASSING_STOPPED
} Passing;

typedef struct {
    Bytes key; /* as key_bytes gives it */
    Interval window;
    const Value *values; /* nullptr withdraws the results that it replaces */
    Timing timing;
    bool final;
    Passing passing;
    const uint64_t *replaces;
    size_t replaces_count;
} Result;

typedef struct {
    LateReason reason;
    Bytes detail, source;
    Millis time, watermark; /* either may be TIME_NONE */
    Bytes event;            /* stored minified */
} LateEntry;

/* All zeros is an empty writer. One block holds results or late entries, never both. */
typedef struct {
    Buffer bytes;
    uint32_t count;
    Interval last_window;
} FeedBlockWriter;

void feed_block_add_result(FeedBlockWriter *writer, const ResultLayout *layout, const Result *result);
void feed_block_add_late(FeedBlockWriter *writer, const LateEntry *entry);

/* Some consecutive entries of one block. */
typedef struct {
    FeedKind feed;
    Bytes block;
    uint64_t block_seq; /* of the block's first entry */
    uint32_t skip, count;
} FeedSpan;

/* Appends each entry as one line of JSON, followed by `separator`. False if the block is malformed. */
bool feed_span_write_json(const FeedSpan *span, char separator, Buffer *out);

/* For other renderings. What the callbacks are given lasts for the call; only the one for the span's feed is needed. */
typedef struct {
    void (*result)(void *context, uint64_t seq, const ResultLayout *layout, const Result *result);
    void (*late)(void *context, uint64_t seq, const LateEntry *entry);
    void *context;
} FeedVisitor;

bool feed_span_visit(const FeedSpan *span, const FeedVisitor *visitor);
