/* Session windows: a list of sessions for each key, and at most one timer for each key.
 *
 * A key's deadline is the next watermark that fires or closes one of its sessions. Nearly every event moves a deadline
 * on, so timers are kept loosely:
 *
 * - Only a key whose deadline is within the horizon needs a timer. When the timers run out, one pass over all keys
 *   moves the horizon on to cover the next eighth of them.
 * - A timer may be earlier than its deadline, and is put right when it comes first. Between calls the first is right.
 * - A timer that differs from the one noted in its entry is void.
 *
 * Saved as the table of lists. No output depends on the horizon, so the timers are made afresh. */
#include "engine/base/order.h"
#include "engine/window/session_list.h"
#include "engine/window/timers.h"

#include <stdlib.h>

enum {
    FEW_KEYS = 64, /* up to this many, all have timers: the horizon is TIME_NEVER */
    SAMPLES = 32,
    HORIZON_SAMPLE = SAMPLES / 8
};

typedef struct {
    Millis timer;     /* or TIME_NEVER */
    SessionList list; /* empty only during a run of rows */
} KeySessions;

typedef struct {
    Windows base;
    KeyTable keys;
    Timers timers;
    Millis horizon;
    Millis earliest; /* no session starts before it; raised only when the timers are renewed */
} Sessions;

static size_t key_size(const Windows *windows)
{
    return sizeof(KeySessions) + TALLY_PAYLOAD.size(windows);
}

static void key_clear(Windows *windows, void *payload)
{
    SessionList *list = &((KeySessions *)payload)->list;
    while (!session_list_is_empty(list))
        session_list_close_first(windows, list);
}

static void key_save(const Windows *windows, const void *payload, Buffer *out)
{
    session_list_save(windows, &((const KeySessions *)payload)->list, out);
}

static void key_load(Windows *windows, void *payload, Reader *reader)
{
    session_list_load(windows, &((KeySessions *)payload)->list, reader);
}

static const PayloadType KEY_PAYLOAD = {key_size, key_clear, key_save, key_load};

static KeySessions *key_at(const Sessions *sessions, uint32_t entry)
{
    return key_table_payload(&sessions->keys, entry);
}

static void sessions_init(Windows *windows)
{
    Sessions *sessions = (Sessions *)windows;
    table_init(windows, &sessions->keys, &KEY_PAYLOAD);
    sessions->horizon = sessions->earliest = TIME_NEVER;
}

static void sessions_clear(Windows *windows)
{
    Sessions *sessions = (Sessions *)windows;
    table_clear(windows, &sessions->keys, &KEY_PAYLOAD);
    timers_free(&sessions->timers);
}

static void set_timer(Sessions *sessions, uint32_t entry, Millis due)
{
    bool needed = due <= sessions->horizon && due != TIME_NEVER;
    key_at(sessions, entry)->timer = needed ? due : TIME_NEVER;
    if (needed) {
        timers_add(&sessions->timers, (Timer){due, entry});
        sessions->base.bytes += sizeof(Timer);
    }
}

static void drop_first_timer(Sessions *sessions)
{
    timers_remove_first(&sessions->timers);
    sessions->base.bytes -= sizeof(Timer);
}

static void postpone_first_timer(Sessions *sessions, KeySessions *keyed, Millis due)
{
    keyed->timer = due <= sessions->horizon ? due : TIME_NEVER;
    if (due <= sessions->horizon)
        timers_postpone_first(&sessions->timers, due);
    else
        drop_first_timer(sessions);
}

static void remove_key(Sessions *sessions, uint32_t entry)
{
    key_table_remove(&sessions->keys, entry);
    if (entry < sessions->keys.count)
        set_timer(sessions, entry, key_at(sessions, entry)->timer);
}

