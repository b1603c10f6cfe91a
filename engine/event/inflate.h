/* Compressed bodies. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/base/error.h"

typedef enum {
    ENCODING_GZIP,
    ENCODING_ZSTD
} Encoding;

/* Appends every member or frame to `out`. Stops with ERROR_TOO_LARGE as soon as that would pass `limit` bytes. */
bool inflate_body(Encoding encoding, Bytes compressed, size_t limit, Buffer *out, Error *error);
