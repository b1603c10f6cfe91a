/* Sends requests on to other nodes, all from one thread, and holds a bounded piece of each reply. */
#pragma once

#include "api/exchange.h"
#include "server/cluster/map.h"

/* What marks a request as a node's: the cluster's secret, and the journal that is to answer. */
#define SECRET_HEADER "Tidemark-Node-Secret"
#define JOURNAL_HEADER "Tidemark-Journal"

enum {
    STATUS_MISDIRECTED = 421 /* between nodes only: nothing was done, and the sender should look again */
};

typedef struct Relay Relay;
typedef struct Transfer Transfer;

typedef struct {
    Member node;
    int journal;
    const char *secret;
} Destination;

Relay *relay_start(Error *error);
/* Every transfer must have been ended. */
void relay_stop(Relay *relay);
/* Fails the transfers to that node, which would wait for ever if it is frozen. Any thread. */
void relay_cut_off(Relay *relay, const char *instance);

/* ---- For the exchange's thread ---- */

/* Sends the exchange's request as it came. Unless that only reads, its body is borrowed until transfer_end. */
Transfer *relay_send(Relay *relay, Exchange *exchange, const Destination *destination);

typedef struct {
    unsigned status; /* 0 until the reply has begun */
    bool ended;
    const char *failure; /* or nullptr */
    bool sent;           /* the node may have seen the request */
} TransferState;

/* Appends what has come of the reply's body since the last call. */
TransferState transfer_take(Transfer *transfer, Buffer *out);
/* Begins the exchange's reply with the status and the headers, once there is a status. Leaves its body alone. */
void transfer_copy_head(Transfer *transfer, Exchange *exchange);
/* Wakes the exchange, perhaps at once, when there is something to take or the transfer has ended. */
void transfer_watch(Transfer *transfer, Exchange *exchange);
/* True if the wake-up was called off. */
bool transfer_unwatch(Transfer *transfer);
/* Frees it, and hangs up if it is still under way. In that case it takes over the borrowed body. */
void transfer_end(Transfer *transfer, Buffer *request_body);