/* The first session that a watermark of `passed` has not fired, or nullptr. */
static Session *first_unfired(const WindowRules *rules, const SessionList *list, Millis passed)
{
    return session_ending_after(list, MAX(passed, TIME_MIN - 1) - firing_time(rules, 0));
}

static Millis next_deadline(const WindowRules *rules, const SessionList *list, Millis passed)
{
    Millis closes = closing_time(rules, session_list_first(list)->window.end);
    const Session *unfired = rules->allowed_lateness ? first_unfired(rules, list, passed) : nullptr;
    return unfired ? MIN(closes, firing_time(rules, unfired->window.end)) : closes;
}

static Millis choose_horizon(const Sessions *sessions, Millis passed)
{
    if (sessions->keys.count <= FEW_KEYS)
        return TIME_NEVER;
    Millis deadlines[SAMPLES];
    for (uint32_t i = 0; i < SAMPLES; i++) {
        uint32_t fraction = i * 2654435769U; /* steps of the golden ratio fall in with no pattern among the keys */
        uint32_t entry = (uint32_t)((uint64_t)fraction * sessions->keys.count >> 32);
        deadlines[i] = next_deadline(sessions->base.rules, &key_at(sessions, entry)->list, passed);
    }
    qsort(deadlines, SAMPLES, sizeof *deadlines, compare_signed);
    return deadlines[HORIZON_SAMPLE];
}

static Millis earliest_start(const Sessions *sessions)
{
    Millis earliest = TIME_NEVER;
    for (uint32_t entry = 0; entry < sessions->keys.count; entry++)
        earliest = MIN(earliest, session_list_first(&key_at(sessions, entry)->list)->window.start);
    return earliest;
}

/* Everything due by `passed` has been done. */
static void renew_timers(Sessions *sessions, Millis passed)
{
    sessions->base.bytes -= sessions->timers.count * sizeof(Timer);
    timers_free(&sessions->timers);
    sessions->earliest = earliest_start(sessions);
    sessions->horizon = choose_horizon(sessions, passed);
    for (uint32_t entry = 0; entry < sessions->keys.count; entry++)
        set_timer(sessions, entry, next_deadline(sessions->base.rules, &key_at(sessions, entry)->list, passed));
}

static void settle_timers(Sessions *sessions)
{
    while (sessions->timers.count) {
        Timer first = sessions->timers.heap[0];
        KeySessions *keyed = first.entry < sessions->keys.count ? key_at(sessions, first.entry) : nullptr;
        if (!keyed || keyed->timer != first.due) {
            drop_first_timer(sessions);
            continue;
        }
        Millis deadline = next_deadline(sessions->base.rules, &keyed->list, first.due - 1);
        if (deadline == first.due)
            return;
        postpone_first_timer(sessions, keyed, deadline);
    }
    renew_timers(sessions, sessions->horizon);
}

static void add_event(Sessions *sessions, uint32_t entry, Interval own, const WindowEvents *events, uint32_t row,
                      Outbox *outbox)
{
    Windows *windows = &sessions->base;
    KeySessions *keyed = key_at(sessions, entry);
    Interval window = session_list_reach(&keyed->list, own, windows->rules->shape.max_size);
    if (window_is_closed(windows, window.end)) {
        outbox->sink->late(outbox->sink->context, row);
        return;
    }
    bool late = window_is_past_due(windows, window.end);
    Millis due = (late ? closing_time : firing_time)(windows->rules, window.end);
    if (session_list_is_empty(&keyed->list) || due < keyed->timer)
        set_timer(sessions, entry, due);

    Session *session = session_list_merge(windows, &keyed->list, window);
    sessions->earliest = MIN(sessions->earliest, window.start);
    Tally *tally = session_tally(session);
    tally_add(windows, tally, events, row);
    if (late || trigger_fires(outbox, &events->keys[row], tally->fresh, tally->state))
        session_fire(outbox, &events->keys[row], session, late ? TIMING_LATE : TIMING_EARLY);
}

