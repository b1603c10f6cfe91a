/* Works a journal at random while keeping a plain list of what it must hold. */
#pragma once

#include "engine/store/journal.h"

#include <glib.h>

enum {
    LEDGER_TOPICS = 5,
    LEDGER_SNAPSHOTS = 2
};

typedef struct {
    GRand *random;
    Journal *journal;
    Millis now;
    uint32_t largest_body;
    GArray *entries;                      /* every record acknowledged, in order */
    GArray *in_doubt;                     /* the commit whose outcome is unknown */
    Position released[LEDGER_TOPICS];     /* records before it were trimmed or dropped, and need not be there */
    uint32_t snapshots[LEDGER_SNAPSHOTS]; /* the seed of each one's content, or 0 */
    uint32_t snapshots_in_doubt[LEDGER_SNAPSHOTS];
    Error error; /* of the step that failed */
} Ledger;

Ledger ledger_new(uint32_t seed);
void ledger_free(Ledger *ledger);
/* Opens the journal and settles the commit in doubt. False if `store` is nullptr or opening fails. */
bool ledger_open(Ledger *ledger, Store *store);
void ledger_close(Ledger *ledger);
/* A commit, trim, drop, snapshot or maintenance. False after any error but ERROR_FULL. */
bool ledger_step(Ledger *ledger);
bool ledger_commit(Ledger *ledger);
/* Asserts that every way of reading agrees with the list. */
void ledger_check(Ledger *ledger);
