/* Which messages hold which bytes of which file, and which are garbage: the result of applying a stream's changes in
 * order. Nothing here locks or does I/O.
 *
 *   listing = count, and for each file: name | count, and for each extent: first sequence, further messages, length
 *             count, and for each range of garbage: first sequence, further messages */
#pragma once

#include "engine/base/codec.h"
#include "engine/store/jetstream/stream.h"

/* Files whose names end so are being uploaded, and a claim abandons them. */
#define UPLOAD_SUFFIX ".tmp"

/* Consecutive messages that hold consecutive bytes; few enough to read all for the sake of one. */
typedef struct {
    SequenceRange messages;
    uint64_t offset, length;
} Extent;

typedef struct {
    GHashTable *files; /* from name to a GArray of Extent */
    uint64_t bytes;    /* in all files */
    GArray *garbage;   /* of SequenceRange; only ever appended to here */
    uint64_t garbage_bytes_made;
} Directory;

void directory_init(Directory *directory);
void directory_free(Directory *directory);
void directory_apply(Directory *directory, const Change *change);
void directory_save(const Directory *directory, Buffer *out);
bool directory_load(Directory *directory, Bytes listing);

uint64_t extents_length(const GArray *extents);
/* A copy of those that hold any of the bytes from `offset` to `end`, for g_array_unref. */
GArray *extents_between(const GArray *extents, uint64_t offset, uint64_t end);
