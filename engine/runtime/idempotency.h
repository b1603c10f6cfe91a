/* The idempotency keys of recent batches, as hashes.
 *
 * Keys lie in numbered chunks, oldest first, and are forgotten a chunk at a time, so somewhat more are kept than
 * promised. Only the newest chunk changes: any other is saved once, however often the catalog is. */
#pragma once

#include "engine/base/key_table.h"
#include "engine/base/time.h"

#include <glib.h>

typedef struct {
    uint64_t body_hash, batch, events;
} KeyedBatch;

typedef struct {
    KeyTable batches;
    Millis oldest, newest;
} KeyChunk;

typedef struct {
    GQueue chunks;
    uint64_t first_number; /* of the oldest chunk */
    uint64_t count, most;
    Millis forgotten_through; /* the arrival of the newest key that is gone, or TIME_NONE */
} KeyLog;

Key idempotency_key(uint64_t stream_id, const char *source, Bytes key);

KeyLog key_log_new(uint64_t most);
void key_log_free(KeyLog *log);
const KeyedBatch *key_log_find(const KeyLog *log, const Key *key);
void key_log_add(KeyLog *log, const Key *key, KeyedBatch batch, Millis now);
void key_log_expire(KeyLog *log, Millis now);

static inline uint64_t key_log_end(const KeyLog *log)
{
    return log->first_number + log->chunks.length;
}

/* `number` is from first_number and below key_log_end. */
void key_log_save_chunk(KeyLog *log, uint64_t number, Buffer *out);
/* Adds the next chunk. */
void key_log_load_chunk(KeyLog *log, Reader *reader);
