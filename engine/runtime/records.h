/* What the runtime keeps in the journal. docs/records.md gives each layout. */
#pragma once

#include "engine/base/time_codec.h"
#include "engine/runtime/runtime.h"

/* The numbers are stored. */
typedef enum {
    RECORD_BATCH = 1, /* in a stream's topic, each with an InputHead */
    RECORD_WATERMARK = 2,
    RECORD_UPSTREAM_JOINS = 3,
    RECORD_UPSTREAM_LEAVES = 4,
    RECORD_TICK = 5, /* in the topic of one generation of a query */
    RECORD_FLUSH = 6,
    RECORD_FIRE = 7,
    RECORD_FEED_BLOCK = 8, /* in a feed's topic */
    RECORD_STREAM_SET = 9, /* in the catalog's topic */
    RECORD_STREAM_DELETED = 10,
    RECORD_QUERY_DEFINED = 11,
    RECORD_QUERY_DELETED = 12,
    RECORD_SUBSCRIBED = 13,
    RECORD_PROGRESS = 14,
    RECORD_UNSUBSCRIBED = 15,
    RECORD_PROBE = 16, /* only tries whether a full disk has room again */
} RecordType;

/* Streams, generations of queries and subscriptions draw ids from one counter, which starts at 1. */
enum {
    CATALOG_TOPIC = 0,
    TOPICS_PER_ID = 4
};

/* A stream's batches, or the ticks and signals of a generation. */
static inline Topic input_topic(uint64_t id)
{
    return id * TOPICS_PER_ID;
}

/* Feeds outlive generations, and go by the id of the first. */
static inline Topic feed_topic(uint64_t id, FeedKind feed)
{
    return id * TOPICS_PER_ID + 1 + feed;
}

static inline uint64_t topic_owner(Topic topic)
{
    return topic / TOPICS_PER_ID;
}

static inline FeedKind topic_feed(Topic topic)
{
    return (FeedKind)(topic % TOPICS_PER_ID - 1);
}

static inline bool record_is_stream_input(const Record *record)
{
    return record->type <= RECORD_UPSTREAM_LEAVES;
}

/* What retention weighs a record at, before the journal has counted it. */
static inline uint64_t record_bytes(const Record *record)
{
    return sizeof *record + record->head.length + record->body.length;
}

typedef struct {
    char source[NAME_SIZE];
    uint64_t events;
    bool hold;
    Bytes idempotency_key; /* empty without one */
    Millis watermark;
    uint64_t upstream;    /* the id of the generation that wrote this by `into`, or 0 */
    uint64_t next_number; /* with `upstream`: of its event after these */
    Position cause;       /* with `upstream`: its input that led to this */
    bool relayed;         /* with `upstream`: it has no watermark to pass on, so this counts as a client's batch */
} InputHead;

void input_head_put(Buffer *out, const InputHead *head);
bool input_head_read(Bytes bytes, InputHead *head);

typedef struct {
    size_t stream;
    char name[NAME_SIZE];
} Upstream;

/* All that a generation of a query starts from, besides its definition. */
typedef struct {
    uint64_t id, feed_id, generation;
    uint64_t first_seq[FEED_COUNT];
    Position defined_at;
    Position repeat_before; /* a former generation has answered for the input before this */
    Millis fired_through;   /* but for the windows after this, as query_fired_through gave it */
    Millis into_through;    /* it has written the windows up to this `into` the stream; TIME_NEVER to go by input */
    Position *from;         /* for each of plan_streams, where its reading starts */
    size_t stream_count;
    Upstream *upstreams; /* queries that were writing into its streams before those positions */
    size_t upstream_count;
} Origin;

void origin_put(Buffer *out, const Origin *origin);
/* The origin is to be freed even if the reader fails. */
void origin_get(Reader *reader, Origin *origin);
void origin_free(Origin *origin);
/* Where its input starts, in all of its topics. */
Position origin_start(const Origin *origin);

void feed_origin_put(Buffer *out, FeedOrigin origin);
FeedOrigin feed_origin_read(Bytes bytes);

void progress_put(Buffer *out, const Progress *progress);
Progress progress_get(Reader *reader);

void retention_put(Buffer *out, Retention retention);
Retention retention_get(Reader *reader);

void name_get(Reader *reader, char name[NAME_SIZE]);
/* Sets ERROR_IO for a record that passed its checksum and still makes no sense, and returns false. */
bool record_refuse(const Record *record, Error *error);
