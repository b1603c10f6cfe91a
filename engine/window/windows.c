/* Chooses the kind of state for a shape, and does what is the same for all kinds.
 *
 * Saved as the format's version, the watermark, `changed`, `signalled`, and then the kind's own state. */
#include "engine/base/block.h"
#include "engine/window/grid.h"
#include "engine/window/outbox.h"

#include <glib.h>
#include <inttypes.h>

enum {
    SAVED_VERSION = 1
};

static const WindowKind *const KINDS[] = {
    [WINDOW_TUMBLING] = &FIXED_WINDOWS,  [WINDOW_SLIDING] = &FIXED_WINDOWS, [WINDOW_CUMULATING] = &FIXED_WINDOWS,
    [WINDOW_SESSION] = &SESSION_WINDOWS, [WINDOW_COUNT] = &COUNT_WINDOWS,   [WINDOW_GLOBAL] = &COUNT_WINDOWS,
};

static bool check_final_only(const WindowRules *rules, Error *error)
{
    if (rules->shape.type == WINDOW_GLOBAL)
        error_set(error, ERROR_INVALID,
                  "A global window never closes, so it would never give a final result. Remove emit, or use a window "
                  "that ends.");
    else if (has_event_trigger(rules) || rules->purge)
        error_set(error, ERROR_INVALID,
                  "With emit \"final\" a window fires only as it closes, so the trigger would do nothing. Remove one "
                  "of the two.");
    else
        return true;
    return error_point_at(error, "/emit");
}

static bool check_counts(const WindowShape *shape, Error *error)
{
    if (!shape->count_slide || (shape->count_size - 1) / shape->count_slide < MAX_WINDOWS_PER_EVENT)
        return true;
    error_set(error, ERROR_INVALID,
              "Each event would be in more than %d windows, which is the limit. Use a slide of at least %" PRIu64
              ", or a smaller size.",
              MAX_WINDOWS_PER_EVENT, (shape->count_size - 1) / MAX_WINDOWS_PER_EVENT + 1);
    return error_point_at(error, "/window/slide");
}

static bool check_fill(const Grid *grid, Error *error)
{
    if (grid->shape->fill / grid->slide <= MAX_FILLED_WINDOWS)
        return true;
    error_set(
        error, ERROR_INVALID,
        "One event would be followed by more than %d empty windows, which is the limit. Use a fill of at most %s.",
        MAX_FILLED_WINDOWS, duration_text(grid->slide * MAX_FILLED_WINDOWS).text);
    return error_point_at(error, "/window/fill");
}

bool window_rules_check(const WindowRules *rules, Error *error)
{
    if (rules->final_only && !check_final_only(rules, error))
        return false;
    if (KINDS[rules->shape.type] != &FIXED_WINDOWS)
        return check_counts(&rules->shape, error);
    Grid grid = grid_of(&rules->shape, rules->zone);
    return grid_check(&grid, error) && check_fill(&grid, error);
}

Windows *windows_new(const WindowRules *rules)
{
    const WindowKind *kind = KINDS[rules->shape.type];
    Windows *windows = g_malloc0(kind->size);
    *windows = (Windows){.kind = kind,
                         .rules = rules,
                         .watermark = TIME_NONE,
                         .bytes = kind->size,
                         .state_size = (uint32_t)aggregates_state_size(rules->aggregates),
                         .states_are_bounded = aggregates_are_bounded(rules->aggregates)};
    kind->init(windows);
    return windows;
}

void windows_free(Windows *windows)
{
    if (!windows)
        return;
    windows->kind->clear(windows);
    changes_free(windows->changes);
    g_free(windows);
}

void windows_add(Windows *windows, const WindowEvents *events, const uint32_t *rows, size_t count,
                 const WindowSink *sink)
{
    Outbox outbox;
    outbox_open(&outbox, windows, sink, SIZE_MAX);
    windows->changed |= count && !windows->rules->final_only;
    if (windows->changes)
        changes_note(&windows->changes, events, rows, count);
    windows->kind->add(windows, events, rows, count, &outbox);
    outbox_close(&outbox);
}

void windows_prefetch(const Windows *windows, int depth)
{
    if (depth == 0)
        prefetch_bytes(windows, FIXED_WINDOWS.size); /* the usual kind; asking would wait for the memory */
    else if (windows->kind->prefetch)
        windows->kind->prefetch(windows, depth);
}

static void run(Windows *windows, void (*operation)(Windows *, Outbox *), const WindowSink *sink, size_t wanted)
{
    if (!operation)
        return;
    Outbox outbox;
    outbox_open(&outbox, windows, sink, wanted);
    operation(windows, &outbox);
    outbox_close(&outbox);
}

void windows_advance(Windows *windows, Millis watermark, const WindowSink *sink)
{
    if (watermark <= windows->watermark)
        return;
    windows->watermark = watermark;
    run(windows, windows->kind->advance, sink, SIZE_MAX);
}

void windows_fire_changed(Windows *windows, const WindowSink *sink)
{
    if (!windows->changed)
        return;
    windows->changed = false;
    windows->signalled = true;
    run(windows, windows->kind->fire_changed, sink, SIZE_MAX);
    changes_free(windows->changes);
    windows->changes = changes_new(windows->bytes);
}

void windows_close_partial(Windows *windows, const WindowSink *sink)
{
    run(windows, windows->kind->close_partial, sink, SIZE_MAX);
}

void windows_list(Windows *windows, size_t limit, const WindowSink *sink)
{
    run(windows, windows->kind->list, sink, limit);
}

Millis windows_next_due(const Windows *windows)
{
    return windows->kind->next_due ? windows->kind->next_due(windows) : TIME_NEVER;
}

Millis windows_closing_watermark(const Windows *windows)
{
    return windows->kind->closing_watermark ? windows->kind->closing_watermark(windows) : TIME_NONE;
}

Millis windows_earliest_time(const Windows *windows)
{
    return windows->kind->earliest_time(windows);
}

uint64_t windows_open_count(const Windows *windows)
{
    return windows->kind->open_count(windows);
}

size_t windows_bytes(const Windows *windows)
{
    return windows->bytes;
}

void windows_save(const Windows *windows, Buffer *out)
{
    put_signed(out, SAVED_VERSION);
    put_signed(out, windows->watermark);
    put_signed(out, windows->changed);
    put_signed(out, windows->signalled);
    windows->kind->save(windows, out);
}

Windows *windows_load(const WindowRules *rules, Reader *reader)
{
    Windows *windows = windows_new(rules);
    get_between(reader, SAVED_VERSION, SAVED_VERSION);
    windows->watermark = get_signed(reader);
    windows->changed = get_between(reader, false, !rules->final_only);
    windows->signalled = get_between(reader, false, true);
    windows->kind->load(windows, reader);
    if (!reader->failed)
        return windows;
    windows_free(windows);
    return nullptr;
}
