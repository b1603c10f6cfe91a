/* Answers an exchange with what other nodes answer. */
#pragma once

#include "server/cluster/relay.h"

/* A step for when nothing was done and the request may be tried again. `cause` is a sentence. */
typedef void (*Setback)(Exchange *exchange, const char *cause);

/* With the reply of one journal's owner, passed on as it comes. */
void forward(Exchange *exchange, Relay *relay, const Destination *destination, Setback setback);

/* Why a transfer that has ended brought no reply to pass on, as a sentence; or nullptr if it did. */
const char *forward_failure(Exchange *exchange, const Destination *destination, TransferState state);
/* For a wait that was abandoned before the reply began. */
void reply_stopping(Exchange *exchange);
