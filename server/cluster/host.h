/* One journal on this node: its runtime and webhook sender while the node owns it, and the requests that use them. */
#pragma once

#include "server/cluster/map.h"
#include "server/webhook/attempt.h"

#include "engine/store/jetstream_store.h"

#include <glib.h>
#include <pthread.h>
#include <stdatomic.h>

typedef struct Host Host;

/* What a node's hosts share. */
typedef struct {
    BrokerOptions brokers;
    JetStreamOptions store;
    RuntimeOptions runtime;
    WebhookOptions webhooks;
    Service service;
    _Atomic Millis lease_ends; /* on the steady clock */
} HostSettings;

static inline bool lease_holds(const HostSettings *settings)
{
    return steady_now() < settings->lease_ends;
}

/* ---- For the thread that keeps the lease. Only host_free waits. ---- */

Host *host_new(const HostSettings *settings, int journal);
/* After host_stop or host_abandon. No exchange may be left that has been its guest. */
void host_free(Host *host);

/* JOURNAL_UNOWNED while it is at rest. */
JournalState host_state(Host *host);
/* The last sequence of the journal's stream that is known here to have been acknowledged. */
uint64_t host_acknowledged(const Host *host);
/* Opens the journal, and again whenever its store fails, but never if it ends before `acknowledged`. Does nothing
 * unless the host is at rest. */
void host_start(Host *host, uint64_t acknowledged);
/* Finishes what was accepted and saves what makes the next owner's start quick. */
void host_stop(Host *host);
/* Stops without another word to the brokers. */
void host_abandon(Host *host);
/* To be called often: acts on a failed store or a lapsed lease. */
void host_tend(Host *host);

/* ---- For any thread ---- */

/* nullptr unless the journal is being served. The service lasts until host_leave. `*tenure` counts the times that the
 * journal was opened: if it is not 0, only that one will do. */
const Service *host_enter(Host *host, uint64_t *tenure);
void host_leave(Host *host);
/* For one who has entered: whether the runtime is still sure to know all that the journal holds. */
bool host_is_current(Host *host);
/* Held while a query's name is being claimed or released. */
pthread_mutex_t *host_naming_lock(Host *host);

/* For one who has entered: an exchange whose wait can be called off, and is as soon as the host stops serving. */
void host_add_waiter(Host *host, GList *link_to_exchange);
void host_remove_waiter(Host *host, GList *link_to_exchange);
