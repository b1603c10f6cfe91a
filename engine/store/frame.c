#include "engine/store/frame.h"

#ifdef __x86_64__
#include <xxh_x86dispatch.h> /* the same hash, with the widest instructions that the processor has */
#else
#include <xxhash.h>
#endif

uint64_t record_hash(Bytes body)
{
    return XXH3_64bits(body.data, body.length);
}

static uint64_t checksum_of(const char *fields, const char *end, const Record *record)
{
    return XXH3_64bits_withSeed(fields, (size_t)(end - fields), record->body_hash ^ record->position);
}

void frame_put_prefix(Buffer *out, const Record *record)
{
    size_t start = out->length;
    put_fixed64(out, 0);
    put_unsigned(out, record->topic);
    put_unsigned(out, record->type);
    put_unsigned(out, record->count);
    put_unsigned(out, record->ordinal);
    put_signed(out, record->at.wall);
    put_signed(out, record->at.service);
    put_bytes(out, record->head);
    put_unsigned(out, record->body.length);
    uint64_t checksum = checksum_of(out->data + start + sizeof checksum, out->data + out->length, record);
    memcpy(out->data + start, &checksum, sizeof checksum);
}

bool frame_get(Reader *reader, Position position, Record *record)
{
    uint64_t checksum = get_fixed64(reader);
    const char *fields = reader->at;
    record->position = position;
    record->topic = get_unsigned(reader);
    record->type = (uint8_t)get_unsigned(reader);
    record->count = (uint32_t)get_unsigned(reader);
    record->ordinal = get_unsigned(reader);
    record->at.wall = get_signed(reader);
    record->at.service = get_signed(reader);
    record->head = get_bytes(reader);
    uint64_t length = get_unsigned(reader);
    const char *body = reader->at;
    record->body = (Bytes){body, get_raw(reader, length).length};
    if (reader->failed)
        return false;
    record->body_hash = record_hash(record->body);
    return checksum == checksum_of(fields, body, record);
}
