/* No queue is empty, and everything stored belongs to a window that has not fired. A straggler for a slice that was
 * admitted opens a new pane for it, so events never touch the queues. Saved as the waiting panes, then the queues. */
#include "engine/window/slices.h"

constexpr int64_t UNCHANGED = INT64_MIN;

enum {
    ADMIT_RUN = 32,
    PASS_LOOKAHEAD = 8
};

typedef struct {
    int64_t changed_through; /* the last window that an event has changed since the last early firing */
    SliceQueue queue;
} KeyQueue;

static KeyQueue *queue_at(const Slices *slices, uint32_t entry)
{
    return key_table_payload(&slices->queues, entry);
}

static int64_t last_window_of(const Windows *windows, const KeyQueue *keyed)
{
    return slice_queue_last_window(windows, &keyed->queue, slice_queue_length(&keyed->queue) - 1);
}

static size_t queue_size(const Windows *windows [[maybe_unused]])
{
    return sizeof(KeyQueue);
}

static void queue_clear(Windows *windows, void *payload)
{
    slice_queue_clear(windows, &((KeyQueue *)payload)->queue);
}

static void queue_save(const Windows *windows, const void *payload, Buffer *out)
{
    const KeyQueue *keyed = payload;
    put_signed(out, keyed->changed_through);
    slice_queue_save(windows, &keyed->queue, out);
}

static void queue_load(Windows *windows, void *payload, Reader *reader)
{
    KeyQueue *keyed = payload;
    keyed->changed_through = get_signed(reader);
    slice_queue_load(windows, &keyed->queue, reader);
}

static const PayloadType QUEUE_PAYLOAD = {queue_size, queue_clear, queue_save, queue_load};

void slices_init(Windows *windows, Slices *slices)
{
    slices->waiting = (Panes){.type = &TALLY_PAYLOAD};
    table_init(windows, &slices->queues, &QUEUE_PAYLOAD);
}

void slices_clear(Windows *windows, Slices *slices)
{
    panes_clear(windows, &slices->waiting);
    table_clear(windows, &slices->queues, &QUEUE_PAYLOAD);
}

int64_t slices_next_window(const Slices *slices, int64_t unfired)
{
    if (slices->queues.count)
        return unfired;
    const Pane *pane = panes_first(&slices->waiting);
    return pane ? MAX(pane->windows.first, unfired) : NO_WINDOW;
}

int64_t slices_last_window(const Windows *windows, const Slices *slices)
{
    const Pane *pane = panes_last(&slices->waiting);
    int64_t last = pane ? pane->windows.last : INT64_MIN;
    for (uint32_t entry = 0; entry < slices->queues.count; entry++)
        last = MAX(last, last_window_of(windows, queue_at(slices, entry)));
    return last;
}

/* Remembers which numbers a calendar leaves unused, so that it is asked once and not for each key. */
typedef struct {
    const Grid *grid;
    GArray *unused; /* of int64_t, ascending */
    int64_t examined_until;
} WindowCounter;

