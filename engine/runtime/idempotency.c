#include "engine/runtime/idempotency.h"

#include "engine/base/time_codec.h"

#include <xxhash.h>

enum {
    CHUNKS_AT_THE_LIMIT = 16,
    CHUNK_MAX_KEYS = 1 << 17
};

constexpr Millis KEY_LIFETIME = DAY;
constexpr Millis CHUNK_MAX_SPAN = 2 * HOUR;

Key idempotency_key(uint64_t stream_id, const char *source, Bytes key)
{
    uint64_t seed = XXH3_64bits_withSeed(source, strlen(source), stream_id);
    XXH128_canonical_t digest;
    XXH128_canonicalFromHash(&digest, XXH3_128bits_withSeed(key.data, key.length, seed));
    return key_of((Bytes){(const char *)digest.digest, KEY_INLINE_MAX});
}

KeyLog key_log_new(uint64_t most)
{
    return (KeyLog){.most = most, .forgotten_through = TIME_NONE};
}

static KeyChunk *add_chunk(KeyLog *log, Millis now)
{
    KeyChunk *chunk = g_new(KeyChunk, 1);
    key_table_init(&chunk->batches, sizeof(KeyedBatch));
    chunk->oldest = chunk->newest = now;
    g_queue_push_tail(&log->chunks, chunk);
    return chunk;
}

static void forget_oldest_chunk(KeyLog *log)
{
    KeyChunk *chunk = g_queue_pop_head(&log->chunks);
    log->first_number++;
    log->count -= chunk->batches.count;
    log->forgotten_through = chunk->newest;
    key_table_free(&chunk->batches);
    g_free(chunk);
}

void key_log_free(KeyLog *log)
{
    while (log->chunks.length)
        forget_oldest_chunk(log);
}

const KeyedBatch *key_log_find(const KeyLog *log, const Key *key)
{
    for (const GList *link = log->chunks.tail; link; link = link->prev) {
        const KeyChunk *chunk = link->data;
        uint32_t entry = key_table_find(&chunk->batches, key);
        if (entry != KEY_ABSENT)
            return key_table_payload(&chunk->batches, entry);
    }
    return nullptr;
}

static void put_in_chunk(KeyLog *log, KeyChunk *chunk, const Key *key, KeyedBatch batch)
{
    log->count -= chunk->batches.count;
    uint32_t entry = key_table_insert(&chunk->batches, key);
    *(KeyedBatch *)key_table_payload(&chunk->batches, entry) = batch;
    log->count += chunk->batches.count;
}

void key_log_add(KeyLog *log, const Key *key, KeyedBatch batch, Millis now)
{
    KeyChunk *chunk = g_queue_peek_tail(&log->chunks);
    uint64_t room = MIN(log->most / CHUNKS_AT_THE_LIMIT, CHUNK_MAX_KEYS);
    if (!chunk || chunk->batches.count >= room || now - chunk->oldest > CHUNK_MAX_SPAN)
        chunk = add_chunk(log, now);
    chunk->newest = now;
    put_in_chunk(log, chunk, key, batch);
    key_log_expire(log, now);
}

void key_log_expire(KeyLog *log, Millis now)
{
    const KeyChunk *oldest;
    while ((oldest = g_queue_peek_head(&log->chunks)) &&
           (log->count - oldest->batches.count >= log->most || oldest->newest < now - KEY_LIFETIME))
        forget_oldest_chunk(log);
}

void key_log_save_chunk(KeyLog *log, uint64_t number, Buffer *out)
{
    const KeyChunk *chunk = g_queue_peek_nth(&log->chunks, (guint)(number - log->first_number));
    put_signed(out, chunk->oldest);
    put_signed(out, chunk->newest);
    put_unsigned(out, chunk->batches.count);
    for (uint32_t entry = 0; entry < chunk->batches.count; entry++) {
        const KeyedBatch *batch = key_table_payload(&chunk->batches, entry);
        buffer_append(out, key_table_key(&chunk->batches, entry)->bytes, KEY_INLINE_MAX);
        put_fixed64(out, batch->body_hash);
        put_unsigned(out, batch->batch);
        put_unsigned(out, batch->events);
    }
}

void key_log_load_chunk(KeyLog *log, Reader *reader)
{
    KeyChunk *chunk = add_chunk(log, get_time(reader));
    chunk->newest = get_time(reader);
    for (size_t left = get_count(reader); left && !reader->failed; left--) {
        Key key = key_of(get_raw(reader, KEY_INLINE_MAX));
        KeyedBatch batch = {.body_hash = get_fixed64(reader)};
        batch.batch = get_unsigned(reader);
        batch.events = get_unsigned(reader);
        put_in_chunk(log, chunk, &key, batch);
    }
}
