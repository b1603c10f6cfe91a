/* Requests to the brokers of which several are in flight, told apart by a number. For one thread at a time. */
#pragma once

#include "engine/store/jetstream_store.h"

#include <glib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(natsMsg, natsMsg_Destroy)

typedef struct {
    natsConnection *connection;
    natsInbox *inbox;
    natsSubscription *replies; /* nullptr if the connection is closed, and then nothing is ever answered */
} Calls;

typedef struct {
    const char *name, *value;
} Header;

Calls calls_open(natsConnection *connection);
void calls_close(Calls *calls);
/* One that cannot be sent is one more that gets no answer. `headers` is nullptr or ends with a nameless one. */
void calls_send(Calls *calls, uint64_t number, const char *subject, const Header *headers, Bytes body);
/* The next answer, or nullptr if none comes for a while. */
natsMsg *calls_next(Calls *calls, uint64_t *number);

/* What JetStream answered to a publish or a request. */
typedef struct {
    bool succeeded;
    jsErrCode code;
    char cause[160];
} Outcome;

Outcome outcome_of(const natsMsg *answer);
/* Why this thread's last call to libnats failed, valid until its next. */
const char *broker_last_words(natsStatus status);

/* Bounds the retries of an operation. */
typedef struct {
    natsConnection *connection;
    int64_t ends;
    Millis pause;
} Patience;

Patience patience_start(natsConnection *connection, Millis duration);
/* Pauses, for longer each time. False if the time is up or the connection closed. */
bool patience_wait(Patience *patience);

static inline Bytes message_body(const natsMsg *message)
{
    return (Bytes){natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message)};
}