/* The common case of add_event: the event meets one session and no other, and nothing fires. nullptr in any other. */
static inline Session *extend_session(const Windows *windows, SessionList *list, Interval own)
{
    if (session_list_is_empty(list))
        return nullptr;
    Millis next_start = TIME_NEVER, max_size = windows->rules->shape.max_size;
    Session *session = &list->newest;
    if (list->older && own.start < session->window.start)
        session = session_list_nearest(list, own.start, &next_start);
    Interval window = session->window, merged = {MIN(window.start, own.start), MAX(window.end, own.end)};
    if (own.start > window.end || own.end < window.start || own.end >= next_start ||
        window_is_past_due(windows, window.end) || (max_size && merged.end - merged.start > max_size))
        return nullptr;
    session->window = merged;
    return session;
}

static void add_run(Sessions *sessions, const WindowEvents *events, const uint32_t *rows, size_t count, Outbox *outbox)
{
    Windows *windows = &sessions->base;
    bool triggered = has_event_trigger(windows->rules);
    uint32_t entries[RUN_ROWS], known = sessions->keys.count;
    key_table_insert_rows(&sessions->keys, events->keys, rows, count, entries);
    Additions additions;
    additions.count = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t row = rows[i];
        Millis time = events->times[row], gap = events->gaps ? events->gaps[row] : windows->rules->shape.gap;
        Interval own = {time, time + MIN(gap, DURATION_MAX)};
        SessionList *list = &key_at(sessions, entries[i])->list;
        Session *extended = triggered ? nullptr : extend_session(windows, list, own);
        if (extended) {
            sessions->earliest = MIN(sessions->earliest, time);
            additions_note(&additions, session_tally(extended), row);
            continue;
        }
        if (!session_list_is_empty(list))
            additions_apply(windows, &additions, events);
        add_event(sessions, entries[i], own, events, row, outbox);
    }
    additions_apply(windows, &additions, events);
    for (uint32_t entry = sessions->keys.count; entry-- > known;)
        if (session_list_is_empty(&key_at(sessions, entry)->list))
            remove_key(sessions, entry);
}

static void sessions_add(Windows *windows, const WindowEvents *events, const uint32_t *rows, size_t count,
                         Outbox *outbox)
{
    Sessions *sessions = (Sessions *)windows;
    for (size_t done = 0; done < count; done += RUN_ROWS) {
        add_run(sessions, events, rows + done, MIN(count - done, (size_t)RUN_ROWS), outbox);
        if (sessions->horizon == TIME_NEVER && sessions->keys.count > FEW_KEYS)
            renew_timers(sessions, windows->watermark);
    }
    settle_timers(sessions);
}

static void run_first_timer(Sessions *sessions, Outbox *outbox)
{
    Windows *windows = &sessions->base;
    Timer timer = sessions->timers.heap[0];
    KeySessions *keyed = key_at(sessions, timer.entry);
    const Key *key = key_table_key(&sessions->keys, timer.entry);
    Session *unfired = first_unfired(windows->rules, &keyed->list, timer.due - 1);
    if (unfired && firing_time(windows->rules, unfired->window.end) == timer.due &&
        !tally_is_purged(windows, session_tally(unfired)))
        session_fire(outbox, key, unfired, TIMING_ON_TIME);
    const Session *oldest = session_list_first(&keyed->list);
    if (closing_time(windows->rules, oldest->window.end) == timer.due) {
        if (oldest->standing)
            outbox_report_closed(outbox, key, oldest->window);
        session_list_close_first(windows, &keyed->list);
    }

    if (session_list_is_empty(&keyed->list)) {
        drop_first_timer(sessions);
        remove_key(sessions, timer.entry);
    } else {
        postpone_first_timer(sessions, keyed, next_deadline(windows->rules, &keyed->list, timer.due));
    }
}