static uint64_t unused_below(const WindowCounter *counter, int64_t number)
{
    guint low = 0, high = counter->unused->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(counter->unused, int64_t, middle) < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t count_windows(WindowCounter *counter, WindowRange range)
{
    for (; counter->grid->on_calendar && counter->examined_until <= range.last; counter->examined_until++)
        if (!grid_has_window(counter->grid, counter->examined_until))
            g_array_append_val(counter->unused, counter->examined_until);
    uint64_t unused = unused_below(counter, range.last + 1) - unused_below(counter, range.first);
    return (uint64_t)(range.last - range.first + 1) - unused;
}

/* Counts the windows of `range` in which the key has not been counted. Its ranges come in order of first window. */
static uint64_t count_new_windows(KeyTable *counted_through, const Key *key, WindowRange range, WindowCounter *counter)
{
    uint32_t known = counted_through->count, entry = key_table_insert(counted_through, key);
    int64_t *through = key_table_payload(counted_through, entry);
    if (entry < known)
        range.first = MAX(range.first, *through + 1);
    if (range.first > range.last)
        return 0;
    *through = range.last;
    return count_windows(counter, range);
}

uint64_t slices_open_count(const Windows *windows, const Slices *slices, const Grid *grid, int64_t unfired)
{
    WindowCounter counter = {grid, g_array_new(false, false, sizeof(int64_t)), unfired};
    KeyTable counted_through;
    key_table_init(&counted_through, sizeof(int64_t));
    uint64_t count = 0;
    for (uint32_t entry = 0; entry < slices->queues.count; entry++) {
        WindowRange range = {unfired, last_window_of(windows, queue_at(slices, entry))};
        count += count_new_windows(&counted_through, key_table_key(&slices->queues, entry), range, &counter);
    }
    for_each_pane(pane, &slices->waiting) {
        WindowRange range = {MAX(pane->windows.first, unfired), pane->windows.last};
        counter.examined_until = MAX(counter.examined_until, range.first);
        for (uint32_t entry = 0; entry < pane->table.count; entry++)
            count += count_new_windows(&counted_through, key_table_key(&pane->table, entry), range, &counter);
    }
    key_table_free(&counted_through);
    g_array_unref(counter.unused);
    return count;
}

/* For an entry that may be new. */
static KeyQueue *opened_queue(Slices *slices, uint32_t entry)
{
    KeyQueue *keyed = queue_at(slices, entry);
    if (!slice_queue_length(&keyed->queue))
        keyed->changed_through = UNCHANGED;
    return keyed;
}

/* The queues lie all over memory, so each run is looked up and fetched before any of it is pushed. */
static void admit_run(Windows *windows, Slices *slices, const Pane *pane, uint32_t first)
{
    Key keys[ADMIT_RUN];
    uint32_t rows[ADMIT_RUN], entries[ADMIT_RUN], count = 0;
    do {
        keys[count] = *key_table_key(&pane->table, first + count);
        rows[count] = count;
    } while (++count < ADMIT_RUN && first + count < pane->table.count);
    key_table_insert_rows(&slices->queues, keys, rows, count, entries);
    for (uint32_t i = 0; i < count; i++)
        slice_queue_prefetch(windows, &opened_queue(slices, entries[i])->queue);
    for (uint32_t i = 0; i < count; i++) {
        Tally *tally = tally_at(&pane->table, first + i);
        KeyQueue *keyed = queue_at(slices, entries[i]);
        if (tally->fresh)
            keyed->changed_through = MAX(keyed->changed_through, pane->windows.last);
        slice_queue_push(windows, &keyed->queue, pane->windows.last, tally->state);
    }
}

void slices_admit(Windows *windows, Slices *slices, int64_t window)
{
    for (Pane *pane; (pane = panes_first(&slices->waiting)) && pane->windows.first <= window;) {
        for (uint32_t first = 0; first < pane->table.count; first += ADMIT_RUN)
            admit_run(windows, slices, pane, first);
        panes_drop_emptied(windows, &slices->waiting, pane);
    }
}

void slices_include(Windows *windows, Slices *slices, const Key *key, int64_t window)
{
    KeyQueue *keyed = opened_queue(slices, key_table_insert(&slices->queues, key));
    if (!slice_queue_length(&keyed->queue))
        slice_queue_push(windows, &keyed->queue, window, temporary_state(windows));
}

static void fire_queue(const SlicePass *pass, const Key *key, SliceQueue *queue, Outbox *outbox)
{
    Firing firing = *pass->firing;
    firing.key = key;
    if (pass->kept) {
        Tally *tally = tally_at(pass->kept, key_table_insert(pass->kept, key));
        slice_queue_total(outbox->windows, queue, tally->state);
        outbox_post_copy(outbox, &firing, tally->state);
    } else if (slice_queue_length(queue) == 1) {
        outbox_post_copy(outbox, &firing, slice_queue_state(outbox->windows, queue, 0));
    } else {
        slice_queue_total(outbox->windows, queue, outbox_post(outbox, &firing));
    }
}

void slices_pass(Slices *slices, const SlicePass *pass, Outbox *outbox)
{
    for (uint32_t entry = 0; entry < slices->queues.count && outbox->wanted;) {
        KeyQueue *keyed = queue_at(slices, entry);
        if (entry + PASS_LOOKAHEAD < slices->queues.count)
            slice_queue_prefetch(outbox->windows, &queue_at(slices, entry + PASS_LOOKAHEAD)->queue);
        if (pass->firing && (!pass->only_changed || keyed->changed_through >= pass->window))
            fire_queue(pass, key_table_key(&slices->queues, entry), &keyed->queue, outbox);
        if (last_window_of(outbox->windows, keyed) > pass->window) {
            slice_queue_expire(outbox->windows, &keyed->queue, pass->window);
            entry++;
        } else {
            slice_queue_clear(outbox->windows, &keyed->queue);
            key_table_remove(&slices->queues, entry);
        }
    }
}

WindowRange changed_windows(const Windows *windows, const Grid *grid)
{
    const Changes *changes = windows->changes;
    if (!changes)
        return ALL_WINDOWS;
    return (WindowRange){grid_slice_at(grid, changes->earliest).first, grid_slice_at(grid, changes->latest).last};
}

/* The keys that a copy takes, and the windows that it must show rightly. */
typedef struct {
    KeyTable keys;
    WindowRange windows;
} Choice;

static void choose(Choice *choice, const Key *key, WindowRange windows)
{
    key_table_insert(&choice->keys, key);
    choice->windows = (WindowRange){MIN(choice->windows.first, windows.first), MAX(choice->windows.last, windows.last)};
}

static void choose_any(const Slices *slices, size_t key_limit, Choice *choice)
{
    for (uint32_t entry = 0; entry < slices->queues.count && choice->keys.count < key_limit; entry++)
        choose(choice, key_table_key(&slices->queues, entry), ALL_WINDOWS);
    for_each_pane(pane, &slices->waiting)
        for (uint32_t entry = 0; entry < pane->table.count && choice->keys.count < key_limit; entry++)
            choose(choice, key_table_key(&pane->table, entry), ALL_WINDOWS);
}

static void choose_changed(const Windows *windows, const Slices *slices, const Grid *grid, Choice *choice)
{
    g_auto(Entries) queued = entries_among(&slices->queues, changed_keys(windows->changes));
    for (uint32_t i = 0; i < queued.count; i++) {
        WindowRange changed = {ALL_WINDOWS.first, queue_at(slices, entries_at(queued, i))->changed_through};
        if (changed.last != UNCHANGED)
            choose(choice, key_table_key(&slices->queues, entries_at(queued, i)), changed);
    }
    WindowRange changed = changed_windows(windows, grid);
    for_each_pane_in(pane, &slices->waiting, changed) {
        g_auto(Entries) waiting = entries_among(&pane->table, changed_keys(windows->changes));
        for (uint32_t i = 0; i < waiting.count; i++)
            if (tally_at(&pane->table, entries_at(waiting, i))->fresh)
                choose(choice, key_table_key(&pane->table, entries_at(waiting, i)), pane->windows);
    }
}

static void copy_queue(Windows *windows, const KeyQueue *from, KeyQueue *into)
{
    void *state = temporary_state(windows);
    into->changed_through = from->changed_through;
    for (uint32_t index = 0; index < slice_queue_length(&from->queue); index++) {
        state_merge(windows, state, slice_queue_state(windows, &from->queue, index));
        slice_queue_push(windows, &into->queue, slice_queue_last_window(windows, &from->queue, index), state);
    }
}

static void copy_pane(Windows *windows, const Pane *pane, const KeyTable *chosen, Panes *copies)
{
    KeyTable *table = nullptr;
    g_auto(Entries) entries = entries_among(&pane->table, chosen);
    for (uint32_t i = 0; i < entries.count; i++) {
        uint32_t entry = entries_at(entries, i);
        const Key *key = key_table_key(&pane->table, entry);
        if (key_table_find(chosen, key) == KEY_ABSENT)
            continue;
        if (!table)
            table = &panes_open(windows, copies, pane->windows)->table;
        Tally *tally = tally_at(table, key_table_insert(table, key));
        tally->fresh = tally_at(&pane->table, entry)->fresh;
        state_merge(windows, tally->state, tally_at(&pane->table, entry)->state);
    }
}

void slices_copy(Windows *windows, const Slices *slices, const Grid *grid, bool only_changed, size_t key_limit,
                 Slices *copy)
{
    Choice chosen = {.windows = {ALL_WINDOWS.last, ALL_WINDOWS.first}};
    key_table_init(&chosen.keys, 0);
    if (only_changed)
        choose_changed(windows, slices, grid, &chosen);
    else
        choose_any(slices, key_limit, &chosen);
    for (uint32_t entry = 0; entry < chosen.keys.count; entry++) {
        const Key *key = key_table_key(&chosen.keys, entry);
        uint32_t original = key_table_find(&slices->queues, key);
        if (original != KEY_ABSENT)
            copy_queue(windows, queue_at(slices, original), queue_at(copy, key_table_insert(&copy->queues, key)));
    }
    WindowRange overlapping = {chosen.windows.first - grid_widest_slice(grid), chosen.windows.last};
    for_each_pane_in(pane, &slices->waiting, overlapping)
        copy_pane(windows, pane, &chosen.keys, &copy->waiting);
    key_table_free(&chosen.keys);
}

void slices_forget_changes(const Windows *windows, Slices *slices, const Grid *grid)
{
    g_auto(Entries) queued = entries_among(&slices->queues, changed_keys(windows->changes));
    for (uint32_t i = 0; i < queued.count; i++)
        queue_at(slices, entries_at(queued, i))->changed_through = UNCHANGED;
    WindowRange changed = changed_windows(windows, grid);
    for_each_pane_in(pane, &slices->waiting, changed) {
        g_auto(Entries) waiting = entries_among(&pane->table, changed_keys(windows->changes));
        for (uint32_t i = 0; i < waiting.count; i++)
            tally_at(&pane->table, entries_at(waiting, i))->fresh = 0;
    }
}

void slices_save(const Windows *windows, const Slices *slices, Buffer *out)
{
    panes_save(windows, &slices->waiting, out);
    table_save(windows, &slices->queues, &QUEUE_PAYLOAD, out);
}

void slices_load(Windows *windows, Slices *slices, WindowRange bounds, int64_t widest, Reader *reader)
{
    panes_load(windows, &slices->waiting, bounds, widest, reader);
    table_load(windows, &slices->queues, &QUEUE_PAYLOAD, reader);
    WindowRange admitted = {bounds.first, bounds.first + widest};
    for (uint32_t entry = 0; entry < slices->queues.count; entry++) {
        const SliceQueue *queue = &queue_at(slices, entry)->queue;
        if (!slice_queue_length(queue) || !slice_queue_ends_within(windows, queue, admitted))
            reader_fail(reader);
    }
}
