/* A query's definition as plain data, with defaults filled in. Text that was not given is nullptr. */
#pragma once

#include "engine/event/timestamp.h"
#include "engine/window/windows.h"

typedef struct {
    const char **items;
    size_t count;
} TextList;

/* Output names and their expressions, in the order written. */
typedef struct {
    const char **names, **expressions;
    size_t count;
} OutputList;

typedef enum {
    TIME_PROCESSING, /* ingestion time too: both are the wall time recorded with the batch */
    TIME_EVENT
} TimeKind;

typedef struct {
    TimeKind kind;
    const char *field, *format, *zone;
    TimeUnit unit;
} TimeSpec;

typedef enum {
    ADVANCE_PER_BATCH,
    ADVANCE_PER_EVENT,
    ADVANCE_PERIODICALLY
} Advance;

typedef struct {
    Millis delay;
    Advance advance;
    Millis period;
    const char *field;
    TextList sources;
    Millis idle_timeout, quiet_after, max_future; /* each may be TIME_NEVER */
    bool per_key;
} WatermarkSpec;

typedef struct {
    WindowShape shape;
    const char *gap_by, *zone;
} WindowSpec;

typedef struct {
    uint64_t count; /* or 0 */
    Millis every;   /* or 0 */
    const char *when;
    bool purge;
} TriggerSpec;

typedef enum {
    EMIT_UPDATES,
    EMIT_FINAL,
    EMIT_CHANGES
} Emit;

typedef enum {
    JOIN_INNER,
    JOIN_LEFT,
    JOIN_ANTI
} JoinType;

typedef struct {
    const char *stream; /* nullptr without a join */
    TextList on;
    JoinType type;
    Millis lower, upper; /* `within` */
    WindowSpec window;   /* WINDOW_NONE for an interval join */
} JoinSpec;

typedef struct {
    uint64_t n; /* 0 without a ranking */
    const char *by;
    bool ascending;
    TextList per;
} TopSpec;

typedef struct {
    TextList by; /* empty without deduplication */
    Millis within;
} DedupeSpec;

typedef struct {
    Millis age;
    uint64_t size;
} Retention;

constexpr Retention DEFAULT_RETENTION = {7 * DAY, (uint64_t)10 << 30};

typedef struct {
    const char *name;
    TextList streams;
    bool start_latest;
    TimeSpec time;
    WatermarkSpec watermark;
    Millis allowed_lateness;
    const char *where, *having, *into;
    TextList key_by;
    WindowSpec window;
    OutputList aggregates, select;
    TriggerSpec trigger;
    Emit emit;
    JoinSpec join;
    TopSpec top;
    DedupeSpec dedupe;
    Retention retention;
    const char *text; /* the whole definition as canonical JSON: equal text is an equal query */
    Arena memory;     /* holds all of the above */
} QuerySpec;
