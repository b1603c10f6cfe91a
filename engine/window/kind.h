/* What the kinds of window state share: the table of operations that each fills in, the rules about time, and the
 * way a table of keys is saved. Private to this folder. */
#pragma once

#include "engine/window/changes.h"

#include <glib.h>

enum {
    RUN_ROWS = 256 /* rows are taken this many at a time, so that their cache misses overlap */
};

typedef struct Outbox Outbox;

/* Each is the function of windows.h with that name. An operation that means nothing for a kind is nullptr. */
typedef struct {
    size_t size; /* of the kind's struct, which begins with a Windows and starts out as zeros */
    void (*init)(Windows *windows);
    void (*clear)(Windows *windows);
    void (*add)(Windows *windows, const WindowEvents *events, const uint32_t *rows, size_t count, Outbox *outbox);
    void (*prefetch)(const Windows *windows, int depth); /* from depth 1 */
    void (*advance)(Windows *windows, Outbox *outbox);   /* the watermark has just been raised */
    void (*fire_changed)(Windows *windows, Outbox *outbox);
    void (*close_partial)(Windows *windows, Outbox *outbox);
    void (*list)(Windows *windows, Outbox *outbox);
    Millis (*next_due)(const Windows *windows);
    Millis (*closing_watermark)(const Windows *windows);
    Millis (*earliest_time)(const Windows *windows);
    uint64_t (*open_count)(const Windows *windows);
    void (*save)(const Windows *windows, Buffer *out);
    void (*load)(Windows *windows, Reader *reader); /* leaves something that can be cleared, whatever it read */
} WindowKind;

extern const WindowKind FIXED_WINDOWS, SESSION_WINDOWS, COUNT_WINDOWS;

struct Windows {
    const WindowKind *kind;
    const WindowRules *rules;
    Millis watermark;
    size_t bytes;     /* every table and state is charged to this */
    Changes *changes; /* or nullptr */
    uint32_t state_size;
    bool states_are_bounded;
    bool copies_are_large; /* one was, so states are lent from then on; no output depends on it */
    bool changed;          /* events came since windows_fire_changed */
    bool signalled;        /* windows_fire_changed has run, so any window may have an early result */
};

/* The watermark that closes a window. */
static inline Millis closing_time(const WindowRules *rules, Millis end)
{
    return end - 1 + rules->allowed_lateness;
}

/* The watermark that fires a window on time. */
static inline Millis firing_time(const WindowRules *rules, Millis end)
{
    return rules->final_only ? closing_time(rules, end) : end - 1;
}

static inline bool window_is_closed(const Windows *windows, Millis end)
{
    return closing_time(windows->rules, end) <= windows->watermark;
}

/* An event that enters such a window fires it at once, as late. */
static inline bool window_is_past_due(const Windows *windows, Millis end)
{
    return firing_time(windows->rules, end) <= windows->watermark;
}

/* For an event that entered no window. */
static inline bool event_is_late(const Windows *windows, Millis time)
{
    return time + windows->rules->allowed_lateness <= windows->watermark;
}

/* Whether single events can fire a window that the watermark has not reached. */
static inline bool has_event_trigger(const WindowRules *rules)
{
    return rules->trigger_count || rules->trigger_when;
}

static inline void state_merge(Windows *windows, void *into, const void *from)
{
    aggregates_merge(windows->rules->aggregates, into, from, &windows->bytes);
}

static inline void state_clear(Windows *windows, void *state)
{
    aggregates_clear(windows->rules->aggregates, state, &windows->bytes);
}

/* Into an empty state; leaves `from` empty. */
static inline void state_move(const Windows *windows, void *into, void *from)
{
    memcpy(into, from, windows->state_size);
    memset(from, 0, windows->state_size);
}

/* An empty state that lasts until the calling function returns. */
#define temporary_state(windows) g_alloca0((windows)->state_size + 1)

/* How to treat the payloads of one kind of key table. */
typedef struct {
    size_t (*size)(const Windows *windows);
    void (*clear)(Windows *windows, void *payload); /* or nullptr */
    void (*save)(const Windows *windows, const void *payload, Buffer *out);
    void (*load)(Windows *windows, void *payload, Reader *reader);
} PayloadType;

void table_init(Windows *windows, KeyTable *table, const PayloadType *type);
void table_clear(Windows *windows, KeyTable *table, const PayloadType *type);
/* The number of entries, then each one's key and payload, in the table's order. */
void table_save(const Windows *windows, const KeyTable *table, const PayloadType *type, Buffer *out);
void table_load(Windows *windows, KeyTable *table, const PayloadType *type, Reader *reader);

/* A signed number; one outside the inclusive bounds fails the reader and reads as `lowest`. */
int64_t get_between(Reader *reader, int64_t lowest, int64_t highest);
