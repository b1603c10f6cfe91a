/* Where each topic's records are. Nothing here locks or does I/O.
 *
 * A topic's records are grouped in runs, and each run has a list that places them exactly:
 *
 *   list = for each record: distance from the position of the one before (0 for the first), length, count
 *
 * The list of a closed run is moved to the log, so memory holds a few words for hundreds of records, while a reader
 * still touches no other topic's. A run is also what is trimmed and what compaction moves, so it spans at most an
 * eighth of its topic's bytes and age, apart from a small minimum. */
#pragma once

#include "engine/base/codec.h"
#include "engine/store/store.h"

typedef struct {
    Position first, last; /* of its records */
    uint64_t ordinal;     /* of the first */
    uint64_t bytes;
    Millis first_wall, last_wall;
    Position moved_to; /* where its frames lie side by side, or 0 while each is at its position */
    Position list_at;  /* 0 while the list is in memory */
    union {
        char *list;
        uint64_t list_hash;
    };
    uint32_t list_length;
    uint16_t records;
    bool closed;
} Run;

typedef struct {
    Topic topic;
    GArray *runs; /* oldest first; all but the last are closed */
    uint64_t next_ordinal, bytes;
    Position kept_from, last;
    Millis trimmed_through;
    size_t cache_credit; /* how many more bytes are cached for a reader that was last here */
} TopicIndex;

typedef struct {
    Position position;
    Position address; /* where its frame lies now */
    uint64_t length, count;
    uint64_t next_ordinal; /* the first after its own */
} RunEntry;

typedef struct {
    Reader list;
    Position position, next_moved;
    uint64_t next_ordinal;
} RunWalk;

RunWalk run_walk(const Run *run, const char *list);
bool run_walk_next(RunWalk *walk, RunEntry *entry);
/* Whether a closed run's list is too long to keep in memory. */
bool run_list_belongs_in_log(const Run *run, size_t list_length, const StoreSizes *sizes);
/* Notes that the list is now in the log, and frees it. */
void run_file_list(Run *run, Position address, uint64_t hash);

/* A table from Topic to TopicIndex that owns its values. */
GHashTable *topic_table_new();
TopicIndex *topic_table_add_record(GHashTable *table, const Record *record, uint64_t length, const StoreSizes *sizes);
void topic_table_save(GHashTable *table, Buffer *out);
/* False unless everything that it describes lies before `end`. */
bool topic_table_load(GHashTable *table, Reader *reader, Position end);

static inline Run *topic_run(const TopicIndex *index, guint which)
{
    return &g_array_index(index->runs, Run, which);
}

/* The first run with a record at or after the position, or nullptr. */
Run *topic_run_from(const TopicIndex *index, Position position);
TopicInfo topic_info(const TopicIndex *index);
/* For an ordinal below the next one. */
Position topic_seek(const TopicIndex *index, uint64_t ordinal);
Position topic_cut_for_age(const TopicIndex *index, Millis wall);
Position topic_cut_for_size(const TopicIndex *index, uint64_t bytes);
void topic_trim(TopicIndex *index, Position position);
