/* Where the events since the last windows_fire_changed went, so that the next one need not search a large state for a
 * few of them. Only a hint: it is not saved, nullptr stands for "anywhere", and no output depends on it. */
#pragma once

#include "engine/base/key_table.h"
#include "engine/window/windows.h"

#include <glib.h>

typedef struct {
    KeyTable keys;
    Millis earliest, latest; /* of the events' times */
    size_t events_left;      /* more than this many pay for a search of the whole state */
} Changes;

/* nullptr for a state that is too small to need it. */
Changes *changes_new(size_t state_bytes);
void changes_free(Changes *changes);
/* Frees the changes, and leaves nullptr, once there are too many. */
void changes_note(Changes **changes, const WindowEvents *events, const uint32_t *rows, size_t count);

static inline const KeyTable *changed_keys(const Changes *changes)
{
    return changes ? &changes->keys : nullptr;
}

/* Some entries of a table, in its order. */
typedef struct {
    uint64_t *listed; /* nullptr for all */
    uint32_t count;
} Entries;

/* At least the entries that have one of `keys`, or all if that is nullptr. Costs no more than the smaller table. */
Entries entries_among(const KeyTable *table, const KeyTable *keys);

static inline uint32_t entries_at(Entries entries, uint32_t index)
{
    return entries.listed ? (uint32_t)entries.listed[index] : index;
}

static inline void entries_free(Entries *entries)
{
    g_free(entries->listed);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Entries, entries_free)
