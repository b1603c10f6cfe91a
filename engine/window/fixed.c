/* Fires, closes and saves fixed windows. They are saved as the panes, the slices and the keys to fill. */
#include "engine/window/fixed.h"

#include "engine/base/block.h"

/* No window lies outside these, so a watermark beyond them means no more than they do. */
constexpr Millis EARLIEST_WATERMARK = TIME_MIN - 2 * DURATION_MAX;
constexpr Millis LATEST_WATERMARK = TIME_MAX + 4 * DURATION_MAX;

static void follow_watermark(Fixed *fixed)
{
    const WindowRules *rules = fixed->base.rules;
    Millis watermark = CLAMP(fixed->base.watermark, EARLIEST_WATERMARK, LATEST_WATERMARK);
    fixed->first_open = grid_first_ending_after(&fixed->grid, watermark - closing_time(rules, 0));
    fixed->unfired = grid_first_ending_after(&fixed->grid, watermark - firing_time(rules, 0));
    fixed->still_until = MIN(closing_time(rules, grid_window(&fixed->grid, fixed->first_open).end),
                             firing_time(rules, grid_window(&fixed->grid, fixed->unfired).end));
}

static void fixed_init(Windows *windows)
{
    Fixed *fixed = (Fixed *)windows;
    const WindowRules *rules = windows->rules;
    fixed->grid = grid_of(&rules->shape, rules->zone);
    fixed->panes.type = &TALLY_PAYLOAD;
    if (rules->shape.type != WINDOW_TUMBLING && !has_event_trigger(rules) && !rules->purge) {
        slices_init(windows, fixed->slices = g_new(Slices, 1));
        windows->bytes += sizeof(Slices);
    }
    if (rules->shape.fill) {
        fill_init(windows, fixed->fill = g_new(Fill, 1));
        windows->bytes += sizeof(Fill);
    }
    follow_watermark(fixed);
}

static void fixed_clear(Windows *windows)
{
    Fixed *fixed = (Fixed *)windows;
    panes_clear(windows, &fixed->panes);
    if (fixed->slices)
        slices_clear(windows, fixed->slices);
    if (fixed->fill)
        fill_clear(windows, fixed->fill);
    g_free(fixed->slices);
    g_free(fixed->fill);
}

/* The first window from `unfired` on that has something to fire, or NO_WINDOW. */
static int64_t next_to_fire(const Fixed *fixed, int64_t unfired)
{
    int64_t to_fill = fixed->fill ? fill_next_window(fixed->fill, unfired) : NO_WINDOW;
    const Pane *pane = fixed->slices ? nullptr : panes_from(&fixed->panes, unfired);
    int64_t occupied = fixed->slices ? slices_next_window(fixed->slices, unfired)
                       : pane        ? pane->windows.first
                                     : NO_WINDOW;
    return MIN(to_fill, occupied);
}

/* Gives each key that is to be filled, and is not in the window, an empty state there. */
static void fill_window(Fixed *fixed, int64_t number)
{
    const KeyTable *active = &fixed->fill->active;
    fill_admit(&fixed->base, fixed->fill, number);
    KeyTable *table = !fixed->slices && active->count ? fixed_open_window(fixed, number) : nullptr;
    for (uint32_t entry = 0; entry < active->count; entry++) {
        const Key *key = key_table_key(active, entry);
        if (!table)
            slices_include(&fixed->base, fixed->slices, key, number);
        else if (key_table_find(table, key) == KEY_ABSENT)
            tally_at(table, key_table_insert(table, key))->fresh = 1; /* so that it is not taken for purged */
    }
    fill_pass(&fixed->base, fixed->fill, grid_window(&fixed->grid, number + 1).start);
}

static void fire_slices_on_time(Fixed *fixed, int64_t number, Outbox *outbox)
{
    Firing firing = fixed_firing(fixed, number, TIMING_ON_TIME);
    SlicePass pass = {.window = number, .firing = grid_has_window(&fixed->grid, number) ? &firing : nullptr};
    if (pass.firing && !firing.final && fixed->slices->queues.count)
        pass.kept = fixed_open_window(fixed, number);
    slices_pass(fixed->slices, &pass, outbox);
}

