#include "engine/runtime/records.h"

#include <glib.h>
#include <inttypes.h>

void name_get(Reader *reader, char name[NAME_SIZE])
{
    Bytes bytes = get_bytes(reader);
    if (bytes.length > NAME_MAX_LENGTH) {
        reader_fail(reader);
        bytes.length = 0;
    }
    memcpy(name, bytes.data, bytes.length);
    name[bytes.length] = '\0';
}

void input_head_put(Buffer *out, const InputHead *head)
{
    put_bytes(out, bytes_of(head->source));
    put_unsigned(out, head->events);
    put_unsigned(out, head->hold);
    put_bytes(out, head->idempotency_key);
    put_unsigned(out, head->watermark != TIME_NONE);
    if (head->watermark != TIME_NONE)
        put_signed(out, head->watermark);
    put_unsigned(out, head->upstream);
    if (head->upstream) {
        put_unsigned(out, head->next_number);
        put_unsigned(out, head->cause);
        put_unsigned(out, head->relayed);
    }
}

/* Each query of a chain takes its lateness off, which must not add up without bound. No event lies outside these. */
static Millis get_watermark(Reader *reader)
{
    Millis watermark = get_signed(reader);
    return CLAMP(watermark, TIME_MIN - 3 * DURATION_MAX, TIME_MAX + 3 * DURATION_MAX);
}

bool input_head_read(Bytes bytes, InputHead *head)
{
    Reader reader = reader_of(bytes);
    name_get(&reader, head->source);
    head->events = get_unsigned(&reader);
    head->hold = get_unsigned(&reader);
    head->idempotency_key = get_bytes(&reader);
    head->watermark = get_unsigned(&reader) ? get_watermark(&reader) : TIME_NONE;
    head->upstream = get_unsigned(&reader);
    head->next_number = head->upstream ? get_unsigned(&reader) : 0;
    head->cause = head->upstream ? get_unsigned(&reader) : 0;
    head->relayed = head->upstream && get_unsigned(&reader);
    return !reader.failed;
}

void origin_put(Buffer *out, const Origin *origin)
{
    put_unsigned(out, origin->id);
    put_unsigned(out, origin->feed_id);
    put_unsigned(out, origin->generation);
    for (size_t feed = 0; feed < FEED_COUNT; feed++)
        put_unsigned(out, origin->first_seq[feed]);
    put_unsigned(out, origin->defined_at);
    put_unsigned(out, origin->repeat_before);
    put_signed(out, origin->fired_through);
    put_signed(out, origin->into_through);
    put_unsigned(out, origin->stream_count);
    for (size_t i = 0; i < origin->stream_count; i++)
        put_unsigned(out, origin->from[i]);
    put_unsigned(out, origin->upstream_count);
    for (size_t i = 0; i < origin->upstream_count; i++) {
        put_unsigned(out, origin->upstreams[i].stream);
        put_bytes(out, bytes_of(origin->upstreams[i].name));
    }
}

void origin_get(Reader *reader, Origin *origin)
{
    origin->id = get_unsigned(reader);
    origin->feed_id = get_unsigned(reader);
    origin->generation = get_unsigned(reader);
    for (size_t feed = 0; feed < FEED_COUNT; feed++)
        origin->first_seq[feed] = get_unsigned(reader);
    origin->defined_at = get_unsigned(reader);
    origin->repeat_before = get_unsigned(reader);
    origin->fired_through = get_signed(reader);
    origin->into_through = get_signed(reader);
    origin->stream_count = get_count(reader);
    origin->from = g_new(Position, origin->stream_count);
    for (size_t i = 0; i < origin->stream_count; i++)
        origin->from[i] = get_unsigned(reader);
    origin->upstream_count = get_count(reader);
    origin->upstreams = g_new(Upstream, origin->upstream_count);
    for (size_t i = 0; i < origin->upstream_count; i++) {
        origin->upstreams[i].stream = get_unsigned(reader);
        name_get(reader, origin->upstreams[i].name);
        if (origin->upstreams[i].stream >= origin->stream_count)
            reader_fail(reader);
    }
}

void origin_free(Origin *origin)
{
    g_free(origin->from);
    g_free(origin->upstreams);
}

Position origin_start(const Origin *origin)
{
    Position start = origin->defined_at;
    for (size_t i = 0; i < origin->stream_count; i++)
        start = MIN(start, origin->from[i]);
    return start;
}

void feed_origin_put(Buffer *out, FeedOrigin origin)
{
    put_unsigned(out, origin.cause);
    put_unsigned(out, origin.repeated_by);
    if (origin.repeated_by)
        put_signed(out, origin.fired_through);
}

FeedOrigin feed_origin_read(Bytes bytes)
{
    Reader reader = reader_of(bytes);
    FeedOrigin origin = {.cause = get_unsigned(&reader)};
    origin.repeated_by = get_unsigned(&reader);
    origin.fired_through = origin.repeated_by ? get_signed(&reader) : TIME_NEVER;
    return origin;
}

void progress_put(Buffer *out, const Progress *progress)
{
    put_unsigned(out, progress->enabled);
    put_unsigned(out, progress->delivered);
    put_unsigned(out, progress->in_flight);
    put_unsigned(out, progress->skipped);
    put_unsigned(out, progress->epoch);
    put_unsigned(out, progress->caused_after);
    put_unsigned(out, progress->asked_through);
}

Progress progress_get(Reader *reader)
{
    Progress progress = {.enabled = get_unsigned(reader)};
    progress.delivered = get_unsigned(reader);
    progress.in_flight = get_unsigned(reader);
    progress.skipped = get_unsigned(reader);
    progress.epoch = get_unsigned(reader);
    progress.caused_after = get_unsigned(reader);
    progress.asked_through = get_unsigned(reader);
    return progress;
}

void retention_put(Buffer *out, Retention retention)
{
    put_signed(out, retention.age);
    put_unsigned(out, retention.size);
}

Retention retention_get(Reader *reader)
{
    Retention retention = {.age = get_signed(reader)};
    retention.size = get_unsigned(reader);
    if (retention.age <= 0)
        reader_fail(reader);
    return retention;
}

bool record_refuse(const Record *record, Error *error)
{
    return error_set(error, ERROR_IO, "The journal's record of type %u at position %" PRIu64 " cannot be understood.",
                     record->type, record->position);
}
