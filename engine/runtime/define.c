/* Creating, replacing and deleting queries. */
#include "engine/runtime/core.h"

/* A short backfill is over by the time that the definition is answered, so the next request finds it running. */
constexpr Millis CATCH_UP_PATIENCE = 100;
constexpr Millis SETTLE_PATIENCE = SECOND;

static bool reads_stream(const Plan *plan, const char *name)
{
    TextList streams = plan_streams(plan);
    for (size_t i = 0; i < streams.count; i++)
        if (strcmp(streams.items[i], name) == 0)
            return true;
    return false;
}

/* Follows `into` downstream from the plan, leaving out the query that it replaces. */
static bool check_no_cycle(const Catalog *catalog, const Plan *plan, const Runner *former, Error *error)
{
    const char *into = plan_spec(plan)->into;
    GQueue ahead = G_QUEUE_INIT;
    GHashTable *seen = g_hash_table_new(nullptr, nullptr);
    const char *name = into;
    for (; name && !reads_stream(plan, name); name = g_queue_pop_head(&ahead)) {
        Stream *stream = catalog_stream(catalog, name, nullptr);
        if (!stream || !g_hash_table_add(seen, stream))
            continue;
        for (guint i = 0; i < stream->readers->len; i++) {
            const Runner *reader = stream->readers->pdata[i];
            if (reader != former && runner_spec(reader)->into)
                g_queue_push_tail(&ahead, (void *)runner_spec(reader)->into);
        }
    }
    g_queue_clear(&ahead);
    g_hash_table_destroy(seen);
    if (!name)
        return true;
    error_set(error, ERROR_INVALID,
              "into: \"%s\" leads back to stream \"%s\", which this query reads, so events would go round for ever.",
              into, name);
    return error_point_at(error, "/into");
}

static bool check_open_windows_covered(const Runtime *runtime, const Plan *plan, const Runner *former,
                                       Millis oldest_open_arrival, Error *error)
{
    TextList streams = plan_streams(former->plan);
    bool flush_closes_them = runner_spec(former)->window.shape.type != WINDOW_GLOBAL;
    for (size_t i = 0; i < streams.count && !plan_spec(plan)->start_latest; i++) {
        Millis trimmed_through = journal_topic(runtime->journal, former->topics[i]).trimmed_through;
        if (reads_stream(plan, streams.items[i]) && trimmed_through != TIME_NONE &&
            trimmed_through >= oldest_open_arrival)
            return error_set(error, ERROR_CONFLICT,
                             "Stream \"%s\" no longer keeps the batches up to %s, which open windows of this query "
                             "hold, so a replacement would count too few. Give \"start\": \"latest\" to begin "
                             "with new batches, or %s.",
                             streams.items[i], time_text(trimmed_through).text,
                             flush_closes_them ? "flush the query first" : "delete the query and define it again");
    }
    return true;
}

static void add_upstream_record(Change *change, RecordType type, uint64_t stream_id, const char *query)
{
    InputHead head = {.watermark = TIME_NONE};
    g_strlcpy(head.source, query, NAME_SIZE);
    input_head_put(&change_add(change, type, input_topic(stream_id))->head, &head);
}

static void add_leaving_record(Change *change, const Runner *runner)
{
    const QuerySpec *spec = runner_spec(runner);
    const Stream *target = catalog_stream(&change->runtime->catalog, spec->into, nullptr);
    add_upstream_record(change, RECORD_UPSTREAM_LEAVES, target->id, spec->name);
}

static void list_upstreams(const Stream *stream, size_t index, const Runner *former, Origin *origin)
{
    for (guint i = 0; stream && i < stream->writers->len; i++) {
        const Runner *writer = stream->writers->pdata[i];
        if (writer == former || !plan_passes_watermark(writer->plan) ||
            writer->origin.defined_at >= origin->from[index])
            continue;
        origin->upstreams = g_renew(Upstream, origin->upstreams, origin->upstream_count + 1);
        Upstream *upstream = &origin->upstreams[origin->upstream_count++];
        upstream->stream = index;
        g_strlcpy(upstream->name, runner_spec(writer)->name, NAME_SIZE);
    }
}

