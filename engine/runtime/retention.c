/* Trims streams and feeds to their retention.
 *
 * A stream's batch may go only once the catalog's snapshot and those of its readers cover it. Where they do not, this
 * asks for new ones, and runs again when they are saved. */
#include "engine/runtime/core.h"

enum {
    RUNS_PER_AGE = 10,
    RUNS_PER_SIZE = 16,
    ITEMS_PER_MILLISECOND_OF_PAUSE = 20
};

constexpr Millis SHORTEST_PAUSE = 20;
constexpr Millis LONGEST_PAUSE = MINUTE;

/* A run looks at every stream and query under the lock, so with more of them it is due less often. */
static Millis least_pause(const Catalog *catalog)
{
    Millis items = g_hash_table_size(catalog->streams) + g_hash_table_size(catalog->queries);
    return SHORTEST_PAUSE + items / ITEMS_PER_MILLISECOND_OF_PAUSE;
}

void retention_run_soon(Runtime *runtime)
{
    Upkeep *upkeep = &runtime->upkeep;
    Millis soonest = upkeep->retention_ran_at + least_pause(&runtime->catalog);
    if (upkeep->retention_at <= soonest)
        return;
    upkeep->retention_at = soonest;
    pthread_cond_signal(&upkeep->has_work);
}

void retention_note_growth(Runtime *runtime, uint64_t untrimmed_bytes, Retention retention)
{
    if (untrimmed_bytes > retention.size / RUNS_PER_SIZE)
        retention_run_soon(runtime);
}

/* Where age and size would each have a topic trimmed; 0 where they ask for nothing. */
typedef struct {
    Position age, size;
} Cuts;

static Cuts find_cuts(Runtime *runtime, Topic topic, Retention retention)
{
    Upkeep *upkeep = &runtime->upkeep;
    Millis pause = CLAMP(retention.age / RUNS_PER_AGE, least_pause(&runtime->catalog), LONGEST_PAUSE);
    upkeep->retention_at = MIN(upkeep->retention_at, upkeep->retention_ran_at + pause);
    TopicInfo info = journal_topic(runtime->journal, topic);
    if (info.bytes == 0)
        return (Cuts){};
    Position age = journal_cut_for_age(runtime->journal, topic, runtime->clock.now.wall - retention.age);
    Position size = journal_cut_for_size(runtime->journal, topic, retention.size);
    return (Cuts){age > info.kept_from ? MIN(age, info.last + 1) : 0, size > info.kept_from ? size : 0};
}

static void trim_stream(Runtime *runtime, Stream *stream)
{
    Cuts cuts = find_cuts(runtime, input_topic(stream->id), stream->retention);
    Position wanted = MAX(cuts.age, cuts.size), allowed = wanted;
    for (guint i = 0; i < stream->readers->len; i++) {
        Runner *reader = stream->readers->pdata[i];
        allowed = MIN(allowed, reader->saved);
        if (reader->saved < wanted && reader->snapshot_taken < wanted && reader->next > reader->saved) {
            reader->snapshot_wanted = true;
            pool_schedule(runtime, reader);
        }
    }
    stream->untrimmed_bytes = stream->leads_to_overfull = 0;
    stream->held_past_size = allowed < cuts.size;
    runtime->upkeep.catalog_wanted |= runtime->upkeep.saved.end < allowed;
    if (allowed)
        journal_trim(runtime->journal, input_topic(stream->id), MIN(allowed, runtime->upkeep.saved.end));
}

static void trim_feed(Runtime *runtime, QueryEntry *entry, FeedKind feed)
{
    Topic topic = feed_topic(entry->feed_id, feed);
    Cuts cuts = find_cuts(runtime, topic, runner_spec(entry->runner)->retention);
    for (guint i = 0; i < entry->subscriptions->len && cuts.age; i++) {
        const Subscription *subscription = entry->subscriptions->pdata[i];
        uint64_t needed = subscription->progress.delivered + 1;
        if (subscription->feed == feed && needed < journal_topic(runtime->journal, topic).next_ordinal)
            cuts.age = MIN(cuts.age, journal_seek(runtime->journal, topic, needed));
    }
    entry->feeds[feed].untrimmed_bytes = 0;
    if (cuts.age || cuts.size)
        journal_trim(runtime->journal, topic, MAX(cuts.age, cuts.size));
}

void retention_run(Runtime *runtime)
{
    Stamp now = clock_now(&runtime->clock);
    runtime->upkeep.retention_ran_at = runtime->clock.steady;
    runtime->upkeep.retention_at = runtime->clock.steady + LONGEST_PAUSE;
    key_log_expire(&runtime->catalog.keys, now.wall);
    GHashTableIter items;
    g_hash_table_iter_init(&items, runtime->catalog.streams);
    for (void *stream; g_hash_table_iter_next(&items, nullptr, &stream);)
        trim_stream(runtime, stream);
    g_hash_table_iter_init(&items, runtime->catalog.streams);
    for (void *stream; g_hash_table_iter_next(&items, nullptr, &stream);)
        overfull_mark_upstream(runtime, stream);
    g_hash_table_iter_init(&items, runtime->catalog.queries);
    for (void *entry; g_hash_table_iter_next(&items, nullptr, &entry);)
        for (size_t feed = 0; feed < FEED_COUNT; feed++)
            trim_feed(runtime, entry, (FeedKind)feed);
}
