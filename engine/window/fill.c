#include "engine/window/fill.h"

static size_t time_size(const Windows *windows [[maybe_unused]])
{
    return sizeof(Millis);
}

static void time_save(const Windows *windows [[maybe_unused]], const void *payload, Buffer *out)
{
    put_signed(out, *(const Millis *)payload);
}

static void time_load(Windows *windows [[maybe_unused]], void *payload, Reader *reader)
{
    *(Millis *)payload = get_between(reader, TIME_MIN, TIME_MAX);
}

static const PayloadType TIME_PAYLOAD = {time_size, nullptr, time_save, time_load};

static Millis *time_at(const KeyTable *table, uint32_t entry)
{
    return key_table_payload(table, entry);
}

static void keep_latest(KeyTable *table, const Key *key, Millis time)
{
    uint32_t known = table->count, entry = key_table_insert(table, key);
    Millis *latest = time_at(table, entry);
    *latest = entry < known ? MAX(*latest, time) : time;
}

static bool event_fills(const Windows *windows, Millis time, Millis window_start)
{
    return window_start <= time + windows->rules->shape.fill;
}

void fill_init(Windows *windows, Fill *fill)
{
    fill->waiting = (Panes){.type = &TIME_PAYLOAD};
    table_init(windows, &fill->active, &TIME_PAYLOAD);
}

void fill_clear(Windows *windows, Fill *fill)
{
    panes_clear(windows, &fill->waiting);
    table_clear(windows, &fill->active, &TIME_PAYLOAD);
}

void fill_note(Windows *windows, Fill *fill, const Key *key, Millis time, int64_t window, Millis window_start)
{
    if (event_fills(windows, time, window_start))
        keep_latest(&panes_open(windows, &fill->waiting, (WindowRange){window, window})->table, key, time);
}

int64_t fill_next_window(const Fill *fill, int64_t unfired)
{
    if (fill->active.count)
        return unfired;
    const Pane *pane = panes_first(&fill->waiting);
    return pane ? pane->windows.first : NO_WINDOW;
}

void fill_admit(Windows *windows, Fill *fill, int64_t window)
{
    Pane *pane = panes_first(&fill->waiting);
    if (!pane || pane->windows.first != window)
        return;
    for (uint32_t entry = 0; entry < pane->table.count; entry++)
        keep_latest(&fill->active, key_table_key(&pane->table, entry), *time_at(&pane->table, entry));
    panes_drop(windows, &fill->waiting, pane);
}

void fill_pass(const Windows *windows, Fill *fill, Millis next_window_start)
{
    for (uint32_t entry = 0; entry < fill->active.count;) {
        if (event_fills(windows, *time_at(&fill->active, entry), next_window_start))
            entry++;
        else
            key_table_remove(&fill->active, entry);
    }
}

void fill_save(const Windows *windows, const Fill *fill, Buffer *out)
{
    panes_save(windows, &fill->waiting, out);
    table_save(windows, &fill->active, &TIME_PAYLOAD, out);
}

void fill_load(Windows *windows, Fill *fill, WindowRange bounds, Reader *reader)
{
    panes_load(windows, &fill->waiting, bounds, 1, reader);
    table_load(windows, &fill->active, &TIME_PAYLOAD, reader);
}
