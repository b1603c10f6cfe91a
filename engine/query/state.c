/* Makes, measures, saves and loads a query's state.
 *
 * A snapshot is SNAPSHOT_VERSION and then the members of Query in the order of query_save, each as codec.h encodes it
 * or as the file that owns it describes. A stage that the plan does not have takes no bytes. */
#include "engine/base/time_codec.h"
#include "engine/query/key_lanes.h"

enum {
    SNAPSHOT_VERSION = 1
};

static WatermarkRules source_rules(const Plan *plan)
{
    const WatermarkSpec *spec = &plan->spec.watermark;
    return (WatermarkRules){.idle_timeout = spec->per_key ? TIME_NEVER : spec->idle_timeout,
                            .quiet_after = spec->per_key ? TIME_NEVER : spec->quiet_after,
                            .max_sources = MAX_SOURCES_PER_STREAM * plan->stream_names.count};
}

Query *query_new(const Plan *plan, uint64_t generation, const uint64_t *first_seq)
{
    Query *query = g_new(Query, 1);
    *query = (Query){.plan = plan,
                     .layout = plan->layout,
                     .next.into = 1,
                     .period_at = TIME_NEVER,
                     .trigger_at = TIME_NEVER,
                     .watermark = TIME_NONE,
                     .into_watermark = TIME_NONE,
                     .lane.watermark = TIME_NONE,
                     .join = plan_has_join(plan) ? join_new(plan) : nullptr,
                     .key_lanes = plan->spec.watermark.per_key ? key_lanes_new() : nullptr,
                     .ranking = plan->spec.top.n ? ranking_new(plan) : nullptr};
    query->layout.generation = generation;
    for (FeedKind feed = 0; feed < FEED_COUNT; feed++)
        query->first_seq[feed] = query->next.feeds[feed] = first_seq[feed];
    watermarks_init(&query->sources, source_rules(plan));
    for (Side side = 0; side < SIDE_COUNT; side++)
        dedupe_init(&query->dedupe[side]);
    key_table_init(&query->passing, sizeof(Millis));
    standing_init(&query->standing);
    history_init(&query->history, plan);
    return query;
}

void query_continue_into(Query *query, Millis watermark)
{
    query->into_watermark = watermark;
}

void query_free(Query *query)
{
    if (!query)
        return;
    watermarks_free(&query->sources);
    g_clear_pointer(&query->join, join_free);
    for (Side side = 0; side < SIDE_COUNT; side++)
        dedupe_clear(&query->dedupe[side]);
    g_clear_pointer(&query->lane.windows, windows_free);
    g_clear_pointer(&query->key_lanes, key_lanes_free);
    g_clear_pointer(&query->ranking, ranking_free);
    key_table_free(&query->passing);
    standing_free(&query->standing);
    disorder_free(&query->disorder);
    history_free(&query->history);
    g_free(query->last_fault);
    g_free(query);
}

size_t query_state_bytes(const Query *query)
{
    return watermarks_bytes(&query->sources) + (query->join ? join_bytes(query->join) : 0) +
           key_table_bytes(&query->dedupe[SIDE_LEFT].seen) + key_table_bytes(&query->dedupe[SIDE_RIGHT].seen) +
           (query->lane.windows ? windows_bytes(query->lane.windows) : 0) +
           (query->key_lanes ? key_lanes_bytes(query->key_lanes) : 0) +
           (query->ranking ? ranking_bytes(query->ranking) : 0) + key_table_bytes(&query->passing) +
           standing_bytes(&query->standing);
}

Millis query_shown_watermark(const Query *query)
{
    return query->key_lanes ? MAX(query->watermark, query->key_lanes->highest) : query->watermark;
}

/* The plain numbers of a snapshot, listed once for both directions. */
static const size_t COUNTERS[] = {
    offsetof(Query, layout.generation),
    offsetof(Query, first_seq[FEED_RESULTS]),
    offsetof(Query, first_seq[FEED_LATE]),
    offsetof(Query, next.feeds[FEED_RESULTS]),
    offsetof(Query, next.feeds[FEED_LATE]),
    offsetof(Query, next.into),
    offsetof(Query, counts.events),
    offsetof(Query, counts.late),
    offsetof(Query, counts.future),
    offsetof(Query, counts.invalid),
    offsetof(Query, counts.kept),
    offsetof(Query, counts.withheld),
    offsetof(Query, counts.pairs),
    offsetof(Query, not_numbers.count),
    offsetof(Query, not_numbers.too_costly),
};

