/* The streams, queries and subscriptions that exist: a function of the journal, used under the runtime's lock.
 *
 * It changes only in catalog_apply, which sees every record in order, both as it commits and in recovery. */
#pragma once

#include "engine/runtime/idempotency.h"
#include "engine/runtime/runner.h"
#include "engine/runtime/stream.h"

typedef struct {
    FeedWatch *watches;
    uint64_t untrimmed_bytes;
} Feed;

/* What a query keeps from one generation to the next. */
typedef struct {
    char name[NAME_SIZE];
    uint64_t feed_id;
    Runner *runner;
    Feed feeds[FEED_COUNT];
    GPtrArray *subscriptions; /* in order of id */
} QueryEntry;

typedef struct {
    GHashTable *streams, *queries;                                            /* by name */
    GHashTable *streams_by_id, *queries_by_feed_id, *runners, *subscriptions; /* by id */
    KeyLog keys;
    uint64_t next_id;
    Position applied_end; /* every record before this has been applied */
} Catalog;

static inline void *find_by_id(GHashTable *table, uint64_t id)
{
    return g_hash_table_lookup(table, &id);
}

Catalog catalog_new(uint64_t max_keys);
/* Ends every query, and leaves the journal alone. */
void catalog_free(Runtime *runtime);

/* With `error` given, nullptr comes with ERROR_NOT_FOUND. */
Stream *catalog_stream(const Catalog *catalog, const char *name, Error *error);
QueryEntry *catalog_query(const Catalog *catalog, const char *name, Error *error);
Subscription *catalog_subscription(const Catalog *catalog, uint64_t id, Error *error);
/* For one that was read from the store: whether a new stream or generation may have it. */
bool catalog_id_is_free(const Catalog *catalog, uint64_t id);
bool catalog_has_topic(const Catalog *catalog, Topic topic);
/* A new reference to the fields that the named stream's queries use, which are none if there is no such stream. */
FieldSet *catalog_fields(Catalog *catalog, const char *name);

/* `submission` is the record's, or nullptr in recovery. Fails only for a record that makes no sense. */
bool catalog_apply(Runtime *runtime, const Record *record, Submission *submission, Error *error);

/* The parts of catalog_apply that loading a snapshot shares, and their opposites. */
void catalog_remove_stream(Catalog *catalog, Stream *stream);
void catalog_remove_query(Runtime *runtime, QueryEntry *entry);
void catalog_remove_subscription(Catalog *catalog, Subscription *subscription);
void feed_wake_watches(Feed *feed);
void catalog_add_stream(Catalog *catalog, Stream *stream);
/* Takes over the plan, also when it fails; without one, compiles `text`. */
Runner *catalog_add_query(Runtime *runtime, Reader *origin, Bytes text, Plan *plan, Error *error);
void subscription_put(Buffer *out, const Subscription *subscription);
bool catalog_add_subscription(Catalog *catalog, Reader *reader);

/* ---- catalog_snapshot.c ---- */

/* What the newest snapshot of the catalog covers. */
typedef struct {
    Position end;
    uint64_t bytes;
    uint64_t first_chunk, chunk_end; /* the chunks of keys that are saved by themselves */
} SavedCatalog;

/* Under the runtime's lock, which it lets go of while it writes. */
bool catalog_save(Runtime *runtime, SavedCatalog *saved, Error *error);
bool catalog_load(Runtime *runtime, SavedCatalog *saved, Error *error);
/* Whether a snapshot's name is the catalog's own or that of its keys. */
bool catalog_owns_snapshot(const SavedCatalog *saved, const char *name);
/* Sets ERROR_IO for a snapshot that recovery cannot do without, and returns false. */
bool snapshot_refuse(const char *name, Error *error);
