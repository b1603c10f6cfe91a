/* A journal's JetStream stream: creating it, and reading and deleting its messages. For any thread.
 *
 * Space is freed only by deleting single messages. nats-server 2.9 replays a purge after a restart as a purge of
 * everything up to that moment, whatever its filter was, and does not credit the account for a rollup. */
#pragma once

#include "engine/store/jetstream/change.h"

typedef struct {
    natsConnection *connection;
    jsCtx *jetstream;
    char *name;
    char *change_subject, *listing_subject;
    Millis patience;
    _Atomic uint64_t *acknowledged; /* as in the options */
} Stream;

/* Sequences, with both ends in it. */
typedef struct {
    uint64_t first, last;
} SequenceRange;

/* Creates it if need be. One of a newer format, or set to drop messages, is refused. Close it either way. */
bool stream_open(Stream *stream, natsConnection *connection, const JetStreamOptions *options, Error *error);
void stream_close(Stream *stream);

/* These three ask the leader once. NATS_NOT_FOUND means that it has no such message. */
natsStatus stream_last_sequence(const Stream *stream, uint64_t *sequence);
natsStatus stream_get(const Stream *stream, uint64_t sequence, StoredChange *stored);
natsStatus stream_get_last_listing(const Stream *stream, StoredChange *stored);

/* Asks once for another replica to lead. */
void stream_depose_leader(const Stream *stream);

/* Returns whether it wants more. */
typedef bool ChangeVisitor(void *context, const Change *change);

/* Visits the messages of the ranges in order. ERROR_NOT_FOUND if one is gone. */
bool stream_read(const Stream *stream, const SequenceRange *ranges, size_t count, ChangeVisitor *visit, void *context,
                 Error *error);
/* Tries once, and returns how many of the leading ranges are gone. */
size_t stream_delete(const Stream *stream, const SequenceRange *ranges, size_t count);

/* Sets ERROR_UNAVAILABLE, and returns false. */
bool stream_report_silence(const Stream *stream, const char *cause, Error *error);
