/* What the journal's own files share.
 *
 * - The topics describe exactly the commits before `end`, and a checkpoint is a copy of both.
 * - A segment is removed only once a durable checkpoint needs nothing in it.
 * - `writing` is held across I/O and comes before `lock`, which never is. */
#pragma once

#include "engine/store/log.h"
#include "engine/store/tail_cache.h"
#include "engine/store/topic_index.h"

#define CHECKPOINT_NAME "checkpoint"

struct Journal {
    Log log;

    pthread_mutex_t writing; /* for appending to the log, and the next three */
    Buffer prefixes;         /* of the frames being committed */
    GArray *parts;
    GHashTable *newest; /* each topic's last record so far in that commit */

    pthread_mutex_t lock; /* for all the rest */
    GHashTable *topics;
    TailCache cache;
    Position end;
    Stamp last_stamp;
    Position checkpointed;  /* the end at the last checkpoint */
    size_t checkpoint_size; /* of that one */
    uint64_t released;      /* bytes trimmed or dropped since */
    bool compaction_left;   /* the last maintenance stopped early */
};

/* A run and its list, to use without the lock. */
typedef struct {
    Run run;
    Buffer list;
} RunCopy;

/* Needs the lock. */
void run_copy_take(RunCopy *copy, const Run *run);
/* Reads the list if it is in the log. */
bool run_copy_complete(RunCopy *copy, Log *log, Blocks *scratch, Error *error);

/* Saves an object with a version and a checksum. */
bool sealed_save(Log *log, const char *name, Bytes content, ReserveUse use, Error *error);

/* Needs the lock. */
void checkpoint_encode(Journal *journal, const GArray *needed_segments, Buffer *out);
/* Leaves a new journal as it is if there is none. */
bool checkpoint_load(Journal *journal, GArray *needed_segments, Error *error);
