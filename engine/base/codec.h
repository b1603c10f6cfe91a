/* The binary encoding of everything stored: LEB128 for unsigned numbers, zigzag then LEB128 for signed ones,
 * little-endian for fixed-width ones, and a length before bytes.
 *
 * A Reader never reads past its end. Its failure is sticky and later reads give zeros, so check `failed` once at the
 * end, and in loops. */
#pragma once

#include "engine/base/buffer.h"

#include <stdint.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fixed-width numbers are stored as they lie in memory");

enum {
    VARINT_MAX_BYTES = 10
};

typedef struct {
    const char *at, *end;
    bool failed;
} Reader;

static inline char *write_varint(char *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (char)(number | 0x80);
    *out++ = (char)number;
    return out;
}

static inline uint64_t zigzag(int64_t number)
{
    return ((uint64_t)number << 1) ^ (number < 0 ? UINT64_MAX : 0);
}

static inline void put_unsigned(Buffer *out, uint64_t number)
{
    char *end = write_varint(buffer_reserve(out, VARINT_MAX_BYTES), number);
    out->length = (size_t)(end - out->data);
}

static inline void put_signed(Buffer *out, int64_t number)
{
    put_unsigned(out, zigzag(number));
}

static inline void put_fixed64(Buffer *out, uint64_t number)
{
    buffer_append(out, &number, sizeof number);
}

static inline void put_double(Buffer *out, double number)
{
    buffer_append(out, &number, sizeof number);
}

static inline void put_bytes(Buffer *out, Bytes bytes)
{
    put_unsigned(out, bytes.length);
    buffer_append(out, bytes.data, bytes.length);
}

static inline Reader reader_of(Bytes bytes)
{
    return (Reader){bytes.data, bytes.length ? bytes.data + bytes.length : bytes.data, false};
}

static inline size_t reader_left(const Reader *reader)
{
    return (size_t)(reader->end - reader->at);
}

/* Returns false, so that a loader can return it. */
static inline bool reader_fail(Reader *reader)
{
    reader->at = reader->end;
    reader->failed = true;
    return false;
}

static inline uint64_t get_unsigned(Reader *reader)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && reader->at < reader->end; shift += 7) {
        uint8_t byte = (uint8_t)*reader->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    reader_fail(reader);
    return 0;
}

static inline int64_t get_signed(Reader *reader)
{
    uint64_t number = get_unsigned(reader);
    return (int64_t)((number >> 1) ^ (0 - (number & 1)));
}

static inline Bytes get_raw(Reader *reader, size_t length)
{
    if (length > reader_left(reader))
        reader_fail(reader);
    if (reader->failed || length == 0)
        return (Bytes){"", 0};
    reader->at += length;
    return (Bytes){reader->at - length, length};
}

static inline Bytes get_bytes(Reader *reader)
{
    return get_raw(reader, get_unsigned(reader));
}

static inline uint64_t get_fixed64(Reader *reader)
{
    uint64_t number = 0;
    Bytes raw = get_raw(reader, sizeof number);
    if (raw.length)
        memcpy(&number, raw.data, sizeof number);
    return number;
}

static inline double get_double(Reader *reader)
{
    uint64_t bits = get_fixed64(reader);
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

/* How many items follow. Each takes at least a byte, so damage cannot ask for a huge allocation. */
static inline size_t get_count(Reader *reader)
{
    uint64_t count = get_unsigned(reader);
    if (count <= reader_left(reader))
        return count;
    reader_fail(reader);
    return 0;
}
