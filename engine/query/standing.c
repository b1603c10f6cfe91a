/* An entry's id is its window's length and, unless that is 0 for a global window, its end; then its key.
 *
 * Stored: a count of entries, each as id, seq and `into` event. */
#include "engine/query/standing.h"

#include <glib.h>

typedef struct {
    uint64_t seq;
    GBytes *into_event; /* or nullptr */
} Entry;

enum {
    EVENT_OVERHEAD_BYTES = 64
};

static Key id_of(Standing *standing, const Key *key, Interval window)
{
    Bytes parts = key_bytes(key);
    standing->id.length = 0;
    put_unsigned(&standing->id, (uint64_t)window.end - (uint64_t)window.start);
    if (window.end != TIME_NONE)
        put_signed(&standing->id, window.end);
    buffer_append(&standing->id, parts.data, parts.length);
    return key_of(buffer_bytes(&standing->id));
}

static Bytes event_of(const Entry *entry)
{
    Bytes event = {"", 0};
    if (entry->into_event)
        event.data = g_bytes_get_data(entry->into_event, &event.length);
    return event;
}

static void release_event(Standing *standing, Entry *entry)
{
    if (entry->into_event)
        standing->event_bytes -= event_of(entry).length + EVENT_OVERHEAD_BYTES;
    g_clear_pointer(&entry->into_event, g_bytes_unref);
}

void standing_init(Standing *standing)
{
    *standing = (Standing){};
    key_table_init(&standing->entries, sizeof(Entry));
}

void standing_free(Standing *standing)
{
    for (uint32_t i = 0; i < standing->entries.count; i++)
        release_event(standing, key_table_payload(&standing->entries, i));
    key_table_free(&standing->entries);
    buffer_free(&standing->id);
}

size_t standing_bytes(const Standing *standing)
{
    return key_table_bytes(&standing->entries) + standing->event_bytes;
}

static void put_entry(Standing *standing, Key id, uint64_t seq, Bytes into_event)
{
    uint32_t number = key_table_insert(&standing->entries, &id);
    Entry *entry = key_table_payload(&standing->entries, number);
    release_event(standing, entry);
    entry->seq = seq;
    if (into_event.length) {
        entry->into_event = g_bytes_new(into_event.data, into_event.length);
        standing->event_bytes += into_event.length + EVENT_OVERHEAD_BYTES;
    }
}

void standing_put(Standing *standing, const Key *key, Interval window, uint64_t seq, Bytes into_event)
{
    put_entry(standing, id_of(standing, key, window), seq, into_event);
}

uint64_t standing_take(Standing *standing, const Key *key, Interval window, Outlet *outlet)
{
    Key id = id_of(standing, key, window);
    uint32_t number = key_table_find(&standing->entries, &id);
    if (number == KEY_ABSENT)
        return 0;
    Entry *entry = key_table_payload(&standing->entries, number);
    uint64_t seq = entry->seq;
    if (outlet && entry->into_event)
        outlet_add_into(outlet, event_of(entry));
    release_event(standing, entry);
    key_table_remove(&standing->entries, number);
    return seq;
}

void standing_save(const Standing *standing, Buffer *out)
{
    put_unsigned(out, standing->entries.count);
    for (uint32_t i = 0; i < standing->entries.count; i++) {
        const Entry *entry = key_table_payload(&standing->entries, i);
        put_bytes(out, key_bytes(key_table_key(&standing->entries, i)));
        put_unsigned(out, entry->seq);
        put_bytes(out, event_of(entry));
    }
}

void standing_load(Standing *standing, Reader *reader)
{
    for (size_t count = get_count(reader); count > 0 && !reader->failed; count--) {
        Key id = key_of(get_bytes(reader));
        uint64_t seq = get_unsigned(reader);
        put_entry(standing, id, seq, get_bytes(reader));
    }
}
