/* A small JetStream stream of which only the last message of each key matters. For any thread.
 *
 * Each call asks the brokers once, and fails with ERROR_UNAVAILABLE after about a second. A write that failed so may
 * still take effect. A read may be stale, which the conditional write that follows it brings to light. */
#pragma once

#include "engine/store/jetstream_store.h"

typedef struct {
    jsCtx *jetstream;
    const char *stream;
} Register;

/* Creates the stream if need be. ERROR_IO if it is another program's, or a newer version's. Close it either way. */
bool register_open(Register *self, natsConnection *connection, const char *stream, int replicas, Error *error);
void register_close(Register *self);

/* Appends the key's value. Without one, `*revision` is 0. */
bool register_read(const Register *self, const char *key, Buffer *value, uint64_t *revision, Error *error);
/* Writes if the key has no value and `revision` is 0, or if `revision` is still the last of the whole register. These
 * are the two conditions that nats-server 2.9 checks atomically. ERROR_CONFLICT otherwise. */
bool register_write(const Register *self, const char *key, Bytes value, uint64_t revision, Error *error);
/* Removes that one value, and never a later one of its key. Succeeds if it is gone already. */
bool register_remove(const Register *self, uint64_t revision, Error *error);
