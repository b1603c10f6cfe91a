/* What the parts of a cluster's node share. */
#pragma once

#include "server/cluster/cluster.h"
#include "server/cluster/host.h"
#include "server/cluster/names.h"
#include "server/cluster/relay.h"

typedef enum {
    NODE_STAYING,
    NODE_LEAVING, /* handing its journals over */
    NODE_LEFT,    /* it has none, and the others know */
    NODE_ENDING
} NodePhase;

struct Cluster {
    const Options *options;
    Member self;
    HostSettings hosting;
    Names names;
    Relay *relay;
    GThread *keeper;
    guint budgeting; /* a source on the main loop */
    atomic_bool failed, disk_full;
    atomic_bool has_settled; /* at some time since this node joined */
    _Atomic NodePhase phase;

    /* Set once, before the lease is first held. `journal_count` is last, and 0 until then. */
    Host *hosts[MAX_JOURNALS];
    atomic_int journal_count;

    /* Written by the keeper alone. */
    pthread_mutex_t lock;
    Map map;
    Error trouble; /* why the lease was last not renewed */
};

/* keeper.c: the thread that holds this node's lease and its share of the journals, until NODE_ENDING.
 * The context is the Cluster. */
void *keeper_run(void *context);

/* dispatch.c: the service's `dispatch`. */
void dispatch_in_cluster(Exchange *exchange);

/* naming.c: these run a query's request on a journal that the exchange has entered. They return false, having done
 * nothing, if it should be routed again. `home` is the journal of the definition's streams. */
bool naming_use(Cluster *cluster, Exchange *exchange, const char *name, Error *error);
bool naming_delete(Cluster *cluster, Exchange *exchange, const char *name, Error *error);
bool naming_define(Cluster *cluster, Exchange *exchange, const char *name, int home, Error *error);

/* report.c */
void report_health(Cluster *cluster, Exchange *exchange);
void report_metrics(Cluster *cluster, Exchange *exchange);
void report_cluster(Cluster *cluster, Exchange *exchange);
/* A sentence, for a node that holds no lease. */
const char *report_lapse(Cluster *cluster, Exchange *exchange);