static void sessions_advance(Windows *windows, Outbox *outbox)
{
    Sessions *sessions = (Sessions *)windows;
    while (sessions->timers.count && sessions->timers.heap[0].due <= windows->watermark) {
        run_first_timer(sessions, outbox);
        settle_timers(sessions);
    }
}

static void sessions_fire_changed(Windows *windows, Outbox *outbox)
{
    Sessions *sessions = (Sessions *)windows;
    const Changes *changes = windows->changes;
    Millis before = changes ? changes->earliest - 1 : TIME_NONE, latest = changes ? changes->latest : TIME_NEVER;
    g_auto(Entries) changed = entries_among(&sessions->keys, changed_keys(changes));
    for (uint32_t i = 0; i < changed.count; i++) {
        uint32_t entry = entries_at(changed, i);
        const SessionList *list = &key_at(sessions, entry)->list;
        for (Session *session = session_ending_after(list, before); session && session->window.start <= latest;
             session = session_ending_after(list, session->window.end))
            if (session_tally(session)->fresh)
                session_fire(outbox, key_table_key(&sessions->keys, entry), session, TIMING_EARLY);
    }
}

static void sessions_list(Windows *windows, Outbox *outbox)
{
    Sessions *sessions = (Sessions *)windows;
    for (uint32_t entry = 0; entry < sessions->keys.count; entry++) {
        for_each_session(session, &key_at(sessions, entry)->list) {
            if (!outbox->wanted)
                return;
            Firing firing = {.key = key_table_key(&sessions->keys, entry), .window = session->window};
            outbox_post_copy(outbox, &firing, session_tally(session)->state);
        }
    }
}

static Millis sessions_next_due(const Windows *windows)
{
    const Timers *timers = &((const Sessions *)windows)->timers;
    return timers->count ? timers->heap[0].due : TIME_NEVER;
}

static Millis sessions_closing_watermark(const Windows *windows)
{
    const Sessions *sessions = (const Sessions *)windows;
    Millis latest = TIME_NONE;
    for (uint32_t entry = 0; entry < sessions->keys.count; entry++)
        latest = MAX(latest, closing_time(windows->rules, key_at(sessions, entry)->list.newest.window.end));
    return latest;
}

static Millis sessions_earliest_time(const Windows *windows)
{
    const Sessions *sessions = (const Sessions *)windows;
    return sessions->keys.count <= FEW_KEYS ? earliest_start(sessions) : sessions->earliest;
}

static uint64_t sessions_open_count(const Windows *windows)
{
    const Sessions *sessions = (const Sessions *)windows;
    uint64_t count = 0;
    for (uint32_t entry = 0; entry < sessions->keys.count; entry++)
        count += session_list_length(&key_at(sessions, entry)->list);
    return count;
}

static void sessions_save(const Windows *windows, Buffer *out)
{
    table_save(windows, &((const Sessions *)windows)->keys, &KEY_PAYLOAD, out);
}

static void sessions_load(Windows *windows, Reader *reader)
{
    Sessions *sessions = (Sessions *)windows;
    table_load(windows, &sessions->keys, &KEY_PAYLOAD, reader);
    for (uint32_t entry = 0; entry < sessions->keys.count && !reader->failed; entry++)
        if (window_is_closed(windows, session_list_first(&key_at(sessions, entry)->list)->window.end))
            reader_fail(reader);
    if (!reader->failed)
        renew_timers(sessions, windows->watermark);
}

const WindowKind SESSION_WINDOWS = {
    .size = sizeof(Sessions),
    .init = sessions_init,
    .clear = sessions_clear,
    .add = sessions_add,
    .advance = sessions_advance,
    .fire_changed = sessions_fire_changed,
    .list = sessions_list,
    .next_due = sessions_next_due,
    .closing_watermark = sessions_closing_watermark,
    .earliest_time = sessions_earliest_time,
    .open_count = sessions_open_count,
    .save = sessions_save,
    .load = sessions_load,
};
