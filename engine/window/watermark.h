/* The sources of one query, and the watermark that they allow: the lowest of the active ones', or the highest when
 * all are idle. Keeping it from going back is the caller's part. Every `now` is service time. */
#pragma once

#include "engine/base/heap.h"
#include "engine/base/key_table.h"
#include "engine/window/quiet.h"

#include <glib.h>

typedef enum {
    SOURCE_CLIENT,   /* posts batches and watermarks */
    SOURCE_UPSTREAM, /* a query that writes into the stream; never idle */
    SOURCE_AWAITED,  /* nameless: stands for a stream that has no source yet */
    SOURCE_KIND_COUNT
} SourceKind;

typedef struct {
    SourceKind kind;
    size_t stream;
    const char *name;
} SourceId;

typedef struct {
    SourceId id;
    Millis watermark; /* what counts */
    Millis pending;   /* what it becomes when it next advances */
    Millis highest;   /* timestamp */
    Millis heard;
    bool idle, holding, deferred;
    HeapLink rank;
    GList by_silence, by_deferral;
} Source;

typedef struct {
    Millis idle_timeout, quiet_after; /* either may be TIME_NEVER */
    size_t max_sources;
} WatermarkRules;

typedef struct {
    WatermarkRules rules;
    KeyTable by_id;                           /* of Source pointers */
    Heap active;                              /* by watermark */
    GQueue speaking, holding, idle, upstream; /* each source is in one, the longest silent first */
    GQueue deferred;                          /* those that wait for the period to end */
    Millis highest, highest_pending, heard;   /* over all sources there have been */
    size_t source_bytes;
} Watermarks;

void watermarks_init(Watermarks *watermarks, WatermarkRules rules);
void watermarks_free(Watermarks *watermarks);
size_t watermarks_bytes(const Watermarks *watermarks);

Source *watermarks_find(const Watermarks *watermarks, SourceId id);
/* The source, which has just spoken or is to be waited for from now on. It is valid until another one is heard. */
Source *watermarks_hear(Watermarks *watermarks, SourceId id, Millis now);
/* Looks at every source. */
bool watermarks_stream_has_others(const Watermarks *watermarks, const Source *source);
void watermarks_forget(Watermarks *watermarks, Source *source);
/* For a source that has just been heard. */
void watermarks_set_holding(Watermarks *watermarks, Source *source, bool holding);

/* Raises what the source's watermark is to become. */
void watermarks_propose(Watermarks *watermarks, Source *source, Millis watermark);
/* Raises the source's watermark itself. */
void watermarks_raise(Watermarks *watermarks, Source *source, Millis watermark);
/* Leaves the source's pending watermark for watermarks_end_period to raise it to. */
void watermarks_defer(Watermarks *watermarks, Source *source);
void watermarks_end_period(Watermarks *watermarks);

/* When the source is to be left out, or TIME_NEVER. */
Millis watermarks_idle_at(const Watermarks *watermarks, const Source *source);
/* The earliest of those. */
Millis watermarks_next_idle(const Watermarks *watermarks);
void watermarks_leave_out_idle(Watermarks *watermarks, Millis now);

Quiet watermarks_quiet(const Watermarks *watermarks);
/* What the sources allow, quiet time included; TIME_NONE while one is waited for. */
Millis watermarks_allowed(const Watermarks *watermarks, Millis now);

static inline size_t watermarks_source_count(const Watermarks *watermarks)
{
    return watermarks->by_id.count;
}

static inline Source *watermarks_source(const Watermarks *watermarks, size_t index)
{
    return *(Source **)key_table_payload(&watermarks->by_id, (uint32_t)index);
}

void watermarks_save(const Watermarks *watermarks, Buffer *out);
/* Into freshly initialised watermarks, which can be freed even if the reader failed. */
void watermarks_load(Watermarks *watermarks, size_t stream_count, Reader *reader);