static void fire_pane_on_time(Fixed *fixed, int64_t number, Outbox *outbox)
{
    Pane *pane = panes_from(&fixed->panes, number);
    Firing firing = fixed_firing(fixed, number, TIMING_ON_TIME);
    if (!grid_has_window(&fixed->grid, number)) {
        panes_drop(&fixed->base, &fixed->panes, pane);
        return;
    }
    for (uint32_t entry = 0; entry < pane->table.count; entry++) {
        firing.key = key_table_key(&pane->table, entry);
        if (!tally_is_purged(&fixed->base, tally_at(&pane->table, entry)))
            tally_fire(outbox, &firing, tally_at(&pane->table, entry));
    }
    if (number < fixed->first_open)
        (fixed->base.rules->purge ? panes_drop : panes_drop_emptied)(&fixed->base, &fixed->panes, pane);
}

/* Closes windows that fired under an earlier watermark, which are those below `fired_until`. */
static void close_fired_panes(Fixed *fixed, int64_t fired_until, Outbox *outbox)
{
    bool reported = outbox->sink->closed && !fixed->base.rules->purge;
    for (Pane *pane;
         (pane = panes_first(&fixed->panes)) && pane->windows.first < MIN(fixed->first_open, fired_until);) {
        Interval window = grid_window(&fixed->grid, pane->windows.first);
        for (uint32_t entry = 0; reported && entry < pane->table.count; entry++)
            outbox_report_closed(outbox, key_table_key(&pane->table, entry), window);
        panes_drop(&fixed->base, &fixed->panes, pane);
    }
}

static void fixed_prefetch(const Windows *windows, int depth)
{
    const Fixed *fixed = (const Fixed *)windows;
    const Pane *pane = fixed->slices ? fixed->slices->waiting.recent : fixed->panes.recent;
    if (!pane)
        return;
    if (depth == 1) {
        prefetch_bytes(pane, sizeof *pane);
    } else {
        __builtin_prefetch(pane->table.slots);
        prefetch_bytes(pane->table.entries, pane->table.entry_size);
    }
}

static void fixed_advance(Windows *windows, Outbox *outbox)
{
    Fixed *fixed = (Fixed *)windows;
    if (windows->watermark < fixed->still_until)
        return;
    int64_t number = fixed->unfired;
    follow_watermark(fixed);
    close_fired_panes(fixed, number, outbox);
    for (; (number = next_to_fire(fixed, number)) < fixed->unfired; number++) {
        if (fixed->slices)
            slices_admit(windows, fixed->slices, number);
        if (fixed->fill)
            fill_window(fixed, number);
        (fixed->slices ? fire_slices_on_time : fire_pane_on_time)(fixed, number, outbox);
    }
}

/* Shows sliced windows before their time, by sweeping a copy. */
static void fire_slices_early(Fixed *fixed, bool only_changed, Outbox *outbox)
{
    Slices copy;
    slices_init(&fixed->base, &copy);
    slices_copy(&fixed->base, fixed->slices, &fixed->grid, only_changed, outbox->wanted, &copy);
    for (int64_t number = fixed->unfired; outbox->wanted && (number = slices_next_window(&copy, number)) != NO_WINDOW;
         number++) {
        Firing firing = fixed_firing(fixed, number, TIMING_EARLY);
        SlicePass pass = {number, grid_has_window(&fixed->grid, number) ? &firing : nullptr, only_changed, nullptr};
        slices_admit(&fixed->base, &copy, number);
        slices_pass(&copy, &pass, outbox);
    }
    slices_clear(&fixed->base, &copy);
}

static void fire_pane_early(Fixed *fixed, const Pane *pane, Outbox *outbox)
{
    Firing firing = fixed_firing(fixed, pane->windows.first, TIMING_EARLY);
    g_auto(Entries) changed = entries_among(&pane->table, changed_keys(fixed->base.changes));
    for (uint32_t i = 0; i < changed.count; i++) {
        uint32_t entry = entries_at(changed, i);
        firing.key = key_table_key(&pane->table, entry);
        if (tally_at(&pane->table, entry)->fresh)
            tally_fire(outbox, &firing, tally_at(&pane->table, entry));
    }
}

static void fixed_fire_changed(Windows *windows, Outbox *outbox)
{
    Fixed *fixed = (Fixed *)windows;
    WindowRange changed = changed_windows(windows, &fixed->grid);
    WindowRange unfired = {MAX(changed.first, fixed->unfired), changed.last};
    for_each_pane_in(pane, &fixed->panes, unfired)
        fire_pane_early(fixed, pane, outbox);
    if (fixed->slices) {
        fire_slices_early(fixed, true, outbox);
        slices_forget_changes(windows, fixed->slices, &fixed->grid);
    }
}