static bool place_in_streams(Change *change, const Plan *plan, const Runner *former, Origin *origin, Error *error)
{
    const Runtime *runtime = change->runtime;
    TextList streams = plan_streams(plan);
    origin->stream_count = streams.count;
    origin->from = g_new0(Position, streams.count);
    for (size_t i = 0; i < streams.count; i++) {
        if (!change_ensure_stream(change, streams.items[i], error))
            return false;
        const Stream *stream = catalog_stream(&runtime->catalog, streams.items[i], nullptr);
        origin->from[i] = !stream || plan_spec(plan)->start_latest
                              ? origin->defined_at
                              : journal_topic(runtime->journal, input_topic(stream->id)).kept_from;
        list_upstreams(stream, i, former, origin);
    }
    return true;
}

static void number_generation(Change *change, const Runner *former, Origin *origin)
{
    origin->id = change->next_id++;
    origin->feed_id = former ? former->origin.feed_id : origin->id;
    origin->generation = former ? former->origin.generation + 1 : 1;
    for (size_t feed = 0; feed < FEED_COUNT; feed++)
        origin->first_seq[feed] =
            journal_topic(change->runtime->journal, feed_topic(origin->feed_id, (FeedKind)feed)).next_ordinal;
}

/* A former generation that has passed on nothing has written nothing, unless it took over from another. */
static Millis written_into_through(const Plan *plan, const Runner *former)
{
    const QuerySpec *spec = plan_spec(plan), *before = runner_spec(former);
    if (!spec->into || g_strcmp0(spec->into, before->into) != 0 || !plan_has_time_window(plan) ||
        !plan_has_time_window(former->plan))
        return TIME_NEVER;
    if (former->into_watermark != TIME_NONE || former->origin.generation == 1)
        return former->into_watermark;
    return former->origin.into_through;
}

/* The same input can fire other windows under the new definition, as when its delay is shorter. So what is a repeat is
 * told by time where that is known, and else by input. */
static void take_over(const Plan *plan, const Runner *former, Millis fired_through, Origin *origin)
{
    /* One that is paused or behind has not answered for all of its input, and its successor must. */
    bool has_answered_all = former->state == QUERY_RUNNING && !former->tasks;
    Position answered = has_answered_all ? origin->defined_at : MAX(former->settled, former->last_cause + 1);
    origin->repeat_before = MAX(former->origin.repeat_before, answered);
    origin->fired_through = has_answered_all ? fired_through : TIME_NEVER;
    origin->into_through = written_into_through(plan, former);
}

/* Takes over the plan, leaving nullptr, if it succeeds. */
static bool add_generation(Change *change, Plan **plan, const Runner *former, Millis fired_through, Error *error)
{
    const QuerySpec *spec = plan_spec(*plan);
    Origin origin = {
        .defined_at = change->runtime->catalog.applied_end, .fired_through = TIME_NEVER, .into_through = TIME_NEVER};
    bool is_upstream = plan_passes_watermark(*plan);
    uint64_t target = 0;
    bool valid = place_in_streams(change, *plan, former, &origin, error) &&
                 (!spec->into || (target = change_ensure_stream(change, spec->into, error)));
    if (valid) {
        number_generation(change, former, &origin);
        if (former)
            take_over(*plan, former, fired_through, &origin);
        Submission *definition = change_add(change, RECORD_QUERY_DEFINED, CATALOG_TOPIC);
        origin_put(&definition->head, &origin);
        buffer_append_text(&definition->body, spec->text);
        definition->plan = g_steal_pointer(plan);
        if (former && plan_passes_watermark(former->plan) &&
            (!is_upstream || strcmp(runner_spec(former)->into, spec->into) != 0))
            add_leaving_record(change, former);
        if (is_upstream)
            add_upstream_record(change, RECORD_UPSTREAM_JOINS, target, spec->name);
        put_unsigned(&change_add(change, RECORD_TICK, input_topic(origin.id))->head, true);
    }
    origin_free(&origin);
    return valid;
}

typedef struct {
    bool allowed;
    OpenWindows open; /* of the query to be replaced */
} Replacing;