static const struct {
    size_t offset;
    Millis special; /* as for get_time_or */
} TIMES[] = {
    {offsetof(Query, wall_offset), 0},
    {offsetof(Query, period_at), TIME_NEVER},
    {offsetof(Query, trigger_at), TIME_NEVER},
    {offsetof(Query, watermark), TIME_NONE},
    {offsetof(Query, into_watermark), TIME_NONE},
    {offsetof(Query, into_active_at), 0},
    {offsetof(Query, last_input_at), 0},
};

static void save_passing(const KeyTable *passing, Buffer *out)
{
    put_unsigned(out, passing->count);
    for (uint32_t entry = 0; entry < passing->count; entry++) {
        put_bytes(out, key_bytes(key_table_key(passing, entry)));
        put_signed(out, *(const Millis *)key_table_payload(passing, entry));
    }
}

void query_save(const Query *query, Buffer *out)
{
    put_unsigned(out, SNAPSHOT_VERSION);
    put_unsigned(out, query->started);
    for (size_t i = 0; i < G_N_ELEMENTS(COUNTERS); i++)
        put_unsigned(out, *(const uint64_t *)((const char *)query + COUNTERS[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(TIMES); i++)
        put_signed(out, *(const Millis *)((const char *)query + TIMES[i].offset));
    put_bytes(out, bytes_of(query->last_fault ? query->last_fault : ""));
    put_bytes(out, bytes_of(query->not_numbers.first));
    disorder_save(&query->disorder, out);
    history_save(&query->history, query->plan, out);

    watermarks_save(&query->sources, out);
    if (query->join)
        join_save(query->join, out);
    if (query->key_lanes)
        key_lanes_save(query->key_lanes, out);
    else
        lane_save(&query->lane, out);
    for (Side side = 0; side < SIDE_COUNT; side++)
        dedupe_save(&query->dedupe[side], out);
    if (query->ranking)
        ranking_save(query->ranking, out);
    save_passing(&query->passing, out);
    standing_save(&query->standing, out);
}

static void load_passing(KeyTable *passing, Reader *reader)
{
    for (size_t count = get_count(reader); count > 0 && !reader->failed; count--) {
        Key key = key_of(get_bytes(reader));
        uint32_t entry = key_table_insert(passing, &key);
        *(Millis *)key_table_payload(passing, entry) = get_signed(reader);
    }
}

static void load_bookkeeping(Query *query, Reader *reader)
{
    query->started = get_unsigned(reader) != 0;
    for (size_t i = 0; i < G_N_ELEMENTS(COUNTERS); i++)
        *(uint64_t *)((char *)query + COUNTERS[i]) = get_unsigned(reader);
    for (size_t i = 0; i < G_N_ELEMENTS(TIMES); i++)
        *(Millis *)((char *)query + TIMES[i].offset) = get_time_or(reader, TIMES[i].special);
    Bytes fault = get_bytes(reader), not_number = get_bytes(reader);
    query->last_fault = fault.length ? g_strndup(fault.data, fault.length) : nullptr;
    memcpy(query->not_numbers.first, not_number.data, MIN(not_number.length, sizeof query->not_numbers.first - 1));
    disorder_load(&query->disorder, reader);
    history_load(&query->history, query->plan, reader);
}

static void load_stages(Query *query, Reader *reader)
{
    const Plan *plan = query->plan;
    watermarks_load(&query->sources, plan->stream_names.count, reader);
    if (query->join)
        join_load(query->join, reader);
    if (query->key_lanes)
        key_lanes_load(query->key_lanes, plan, query->watermark, reader);
    else
        lane_load(&query->lane, plan, reader);
    for (Side side = 0; side < SIDE_COUNT; side++)
        dedupe_load(&query->dedupe[side], query_lane_count(query), reader);
    if (query->ranking)
        ranking_load(query->ranking, reader);
    load_passing(&query->passing, reader);
    standing_load(&query->standing, reader);
}

Query *query_load(const Plan *plan, Bytes saved)
{
    Reader reader = reader_of(saved);
    if (get_unsigned(&reader) != SNAPSHOT_VERSION)
        return nullptr;
    Query *query = query_new(plan, 0, (uint64_t[FEED_COUNT]){});
    load_bookkeeping(query, &reader);
    load_stages(query, &reader);
    if (!reader.failed && reader_left(&reader) == 0)
        return query;
    query_free(query);
    return nullptr;
}

size_t query_lane_count(const Query *query)
{
    return query->key_lanes ? query->key_lanes->by_key.count : 1;
}

const Lane *query_lane(const Query *query, size_t number)
{
    return query->key_lanes ? &key_lanes_at(query->key_lanes, (uint32_t)number)->lane : &query->lane;
}