static void fixed_list(Windows *windows, Outbox *outbox)
{
    Fixed *fixed = (Fixed *)windows;
    for (Pane *pane = panes_first(&fixed->panes); pane && outbox->wanted; pane = panes_after(&fixed->panes, pane)) {
        Firing firing = {.window = grid_window(&fixed->grid, pane->windows.first)};
        for (uint32_t entry = 0; entry < pane->table.count && outbox->wanted; entry++) {
            firing.key = key_table_key(&pane->table, entry);
            outbox_post_copy(outbox, &firing, tally_at(&pane->table, entry)->state);
        }
    }
    if (fixed->slices && outbox->wanted)
        fire_slices_early(fixed, false, outbox);
}

static Millis fixed_next_due(const Windows *windows)
{
    const Fixed *fixed = (const Fixed *)windows;
    int64_t number = next_to_fire(fixed, fixed->unfired);
    const Pane *oldest = panes_first(&fixed->panes);
    Millis fires =
        number == NO_WINDOW ? TIME_NEVER : firing_time(windows->rules, grid_window(&fixed->grid, number).end);
    Millis closes =
        oldest ? closing_time(windows->rules, grid_window(&fixed->grid, oldest->windows.first).end) : TIME_NEVER;
    return MIN(fires, closes);
}

static Millis fixed_closing_watermark(const Windows *windows)
{
    const Fixed *fixed = (const Fixed *)windows;
    const Pane *newest = panes_last(&fixed->panes);
    int64_t last = fixed->slices ? slices_last_window(windows, fixed->slices) : INT64_MIN;
    if (newest)
        last = MAX(last, newest->windows.last);
    return last == INT64_MIN ? TIME_NONE : closing_time(windows->rules, grid_window(&fixed->grid, last).end);
}

static Millis fixed_earliest_time(const Windows *windows)
{
    const Fixed *fixed = (const Fixed *)windows;
    const Pane *oldest = panes_first(&fixed->panes);
    int64_t number = oldest          ? oldest->windows.first
                     : fixed->slices ? slices_next_window(fixed->slices, fixed->unfired)
                                     : NO_WINDOW;
    return number == NO_WINDOW ? TIME_NEVER : grid_window(&fixed->grid, number).start;
}

static uint64_t fixed_open_count(const Windows *windows)
{
    const Fixed *fixed = (const Fixed *)windows;
    uint64_t count = fixed->slices ? slices_open_count(windows, fixed->slices, &fixed->grid, fixed->unfired) : 0;
    for_each_pane(pane, &fixed->panes)
        count += pane->table.count;
    return count;
}

static void fixed_save(const Windows *windows, Buffer *out)
{
    const Fixed *fixed = (const Fixed *)windows;
    panes_save(windows, &fixed->panes, out);
    if (fixed->slices)
        slices_save(windows, fixed->slices, out);
    if (fixed->fill)
        fill_save(windows, fixed->fill, out);
}

static void fixed_load(Windows *windows, Reader *reader)
{
    Fixed *fixed = (Fixed *)windows;
    follow_watermark(fixed);
    int64_t final = grid_first_ending_after(&fixed->grid, LATEST_WATERMARK);
    WindowRange open = {fixed->first_open, fixed->slices ? fixed->unfired - 1 : final};
    WindowRange unfired = {fixed->unfired, final};
    panes_load(windows, &fixed->panes, open, 1, reader);
    if (fixed->slices)
        slices_load(windows, fixed->slices, unfired, grid_widest_slice(&fixed->grid), reader);
    if (fixed->fill)
        fill_load(windows, fixed->fill, unfired, reader);
}

const WindowKind FIXED_WINDOWS = {
    .size = sizeof(Fixed),
    .init = fixed_init,
    .clear = fixed_clear,
    .add = fixed_add,
    .prefetch = fixed_prefetch,
    .advance = fixed_advance,
    .fire_changed = fixed_fire_changed,
    .list = fixed_list,
    .next_due = fixed_next_due,
    .closing_watermark = fixed_closing_watermark,
    .earliest_time = fixed_earliest_time,
    .open_count = fixed_open_count,
    .save = fixed_save,
    .load = fixed_load,
};
