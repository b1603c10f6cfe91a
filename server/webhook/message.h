/* Turns a feed's entries into the messages of one webhook.
 *
 * A message is a function of the settings, the webhook's progress and the entries that it covers, so composing the same
 * range again gives the same id and body. */
#pragma once

#include "api/webhook_settings.h"
#include "engine/runtime/runtime.h"

typedef struct {
    char id[96];
    Buffer body;
} Message;

typedef struct {
    uint64_t id; /* of its subscription */
    const WebhookSettings *settings;
    const Progress *progress;
} Recipient;

/* All zeros but for `cursor` is a composer that starts after that entry. */
typedef struct {
    uint64_t cursor;  /* the last entry that is in the draft, in an earlier message, or left out */
    uint64_t skipped; /* entries lost to retention or too large to send; the caller may reset it */
    Buffer lines;     /* the entries after the cursor from the block last read, so that a block is decoded once */
    size_t offset;    /* of the next line */
    Buffer draft;
    uint64_t first, last; /* of the draft's entries */
    size_t count;
} Composer;

typedef enum {
    DRAFT_READY,      /* it is full, or there is nothing more to add for now; it may be empty */
    DRAFT_UNFINISHED, /* a long run of entries is being left out: go on after others have had a turn */
    DRAFT_FAILED
} DraftState;

/* Adds entries to the draft, but none past the delivery in flight if the cursor is within it. */
DraftState composer_fill(Composer *composer, Runtime *runtime, const Recipient *recipient, Error *error);
/* Takes the draft, which must hold an entry. */
Message composer_take(Composer *composer, const WebhookSettings *settings, const Progress *progress);
/* Frees all that it holds, and starts again after that entry. */
void composer_restart(Composer *composer, uint64_t cursor);

/* One that no receiver can take for real entries. */
Message message_for_test(const WebhookSettings *settings);
