/* A view of bytes that someone else owns. */
#pragma once

#include <stddef.h>
#include <string.h>

typedef struct {
    const char *data;
    size_t length;
} Bytes;

static inline Bytes bytes_of(const char *text)
{
    return (Bytes){text, strlen(text)};
}

static inline bool bytes_equal(Bytes left, Bytes right)
{
    return left.length == right.length && (left.length == 0 || memcmp(left.data, right.data, left.length) == 0);
}

static inline Bytes bytes_from(Bytes text, size_t offset)
{
    return offset ? (Bytes){text.data + offset, text.length - offset} : text;
}

static inline bool bytes_are_zeros(Bytes bytes)
{
    return bytes.length == 0 || (bytes.data[0] == 0 && memcmp(bytes.data, bytes.data + 1, bytes.length - 1) == 0);
}
