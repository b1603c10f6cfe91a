/* One signed POST of one message, as a libcurl transfer. */
#pragma once

#include "api/webhook_sender.h"
#include "server/webhook/address_rules.h"
#include "server/webhook/message.h"

#include <curl/curl.h>

typedef struct {
    AddressRules addresses;
    const char *ca_file; /* certificates to trust beside the system's, or nullptr */
    /* In a cluster, nothing is sent from then on, by the steady clock: the webhook may be another node's. Or nullptr.
     */
    const _Atomic Millis *lease_ends;
} WebhookOptions;

typedef struct Attempt Attempt;

/* Takes over the message's body, and keeps nothing of the settings. The options outlive the attempt. Any thread. */
Attempt *attempt_new(const WebhookOptions *options, const WebhookSettings *settings, Message *message,
                     OutcomeHandler handler);

/* The rest are for the thread that drives the multi handle. */
void attempt_start(Attempt *attempt, CURLM *multi);
/* Tells the handler of each transfer that has ended; the handler may free its attempt. */
void attempts_conclude(CURLM *multi);
/* Also calls off one that is under way, without a word to its handler. */
void attempt_free(Attempt *attempt);
