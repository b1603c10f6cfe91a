/* What one key has in one window or slice, and the triggers, which need to know nothing else. */
#pragma once

#include "engine/window/outbox.h"

typedef struct {
    uint64_t fresh;   /* events since it last fired */
    uint64_t state[]; /* the aggregates' */
} Tally;

extern const PayloadType TALLY_PAYLOAD;

static inline Tally *tally_at(const KeyTable *table, uint32_t entry)
{
    return key_table_payload(table, entry);
}

/* A window with nothing in it does not fire. */
static inline bool tally_is_purged(const Windows *windows, const Tally *tally)
{
    return windows->rules->purge && !tally->fresh;
}

void tally_add(Windows *windows, Tally *tally, const WindowEvents *events, uint32_t row);
/* Leaves `from` empty. */
void tally_absorb(Windows *windows, Tally *into, Tally *from);
/* False where trigger_fires would be, without a look at the state. */
static inline bool trigger_may_fire(const Windows *windows, const Tally *tally)
{
    const WindowRules *rules = windows->rules;
    return rules->trigger_when || (rules->trigger_count && tally->fresh >= rules->trigger_count);
}

/* Whether the event just added, the `fresh`th since the window last fired, fires it. */
bool trigger_fires(const Outbox *outbox, const Key *key, uint64_t fresh, void *state);
/* A final firing empties the tally. */
void tally_fire(Outbox *outbox, const Firing *firing, Tally *tally);

/* Rows counted in their tallies but not yet aggregated. Apply them before any of the tallies is read or moved. */
typedef struct {
    size_t count;
    uint32_t rows[RUN_ROWS];
    void *states[RUN_ROWS];
} Additions;

static inline void additions_note(Additions *additions, Tally *tally, uint32_t row)
{
    tally->fresh++;
    additions->rows[additions->count] = row;
    additions->states[additions->count++] = tally->state;
}

void additions_apply(Windows *windows, Additions *additions, const WindowEvents *events);
