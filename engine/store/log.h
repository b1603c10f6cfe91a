/* A journal's bytes: one run of commits over the store's segments, addressed by position.
 *
 *   commit = fixed64 checksum, position, payload length, kind | frames | zeros up to a whole block
 *
 * - A commit lies in one segment, and is written only after the one before it is durable. So only the last commit of
 *   the last segment can be torn, and a sound header further on proves that a bad commit is damage.
 * - Every segment but the last ends exactly where its last commit does.
 *
 * One thread at a time appends or seals; the rest is for any thread. */
#pragma once

#include "engine/store/store.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    LOG_START = 4096 /* the position of the first commit */
};

typedef enum {
    COMMIT_RECORDS = 1,
    COMMIT_COPIES = 2 /* one frame that holds lists and moved records, which mean something only to a checkpoint */
} CommitKind;

typedef struct {
    uint64_t checksum; /* of the other three */
    Position position;
    uint64_t length;
    uint64_t kind;
} CommitHeader;

/* Memory that a store can read into or write from. All zeros is empty. */
typedef struct {
    char *data;
    size_t capacity;
} Blocks;

typedef struct {
    Store *store;
    atomic_uint_fast64_t removals; /* counted before each, so that a reader can tell one from damage */

    pthread_mutex_t lock; /* for the next two */
    GArray *segments;     /* in order, and never empty once the log is open */
    uint64_t bytes;

    pthread_mutex_t reserve_lock;
    uint64_t reserved; /* what the store was last asked to set aside, or 0 if that failed */

    /* The appender's. */
    Position end;
    Blocks staging;
    Error failure; /* once set, nothing more is written */
} Log;

/* Takes over the store. */
void log_init(Log *log, Store *store);
void log_close(Log *log);

typedef void RecordVisitor(void *context, const Record *record, Position end_of_frame);

/* Visits the records from the commit at `from` on, and checks some way before it, and that the `needed` segments are
 * there. Changes nothing in the store. */
bool log_recover(Log *log, Position from, const GArray *needed, RecordVisitor *visit, void *context, Error *error);
/* Cuts off a torn tail. Comes between recovery and the first append. */
bool log_start_writing(Log *log, Error *error);

static inline Position log_next_payload(const Log *log)
{
    return log->end + sizeof(CommitHeader);
}

/* Commits the parts joined. Fails as journal_commit does. */
bool log_append(Log *log, CommitKind kind, const Bytes *parts, size_t count, ReserveUse reserve, Error *error);
/* Starts a new segment, so that the last can be removed. */
bool log_seal(Log *log, Error *error);
bool log_remove_segment(Log *log, Position start, Error *error);

/* A copy, for g_array_unref. */
GArray *log_segments(Log *log);
/* The last of the segments that starts at or before the position, or the first if none does. */
guint segment_index(const GArray *segments, Position position);
/* The length at which a segment is now sealed. */
uint64_t log_segment_size(Log *log);

typedef bool StoreChange(void *context, Error *error);

/* Makes a change that takes space, and retries it with more and more of the reserve. */
bool log_spend(Log *log, ReserveUse use, StoreChange *change, void *context, Error *error);

/* Bytes of one commit, and where in the caller's memory they belong. */
typedef struct {
    Position address;
    size_t length, offset;
} Piece;

/* Copies the pieces to `out` in as few reads as pays, and reorders them. Those that were removed become zeros. */
bool log_fetch(Log *log, GArray *pieces, char *out, Blocks *scratch, Error *error);
/* Sets an error that names the segment and the offset, and returns false. */
bool log_report_damage(Log *log, Position address, Error *error);

/* What it held is lost if it has to grow. */
char *blocks_reserve(Blocks *blocks, size_t length);
void blocks_free(Blocks *blocks);

static inline uint64_t log_round_up(const Log *log, uint64_t length)
{
    return (length + log->store->sizes.block - 1) & ~(uint64_t)(log->store->sizes.block - 1);
}

static inline uint64_t commit_checksum(const CommitHeader *header)
{
    return record_hash((Bytes){(const char *)&header->position, sizeof *header - sizeof header->checksum});
}
