/* This process as one node of a cluster, whose journals are in NATS JetStream. All of these are for the main thread.
 *
 *     request ── dispatch ─┬─ guest ── host: a journal's runtime ── JetStream
 *                          └─ forward, gather ── relay ── the node that owns the journal
 *     keeper ── the map of nodes and owners, in JetStream; starts and stops the hosts */
#pragma once

#include "server/options.h"
#include "server/webhook/attempt.h"

bool cluster_check_options(const Options *options, bool needs_token, Error *error);

/* Makes `service`, which has no runtime, dispatch to the cluster. `runtime` holds the limits of the whole node. The
 * options outlive the cluster. */
Cluster *cluster_new(const Options *options, const RuntimeOptions *runtime, const WebhookOptions *webhooks,
                     Service *service, Error *error);
/* Once the node listens at `url`. Joins in the background, and waits for the brokers as long as it takes. */
bool cluster_join(Cluster *cluster, const char *url, Error *error);

/* Some journal of this node is at --max-journal. */
bool cluster_is_full(const Cluster *cluster);

/* The main loop is woken when either of the next two becomes true. */

/* Waiting would not help, and the log says why. */
bool cluster_has_failed(const Cluster *cluster);
/* Hands the journals over from the first call on. Requests must go on being served until it returns true. */
bool cluster_leave(Cluster *cluster);
/* Once the HTTP server has stopped, and before it is freed. */
void cluster_free(Cluster *cluster);
