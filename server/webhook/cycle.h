/* One webhook's round of composing, recording, sending and backing off. Private to the sender. */
#pragma once

#include "server/webhook/attempt.h"

#include <glib.h>
#include <pthread.h>

/* What the webhooks of one sender share. */
typedef struct {
    Runtime *runtime;
    WebhookOptions options;
    CURLM *multi;
    pthread_mutex_t ready_lock; /* taken under the runtime's lock, so nothing is called under it */
    GQueue ready;               /* webhooks that are due a turn */
    bool asleep;                /* under ready_lock: the thread is polling, and has to be woken */
} Courier;

/* A record of progress on its way to the journal. */
typedef struct {
    bool awaited;
    Progress progress;
    bool answered; /* these two are under the courier's ready_lock */
    Error error;
} Recording;

/* Under the sender's lock, unless noted. */
typedef struct {
    uint64_t id;
    Courier *courier;
    WebhookSettings *settings;
    Progress progress; /* as the webhook knows it */
    Progress durable;
    Recording recording;
    Composer composer;
    Attempt *attempt;
    enum {
        ATTEMPT_PREPARED,
        ATTEMPT_UNDER_WAY,
        ATTEMPT_CONCLUDED
    } stage;
    DeliveryOutcome outcome; /* once concluded */
    uint64_t failures;
    char *last_error;
    Millis rest_until; /* on the steady clock; 0 unless backing off */
    FeedWatch watch;
    bool held;        /* a change is on its way to the journal, so the webhook stands still */
    bool interrupted; /* by a change: what was under way no longer holds */
    bool ended;       /* deleted, or the sender is stopping */
    GList turn;       /* under ready_lock; `data` is set while it is in the queue */
} Webhook;

/* How long to rest after that many failures in a row; `chance` is from 0 to 1. */
Millis webhook_backoff(uint64_t failures, Millis retry_after, double chance);

/* Takes over the settings. */
Webhook *webhook_new(Courier *courier, const Subscription *subscription, WebhookSettings *settings);
/* Asks for a turn. Any thread, under any lock but ready_lock. */
void webhook_wake(Webhook *webhook);
/* Takes on progress that someone else has made durable. */
void webhook_adopt(Webhook *webhook, const Progress *progress);

/* The rest are for the sender's thread. */

/* nullptr if none is due. */
Webhook *webhook_next_due(Courier *courier);
/* Does what can be done without waiting. Returns false once the webhook has ended and awaits nothing. */
bool webhook_take_turn(Webhook *webhook);
void webhook_free(Webhook *webhook);