static bool has_definition(const Runner *runner, const Plan *plan)
{
    return strcmp(runner_spec(runner)->text, plan_spec(plan)->text) == 0;
}

static bool define(Change *change, Plan **plan, Replacing replacing, Defined *defined, Error *error)
{
    const Runtime *runtime = change->runtime;
    const QuerySpec *spec = plan_spec(*plan);
    const QueryEntry *entry = catalog_query(&runtime->catalog, spec->name, nullptr);
    const Runner *former = entry ? entry->runner : nullptr;
    *defined = former ? DEFINED_REPLACEMENT : DEFINED_NEW;
    if (former && has_definition(former, *plan)) {
        *defined = DEFINED_SAME;
        return true;
    }
    if (former && !replacing.allowed)
        return error_set(error, ERROR_CONFLICT,
                         "A query named \"%s\" exists with another definition. Choose another name, or replace it "
                         "with PUT /v1/queries/%s.",
                         spec->name, spec->name);
    if (!former && g_hash_table_size(runtime->catalog.queries) >= MAX_QUERIES)
        return error_set(error, ERROR_CONFLICT, "The limit of %d queries is reached. Delete one that is not needed.",
                         MAX_QUERIES);
    return check_no_cycle(&runtime->catalog, *plan, former, error) &&
           (!former || check_open_windows_covered(runtime, *plan, former, replacing.open.oldest_arrival, error)) &&
           add_generation(change, plan, former, replacing.open.fired_through, error);
}

static bool has_settled(Runtime *runtime, const void *name)
{
    const QueryEntry *entry = catalog_query(&runtime->catalog, name, nullptr);
    const Committer *committer = &runtime->committer;
    return !entry || committer->disk_full ||
           (committer->turn == committer->turns_taken &&
            (entry->runner->state != QUERY_RUNNING || !entry->runner->tasks));
}

static bool has_caught_up(Runtime *runtime, const void *name)
{
    const QueryEntry *entry = catalog_query(&runtime->catalog, name, nullptr);
    return !entry || entry->runner->state == QUERY_PAUSED ||
           (runner_shown_state(entry->runner) == QUERY_RUNNING && !entry->runner->unprocessed);
}

bool runtime_define_query(Runtime *runtime, Plan *plan, bool replace, Defined *defined, Error *error)
{
    char name[NAME_SIZE];
    g_strlcpy(name, plan_spec(plan)->name, NAME_SIZE);
    /* Inputs are held back while a former generation finishes, so that it hands over between two of them. */
    runtime_lock(runtime);
    const QueryEntry *entry = replace ? catalog_query(&runtime->catalog, name, nullptr) : nullptr;
    bool hands_over = entry && !has_definition(entry->runner, plan);
    runtime->committer.inputs_held += hands_over;
    if (hands_over)
        runtime_await(runtime, has_settled, name, SETTLE_PATIENCE);
    runtime_unlock(runtime);
    Replacing replacing = {replace, {TIME_NONE, TIME_NEVER}};
    if (hands_over)
        replacing.open = ask_open_windows(runtime, name);

    Change change;
    bool valid = change_begin(runtime, &change, error) && define(&change, &plan, replacing, defined, error);
    runtime->committer.inputs_held -= hands_over;
    pthread_cond_signal(&runtime->committer.has_work);
    bool made = change_end(&change, valid, error);
    g_clear_pointer(&plan, plan_free);

    runtime_lock(runtime);
    if (made && runtime->threaded)
        runtime_await(runtime, has_caught_up, name, CATCH_UP_PATIENCE);
    runtime_unlock(runtime);
    return made;
}

bool runtime_delete_query(Runtime *runtime, const char *name, Error *error)
{
    Change change;
    const QueryEntry *entry =
        change_begin(runtime, &change, error) ? catalog_query(&runtime->catalog, name, error) : nullptr;
    change.essential = true;
    if (entry)
        put_bytes(&change_add(&change, RECORD_QUERY_DELETED, CATALOG_TOPIC)->head, bytes_of(name));
    if (entry && plan_passes_watermark(entry->runner->plan))
        add_leaving_record(&change, entry->runner);
    return change_end(&change, entry != nullptr, error);
}
