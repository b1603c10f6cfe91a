/* One HTTP thread: libmicrohttpd, driven by a loop that also looks after its suspended connections. */
#pragma once

#include "server/access.h"
#include "server/address.h"

#include <glib.h>
#include <microhttpd.h>
#include <stdatomic.h>

typedef struct Worker Worker;

/* libmicrohttpd gives every connection of a daemon the same memory, reads half of it at a time, and keeps it resident.
 * Large reads take a fifth off the cost of receiving a large body, and thousands of waiting readers cannot afford them.
 * So a worker has two daemons, and its first few connections get the roomy one. */
typedef enum {
    DAEMON_ROOMY,
    DAEMON_LEAN,
    DAEMON_COUNT
} DaemonKind;

/* What all workers share. */
typedef struct {
    const Access *access;
    const Service *service;
    Millis client_timeout;
    uint64_t max_connections, max_uploads;
    _Atomic uint64_t connections;
    _Atomic uint64_t arrivals;     /* accepted, and not yet counted among the connections */
    _Atomic uint64_t upload_bytes; /* reserved by bodies that are still arriving */
} Site;

/* An exchange on a connection. The members after `worker` are the worker's. */
typedef struct Visit Visit;
struct Visit {
    Exchange exchange; /* first, so that an exchange leads to its visit */
    struct MHD_Connection *connection;
    Worker *worker;
    bool parked;
    Millis deadline;
    GSequenceIter *timer; /* while a wait that can be called off is being watched */
    Visit *next_woken;
};

typedef enum {
    WORKER_QUIESCE = 1 << 0, /* from now on, waits that can be called off end at once */
    WORKER_FINISH = 1 << 1,
    WORKER_RELEASE_MEMORY = 1 << 2
} WorkerOrder;

/* ---- For the main thread ---- */

Worker *worker_new(Site *site, Error *error);
/* Takes over a daemon that has no thread and no listening socket. */
void worker_give_daemon(Worker *worker, DaemonKind kind, struct MHD_Daemon *daemon);
/* Once it has a daemon of each kind. */
bool worker_start(Worker *worker, Error *error);
void worker_adopt(Worker *worker, int socket, const Address *peer);
void worker_tell(Worker *worker, WorkerOrder order);
/* After WORKER_FINISH. */
void worker_join(Worker *worker);
void worker_free(Worker *worker);

/* ---- For the daemon's callbacks ---- */

Site *worker_site(const Worker *worker);
bool worker_is_stopping(const Worker *worker);
/* The steady clock as this turn of the loop began. */
Millis worker_now(const Worker *worker);
/* Counts the requests that are owed a reply, which a stopping worker waits for. */
void worker_count_owed(Worker *worker, int change);
/* Suspends the connection until its exchange's wait is over. */
void worker_park(Visit *visit);
int visit_socket(const Visit *visit);

/* ---- For any thread ---- */

void worker_wake(Exchange *exchange);
