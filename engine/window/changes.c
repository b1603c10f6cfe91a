#include "engine/window/changes.h"

#include "engine/base/order.h"

#include <stdlib.h>

enum {
    BYTES_SEARCHED_PER_EVENT = 2048, /* in about the time that it takes to note an event and look its key up */
    ENTRIES_PER_LOOKUP = 4
};

Changes *changes_new(size_t state_bytes)
{
    if (state_bytes < BYTES_SEARCHED_PER_EVENT)
        return nullptr;
    Changes *changes = g_new(Changes, 1);
    *changes =
        (Changes){.earliest = TIME_MAX, .latest = TIME_MIN, .events_left = state_bytes / BYTES_SEARCHED_PER_EVENT};
    key_table_init(&changes->keys, 0);
    return changes;
}

void changes_free(Changes *changes)
{
    if (changes)
        key_table_free(&changes->keys);
    g_free(changes);
}

void changes_note(Changes **changes, const WindowEvents *events, const uint32_t *rows, size_t count)
{
    Changes *noted = *changes;
    if (count > noted->events_left) {
        g_clear_pointer(changes, changes_free);
        return;
    }
    noted->events_left -= count;
    for (size_t i = 0; i < count; i++) {
        key_table_insert(&noted->keys, &events->keys[rows[i]]);
        noted->earliest = MIN(noted->earliest, events->times[rows[i]]);
        noted->latest = MAX(noted->latest, events->times[rows[i]]);
    }
}

Entries entries_among(const KeyTable *table, const KeyTable *keys)
{
    if (!keys || keys->count >= table->count / ENTRIES_PER_LOOKUP)
        return (Entries){nullptr, table->count};
    Entries entries = {g_new(uint64_t, keys->count + 1), 0};
    for (uint32_t i = 0; i < keys->count; i++) {
        uint32_t entry = key_table_find(table, key_table_key(keys, i));
        if (entry != KEY_ABSENT)
            entries.listed[entries.count++] = entry;
    }
    qsort(entries.listed, entries.count, sizeof *entries.listed, compare_unsigned);
    return entries;
}
