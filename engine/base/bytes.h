/* A view of bytes that someone else owns. */
#pragma once

#include <stdbool.h>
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
