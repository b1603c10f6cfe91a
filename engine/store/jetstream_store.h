/* The store in a NATS JetStream stream, for one owner at a time. */
#pragma once

#include "engine/store/journal.h"

#include <nats/nats.h>

typedef struct {
    const char *urls;        /* nats:// or tls://, with commas between; each may hold user:password@ or token@ */
    const char *credentials; /* the rest are paths or nullptr: a .creds file */
    const char *authority;   /* certificates to trust in place of the system's; like the next two, it demands TLS */
    const char *certificate, *key;
} BrokerOptions;

/* A connection, for natsConnection_Destroy, that keeps reconnecting to the brokers named and to no others.
 * ERROR_UNAVAILABLE if none answers now; ERROR_INVALID if waiting would not help. No message holds a secret. */
natsConnection *broker_connect(const BrokerOptions *options, Error *error);

typedef struct {
    const char *stream; /* letters, digits, - and _; it takes the subjects STREAM.> */
    int replicas;       /* of a stream that has to be created; 0 for three */
    Millis patience;    /* how long one operation waits for the brokers; 0 for 20 s, which outlasts an election */
    uint64_t capacity;  /* bytes of one replica beyond which writes fail with ERROR_FULL; 0 for no limit */
    /* May be nullptr. The last sequence that the brokers are known to have acknowledged, to any owner. The store raises
     * it as it writes, and does not open a stream that ends before it. */
    _Atomic uint64_t *acknowledged;
} JetStreamOptions;

/* Creates the stream if need be and becomes its owner. From then on the former owner, running or paused, can change
 * nothing, and learns so at its next write. Whoever opens last wins, so callers agree among themselves who should.
 *
 * Being deposed, and brokers that do not answer in time, are ERROR_UNAVAILABLE, here and from the journal. After it,
 * close the journal and open it anew. The connection is borrowed, and may be shared; natsConnection_Close, from any
 * thread, makes whatever is waiting on it fail at once. */
Store *jetstream_store_open(natsConnection *connection, const JetStreamOptions *options, Error *error);
