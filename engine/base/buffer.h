/* A growing run of bytes. All zeros is an empty buffer. Whoever fills one from outside input enforces its ceiling. */
#pragma once

#include "engine/base/bytes.h"

typedef struct {
    char *data;
    size_t length, capacity;
} Buffer;

void buffer_grow(Buffer *buffer, size_t extra);
void buffer_free(Buffer *buffer);
[[gnu::format(printf, 2, 3)]] void buffer_printf(Buffer *buffer, const char *format, ...);
/* The content as a C string, valid until the next change. */
const char *buffer_text(Buffer *buffer);

/* Room for `extra` more bytes; the caller adds what it wrote to `length`. */
static inline char *buffer_reserve(Buffer *buffer, size_t extra)
{
    if (buffer->capacity - buffer->length <= extra)
        buffer_grow(buffer, extra);
    return buffer->data + buffer->length;
}

static inline void buffer_append(Buffer *buffer, const void *data, size_t length)
{
    if (length == 0)
        return;
    memcpy(buffer_reserve(buffer, length), data, length);
    buffer->length += length;
}

static inline void buffer_append_text(Buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

static inline void buffer_append_byte(Buffer *buffer, char byte)
{
    *buffer_reserve(buffer, 1) = byte;
    buffer->length++;
}

static inline Bytes buffer_bytes(const Buffer *buffer)
{
    return (Bytes){buffer->data, buffer->length};
}
