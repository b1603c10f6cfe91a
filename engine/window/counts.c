/* Count windows, and the global window, which is one that never fills.
 *
 * A key's events are numbered from 1, and its window n holds those after n * slide - size, up to n * slide. The tally
 * holds the newest events that share their last window. Where windows overlap, the earlier events are in a slice queue,
 * which lies after the tally. A key whose count stands at 0 is not kept.
 *
 * Saved as the table of keys: for each, its count, its tally and its queue if any. */
#include "engine/window/slice_queue.h"
#include "engine/window/tally.h"

/* Followed by its Tally. */
typedef struct {
    uint64_t seen;
    uint64_t next_cut; /* no event before this one ends a slice or a window; 0 when not yet known */
} Counter;

typedef struct {
    Windows base;
    KeyTable keys;
} Counts;

static uint64_t size_of(const Windows *windows)
{
    return windows->rules->shape.type == WINDOW_GLOBAL ? UINT64_MAX / 2 : windows->rules->shape.count_size;
}

static uint64_t slide_of(const Windows *windows)
{
    return windows->rules->shape.count_slide ? windows->rules->shape.count_slide : size_of(windows);
}

static bool windows_overlap(const Windows *windows)
{
    return slide_of(windows) < size_of(windows);
}

static int64_t first_window_of(const Windows *windows, uint64_t event)
{
    return (int64_t)((event + slide_of(windows) - 1) / slide_of(windows));
}

static int64_t last_window_of(const Windows *windows, uint64_t event)
{
    return (int64_t)((event + size_of(windows) - 1) / slide_of(windows));
}

static Tally *tally_of(const Counter *counter)
{
    return (Tally *)(counter + 1);
}

static SliceQueue *queue_of(const Windows *windows, const Counter *counter)
{
    return (SliceQueue *)((char *)tally_of(counter)->state + windows->state_size);
}

static size_t counter_size(const Windows *windows)
{
    return sizeof(Counter) + TALLY_PAYLOAD.size(windows) + (windows_overlap(windows) ? sizeof(SliceQueue) : 0);
}

static void counter_clear(Windows *windows, void *payload)
{
    Counter *counter = payload;
    *counter = (Counter){};
    TALLY_PAYLOAD.clear(windows, tally_of(counter));
    if (windows_overlap(windows))
        slice_queue_clear(windows, queue_of(windows, counter));
}

static void counter_save(const Windows *windows, const void *payload, Buffer *out)
{
    const Counter *counter = payload;
    put_signed(out, (int64_t)counter->seen);
    TALLY_PAYLOAD.save(windows, tally_of(counter), out);
    if (windows_overlap(windows))
        slice_queue_save(windows, queue_of(windows, counter), out);
}

static void counter_load(Windows *windows, void *payload, Reader *reader)
{
    Counter *counter = payload;
    counter->seen = (uint64_t)get_between(reader, 1, INT64_MAX / 2);
    TALLY_PAYLOAD.load(windows, tally_of(counter), reader);
    if (windows_overlap(windows))
        slice_queue_load(windows, queue_of(windows, counter), reader);
}

static const PayloadType COUNTER_PAYLOAD = {counter_size, counter_clear, counter_save, counter_load};

static Counter *counter_at(const Counts *counts, uint32_t entry)
{
    return key_table_payload(&counts->keys, entry);
}

static void counts_init(Windows *windows)
{
    table_init(windows, &((Counts *)windows)->keys, &COUNTER_PAYLOAD);
}

static void counts_clear(Windows *windows)
{
    table_clear(windows, &((Counts *)windows)->keys, &COUNTER_PAYLOAD);
}

static Firing firing_of(const Windows *windows, const Key *key)
{
    bool replaceable = windows->rules->shape.type == WINDOW_GLOBAL && !windows->rules->purge;
    return (Firing){.key = key,
                    .window = {TIME_NONE, TIME_NONE},
                    .timing = TIMING_ON_TIME,
                    .final = !replaceable,
                    .supersedes_count = replaceable};
}

static void total_into(Windows *windows, Counter *counter, void *total)
{
    slice_queue_total(windows, queue_of(windows, counter), total);
    state_merge(windows, total, tally_of(counter)->state);
}

static void show(Outbox *outbox, const Key *key, Counter *counter)
{
    Firing firing = firing_of(outbox->windows, key);
    if (windows_overlap(outbox->windows))
        total_into(outbox->windows, counter, outbox_post(outbox, &firing));
    else
        outbox_post_copy(outbox, &firing, tally_of(counter)->state);
}

/* Closing a window, like purging it, starts the key's count afresh. */
static void fire(Outbox *outbox, const Key *key, Counter *counter, bool closes)
{
    Windows *windows = outbox->windows;
    closes |= windows->rules->purge;
    if (closes && !windows_overlap(windows)) {
        Firing firing = firing_of(windows, key);
        tally_fire(outbox, &firing, tally_of(counter));
        *counter = (Counter){};
        return;
    }
    show(outbox, key, counter);
    tally_of(counter)->fresh = 0;
    if (closes)
        counter_clear(windows, counter);
}

static bool is_triggered(Outbox *outbox, const Key *key, Counter *counter)
{
    Windows *windows = outbox->windows;
    Tally *tally = tally_of(counter);
    if (!windows_overlap(windows) || !windows->rules->trigger_when)
        return trigger_fires(outbox, key, tally->fresh, tally->state);
    void *total = temporary_state(windows);
    total_into(windows, counter, total);
    bool triggered = trigger_fires(outbox, key, tally->fresh, total);
    state_clear(windows, total);
    return triggered;
}

