/* Delivers the webhooks of one runtime, all from one thread. A process may have several, one for each runtime. */
#pragma once

#include "server/options.h"
#include "server/webhook/attempt.h"

bool webhook_options_init(WebhookOptions *options, const Options *given, bool listens_on_loopback, Error *error);

/* Takes up the runtime's subscriptions where they stood. `ca_file` outlives the sender. */
WebhookSender *webhook_sender_start(Runtime *runtime, const WebhookOptions *options, Error *error);
/* Ends every delivery without waiting for a receiver, and answers the tests under way. Handlers may still call the
 * sender, and get ERROR_UNAVAILABLE. Comes before runtime_drain, so that what has arrived is on record. */
void webhook_sender_stop(WebhookSender *sender);
/* Stops it if need be. No other call may be under way. Comes before runtime_close. */
void webhook_sender_free(WebhookSender *sender);
