/* The open windows of one query: events go in, the watermark moves, firings come out.
 *
 * Nothing here reads a clock or knows of sources or feeds. The firings, and their order, depend only on the calls
 * made, and are the same after a save and a load. */
#pragma once

#include "engine/aggregate/aggregates.h"
#include "engine/base/key.h"
#include "engine/event/zone.h"

enum {
    MAX_WINDOWS_PER_EVENT = 100000,
    MAX_FILLED_WINDOWS = 1000000 /* after one event */,
    WINDOWS_PREFETCH_DEPTHS = 3
};

typedef enum {
    WINDOW_NONE,
    WINDOW_TUMBLING,
    WINDOW_SLIDING,
    WINDOW_CUMULATING,
    WINDOW_SESSION,
    WINDOW_COUNT,
    WINDOW_GLOBAL,
} WindowType;

/* A length that may follow a calendar. One member is set, the one for the unit in which it was written. */
typedef struct {
    Millis millis;
    int64_t days;   /* 24 hours each without a zone */
    int64_t weeks;  /* from Monday in a zone; without one aligned to the epoch, like any other length */
    int64_t months; /* a year is 12 */
} Period;

/* Members that do not apply are zero. */
typedef struct {
    WindowType type;
    Period size;
    Period slide; /* a cumulating window's step too */
    Millis offset;
    Millis fill;
    Millis gap, max_size;
    uint64_t count_size, count_slide;
} WindowShape;

typedef struct {
    WindowShape shape;
    const Zone *zone;
    const Aggregates *aggregates;
    Millis allowed_lateness;
    uint64_t trigger_count; /* or 0 */
    bool trigger_when;      /* ask the sink after each event */
    bool purge;
    bool final_only; /* no firing but one, on time, as a window closes */
} WindowRules;

/* Refuses shapes and combinations that cannot work; the error points into the definition, as in /window/slide. */
bool window_rules_check(const WindowRules *rules, Error *error);

typedef struct {
    Millis start, end; /* both TIME_NONE for count and global windows */
} Interval;

static inline bool interval_equal(Interval left, Interval right)
{
    return left.start == right.start && left.end == right.end;
}

static inline bool interval_contains(Interval interval, Millis time)
{
    return time >= interval.start && time < interval.end;
}

typedef enum {
    TIMING_EARLY,
    TIMING_ON_TIME,
    TIMING_LATE
} Timing;

typedef struct {
    const Key *key;
    Interval window;
    Timing timing;
    bool final; /* the firing also closed or purged the window, or it is a count window's */
    /* The windows of this key whose last firing this one supersedes: itself, or the sessions merged into it. It may
     * name a window that never fired. */
    const Interval *supersedes;
    size_t supersedes_count;
} Firing;

/* Called from within the functions below; what it is given lasts for the call. */
typedef struct {
    /* states[i] is the aggregate state of firings[i]. A large firing comes in many bounded calls. */
    void (*fired)(void *context, const Firing *firings, void *const *states, size_t count);
    /* The row entered no window and is past the allowed lateness. */
    void (*late)(void *context, uint32_t row);
    bool (*when)(void *context, const Key *key, void *state);
    void *context;
    /* The window has closed, so its last firing, which was not final, now stands for good. May be nullptr. */
    void (*closed)(void *context, const Key *key, Interval window);
    /* Asked before an event enters so many windows besides its first; false leaves the event out. May be nullptr. */
    bool (*has_room)(void *context, uint64_t windows);
} WindowSink;

/* Columns, by row. */
typedef struct {
    const Key *keys;
    const Millis *times;
    const Millis *gaps; /* positive, for sessions with a gap per event; or nullptr */
    const AggregateInput *input;
} WindowEvents;

typedef struct Windows Windows;

/* Cheap while empty. The rules have passed window_rules_check, and outlive the windows. */
Windows *windows_new(const WindowRules *rules);
void windows_free(Windows *windows);

/* Adds the listed rows, in order, under the current watermark. */
void windows_add(Windows *windows, const WindowEvents *events, const uint32_t *rows, size_t count,
                 const WindowSink *sink);
/* For a caller that adds a few events each to many Windows: starts to load what windows_add will read. Each depth, from
 * 0, follows pointers that the one before has loaded. */
void windows_prefetch(const Windows *windows, int depth);
/* Raises the watermark, firing in order of window end. */
void windows_advance(Windows *windows, Millis watermark, const WindowSink *sink);
/* Fires each open window that changed since it last fired, and leaves it open. */
void windows_fire_changed(Windows *windows, const WindowSink *sink);
/* Fires and closes partial count windows; nothing for other kinds. */
void windows_close_partial(Windows *windows, const WindowSink *sink);

/* Shows up to `limit` open windows, as they stand, to `sink->fired`. Changes no later firing. */
void windows_list(Windows *windows, size_t limit, const WindowSink *sink);
/* The lowest watermark at which something fires or closes, or TIME_NEVER. Visits no key. */
Millis windows_next_due(const Windows *windows);
/* The lowest watermark that closes every open time window, or TIME_NONE. */
Millis windows_closing_watermark(const Windows *windows);
/* No event in an open window is older: TIME_NEVER if none is open, TIME_NONE for count and global windows. Quick, and
 * so for sessions it may err early, and differ after a load. */
Millis windows_earliest_time(const Windows *windows);
uint64_t windows_open_count(const Windows *windows);
/* Constant time. */
size_t windows_bytes(const Windows *windows);

void windows_save(const Windows *windows, Buffer *out);
/* nullptr, with the reader failed, if the bytes are not what windows_save wrote under these rules. */
Windows *windows_load(const WindowRules *rules, Reader *reader);