/* Where the slide exceeds the size, the first events after each firing belong to no window. */
static bool is_in_gap(const Windows *windows, uint64_t event)
{
    return !windows_overlap(windows) && event + size_of(windows) <= slide_of(windows);
}

/* The first event from this one on that ends a window, or is the last before some window starts. */
static uint64_t next_cut_from(const Windows *windows, uint64_t event)
{
    uint64_t slide = slide_of(windows);
    if (!windows_overlap(windows))
        return slide;
    return MIN((uint64_t)first_window_of(windows, event) * slide,
               (uint64_t)(last_window_of(windows, event) + 1) * slide - size_of(windows));
}

/* For a key whose newest event is in its tally. */
static void after_event(Outbox *outbox, const Key *key, Counter *counter)
{
    Windows *windows = outbox->windows;
    uint64_t event = counter->seen;
    bool cuts = event == counter->next_cut, full = cuts && event % slide_of(windows) == 0;
    if (cuts && windows_overlap(windows))
        slice_queue_push(windows, queue_of(windows, counter), last_window_of(windows, event), tally_of(counter)->state);
    if (full || is_triggered(outbox, key, counter))
        fire(outbox, key, counter, full && !windows_overlap(windows));
    if (full && windows_overlap(windows))
        slice_queue_expire(windows, queue_of(windows, counter), first_window_of(windows, event));
}

static void remove_if_unused(Counts *counts, uint32_t entry)
{
    /* A removal moves the last entry here, and that one may be unused too. */
    while (entry < counts->keys.count && counter_at(counts, entry)->seen == 0)
        key_table_remove(&counts->keys, entry);
}

static void add_run(Counts *counts, const WindowEvents *events, const uint32_t *rows, size_t count, Outbox *outbox)
{
    Windows *windows = &counts->base;
    uint32_t entries[RUN_ROWS];
    size_t emptied = 0; /* the entries that may have become unused are gathered at the start of `entries` */
    key_table_insert_rows(&counts->keys, events->keys, rows, count, entries);
    Additions additions;
    additions.count = 0;
    for (size_t i = 0; i < count; i++) {
        Counter *counter = counter_at(counts, entries[i]);
        if (++counter->seen > counter->next_cut)
            counter->next_cut = next_cut_from(windows, counter->seen);
        if (is_in_gap(windows, counter->seen))
            continue;
        additions_note(&additions, tally_of(counter), rows[i]);
        if (counter->seen == counter->next_cut || trigger_may_fire(windows, tally_of(counter))) {
            additions_apply(windows, &additions, events);
            after_event(outbox, &events->keys[rows[i]], counter);
            entries[emptied] = entries[i];
            emptied += counter->seen == 0;
        }
    }
    additions_apply(windows, &additions, events);
    for (size_t i = 0; i < emptied; i++)
        remove_if_unused(counts, entries[i]);
}

static void counts_add(Windows *windows, const WindowEvents *events, const uint32_t *rows, size_t count, Outbox *outbox)
{
    for (size_t done = 0; done < count; done += RUN_ROWS)
        add_run((Counts *)windows, events, rows + done, MIN(count - done, (size_t)RUN_ROWS), outbox);
}

static void fire_fresh(Counts *counts, Entries entries, bool closes, Outbox *outbox)
{
    for (uint32_t i = 0; i < entries.count; i++) {
        uint32_t entry = entries_at(entries, i);
        if (tally_of(counter_at(counts, entry))->fresh)
            fire(outbox, key_table_key(&counts->keys, entry), counter_at(counts, entry), closes);
    }
}

static void counts_fire_changed(Windows *windows, Outbox *outbox)
{
    Counts *counts = (Counts *)windows;
    g_auto(Entries) changed = entries_among(&counts->keys, changed_keys(windows->changes));
    fire_fresh(counts, changed, false, outbox);
    for (uint32_t i = changed.count; windows->rules->purge && i--;)
        remove_if_unused(counts, entries_at(changed, i));
}

static void counts_close_partial(Windows *windows, Outbox *outbox)
{
    Counts *counts = (Counts *)windows;
    if (windows->rules->shape.type == WINDOW_COUNT) {
        fire_fresh(counts, (Entries){.count = counts->keys.count}, true, outbox);
        counts_clear(windows);
    }
}

static void counts_list(Windows *windows, Outbox *outbox)
{
    Counts *counts = (Counts *)windows;
    for (uint32_t entry = 0; entry < counts->keys.count && outbox->wanted; entry++)
        show(outbox, key_table_key(&counts->keys, entry), counter_at(counts, entry));
}

static Millis counts_earliest_time(const Windows *windows)
{
    return ((const Counts *)windows)->keys.count ? TIME_NONE : TIME_NEVER;
}

static uint64_t counts_open_count(const Windows *windows)
{
    return ((const Counts *)windows)->keys.count;
}

static void counts_save(const Windows *windows, Buffer *out)
{
    table_save(windows, &((const Counts *)windows)->keys, &COUNTER_PAYLOAD, out);
}

static void counts_load(Windows *windows, Reader *reader)
{
    table_load(windows, &((Counts *)windows)->keys, &COUNTER_PAYLOAD, reader);
}

const WindowKind COUNT_WINDOWS = {
    .size = sizeof(Counts),
    .init = counts_init,
    .clear = counts_clear,
    .add = counts_add,
    .fire_changed = counts_fire_changed,
    .close_partial = counts_close_partial,
    .list = counts_list,
    .earliest_time = counts_earliest_time,
    .open_count = counts_open_count,
    .save = counts_save,
    .load = counts_load,
};
