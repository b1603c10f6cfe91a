/* One durable order of records, each in a topic, and named snapshots beside them.
 *
 * It owns no thread and reads no clock. One thread at a time commits, and one at a time calls journal_maintain;
 * everything else is for any thread, at any time, and never waits for a write or a sync. */
#pragma once

#include "engine/base/time.h"

typedef struct Store Store;
typedef struct Journal Journal;
typedef struct JournalCursor JournalCursor;

/* A place in the journal's order: above 0, rising with gaps, and a record's for life. */
typedef uint64_t Position;
typedef uint64_t Topic;

enum {
    FORMAT_VERSION = 1,
    RECORD_PADDING = 64 /* readable bytes after the body of a record that was read */
};

typedef struct {
    Topic topic;
    uint8_t type;
    uint32_t count; /* how many of the topic's ordinals it takes, possibly none */
    Stamp at;
    Bytes head, body;   /* a small part and a large one, so that a batch is not copied to put a few fields before it */
    uint64_t body_hash; /* record_hash(body), which the submitting thread computes while the bytes are in its cache */
    Position position;  /* set by the commit */
    uint64_t ordinal;   /* set by the commit: its first, where a topic's count from 1 */
} Record;

uint64_t record_hash(Bytes body);

/* Takes over the store, also when it fails. A torn tail is cut off; other damage is an error naming file and offset. */
Journal *journal_open(Store *store, Error *error);
void journal_close(Journal *journal);

/* How much a change may use of the space that is set aside for a full disk. */
typedef enum {
    RESERVE_NONE, /* it is made only while the reserve is whole */
    RESERVE_HALF,
    RESERVE_ALL
} ReserveUse;

/* Makes all the records durable and readable, or after a crash none. With ERROR_FULL nothing was stored and a later
 * call may work. After any other error the outcome is unknown, and every later commit fails. */
bool journal_commit(Journal *journal, Record *const *records, size_t count, ReserveUse reserve, Error *error);
/* Above every committed record, and not above any later one. */
Position journal_end(Journal *journal);
/* The stamp of the last record ever committed, or zeros. */
Stamp journal_last_stamp(Journal *journal);

/* Reads, in journal order, the records of the topics (of all, if `count` is 0) that lie at or after `from`. */
JournalCursor *journal_cursor_open(Journal *journal, const Topic *topics, size_t count, Position from);
/* Reads those kept records of one topic that hold an ordinal from `first` to `last`, and fetches no others. */
JournalCursor *journal_cursor_open_span(Journal *journal, Topic topic, uint64_t first, uint64_t last);
/* The next record, checked against its checksum and valid until the next call. nullptr with ERROR_NONE at the end of
 * what is committed, after which it may be called again. Records trimmed meanwhile may be left out. */
const Record *journal_cursor_next(JournalCursor *cursor, Error *error);
void journal_cursor_close(JournalCursor *cursor);

typedef struct {
    uint64_t first_ordinal, next_ordinal; /* of what is kept; equal when nothing is, and both 1 for a new topic */
    uint64_t bytes;                       /* that the kept records take */
    Position kept_from;                   /* everything at or after it is kept */
    Position last;                        /* the last record's, or 0 */
    Millis trimmed_through;               /* the wall time of the last record trimmed, or TIME_NONE */
} TopicInfo;

TopicInfo journal_topic(Journal *journal, Topic topic);
/* Every topic that has had a record and is not dropped. The caller frees the array. */
Topic *journal_topics(Journal *journal, size_t *count);
/* A position at, or a bounded way before, the topic's record that holds `ordinal`. */
Position journal_seek(Journal *journal, Topic topic, uint64_t ordinal);

/* The position to trim at so that no record from before `wall` is kept, give or take a small run of records that is
 * kept until its newest is that old; `kept_from` if there is nothing to trim. */
Position journal_cut_for_age(Journal *journal, Topic topic, Millis wall);
/* The same, so that at most `bytes` are kept. The newest record always is. */
Position journal_cut_for_size(Journal *journal, Topic topic, uint64_t bytes);
/* Lets go of the topic's records before `position`, or of all but a small run of them, and never of a later one.
 * Neither this nor a drop is durable at once: after a crash the records may be back, without gaps. */
void journal_trim(Journal *journal, Topic topic, Position position);
void journal_drop(Journal *journal, Topic topic);

/* Whether journal_maintain has work. Cheap. */
bool journal_needs_maintenance(Journal *journal);
/* Saves the index once enough has been committed or trimmed, and gives back dead space; with `eagerly`, as before a
 * shutdown or on a full disk, however little there is. ERROR_FULL does no harm. */
bool journal_maintain(Journal *journal, bool eagerly, Error *error);

/* Durably replaces the snapshot, or leaves the former one. A name is letters, digits and dashes.
 * It may use half of the space set aside, since trimming waits for snapshots. */
bool journal_save_snapshot(Journal *journal, const char *name, Bytes content, Error *error);
/* Fills an empty buffer. ERROR_NOT_FOUND if there is no such snapshot; ERROR_IO, naming the file, if it is damaged. */
bool journal_load_snapshot(Journal *journal, const char *name, Buffer *content, Error *error);
bool journal_delete_snapshot(Journal *journal, const char *name, Error *error);
/* The names given to journal_save_snapshot, ended by nullptr, for g_strfreev; or nullptr with an error. */
char **journal_snapshot_names(Journal *journal, Error *error);
