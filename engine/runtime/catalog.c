/* The catalog's tables, and the links between streams, queries and subscriptions. */
#include "engine/runtime/core.h"

enum {
    MOST_NAMES_COMPARED = 200 /* a suggestion is sought under the lock, so a client that polls must not make it slow */
};

Catalog catalog_new(uint64_t max_keys)
{
    return (Catalog){
        .streams = g_hash_table_new(g_str_hash, g_str_equal),
        .queries = g_hash_table_new(g_str_hash, g_str_equal),
        .streams_by_id = g_hash_table_new(g_int64_hash, g_int64_equal),
        .queries_by_feed_id = g_hash_table_new(g_int64_hash, g_int64_equal),
        .runners = g_hash_table_new(g_int64_hash, g_int64_equal),
        .subscriptions = g_hash_table_new(g_int64_hash, g_int64_equal),
        .keys = key_log_new(max_keys),
        .next_id = 1,
    };
}

void catalog_free(Runtime *runtime)
{
    Catalog *catalog = &runtime->catalog;
    GList *queries = g_hash_table_get_values(catalog->queries), *streams = g_hash_table_get_values(catalog->streams);
    for (const GList *link = queries; link; link = link->next)
        catalog_remove_query(runtime, link->data);
    g_list_free(queries);
    g_list_free_full(streams, (GDestroyNotify)stream_free);
    g_hash_table_destroy(catalog->streams);
    g_hash_table_destroy(catalog->queries);
    g_hash_table_destroy(catalog->streams_by_id);
    g_hash_table_destroy(catalog->queries_by_feed_id);
    g_hash_table_destroy(catalog->runners);
    g_hash_table_destroy(catalog->subscriptions);
    key_log_free(&catalog->keys);
}

static void *find_by_name(GHashTable *table, const char *what, const char *name, Error *error)
{
    void *found = g_hash_table_lookup(table, name);
    if (found || !error)
        return found;
    guint count = 0;
    const char **names = g_hash_table_size(table) <= MOST_NAMES_COMPARED
                             ? (const char **)g_hash_table_get_keys_as_array(table, &count)
                             : nullptr;
    const char *nearest = nearest_word(name, names, count);
    if (nearest)
        error_set(error, ERROR_NOT_FOUND, "There is no %s named \"%s\". Did you mean \"%s\"?", what, name, nearest);
    else
        error_set(error, ERROR_NOT_FOUND, "There is no %s named \"%s\".", what, name);
    g_free(names);
    return nullptr;
}

Stream *catalog_stream(const Catalog *catalog, const char *name, Error *error)
{
    return find_by_name(catalog->streams, "stream", name, error);
}

QueryEntry *catalog_query(const Catalog *catalog, const char *name, Error *error)
{
    return find_by_name(catalog->queries, "query", name, error);
}

Subscription *catalog_subscription(const Catalog *catalog, uint64_t id, Error *error)
{
    Subscription *subscription = find_by_id(catalog->subscriptions, id);
    if (!subscription)
        error_set(error, ERROR_NOT_FOUND, "There is no such webhook.");
    return subscription;
}

bool catalog_id_is_free(const Catalog *catalog, uint64_t id)
{
    return id < UINT64_MAX / 2 / TOPICS_PER_ID && !catalog_has_topic(catalog, input_topic(id));
}

bool catalog_has_topic(const Catalog *catalog, Topic topic)
{
    uint64_t id = topic_owner(topic);
    if (topic != input_topic(id))
        return find_by_id(catalog->queries_by_feed_id, id) != nullptr;
    return topic == CATALOG_TOPIC || find_by_id(catalog->streams_by_id, id) || find_by_id(catalog->runners, id);
}

FieldSet *catalog_fields(Catalog *catalog, const char *name)
{
    Stream *stream = catalog_stream(catalog, name, nullptr);
    if (!stream)
        return field_set_new();
    if (!stream->fields) {
        stream->fields = field_set_new();
        for (guint i = 0; i < stream->readers->len; i++) {
            const Runner *reader = stream->readers->pdata[i];
            field_set_add_all(stream->fields,
                              plan_fields(reader->plan, runner_stream_index(reader, input_topic(stream->id))));
        }
    }
    return field_set_ref(stream->fields);
}

static void note_id(Catalog *catalog, uint64_t id)
{
    catalog->next_id = MAX(catalog->next_id, id + 1);
}

void catalog_add_stream(Catalog *catalog, Stream *stream)
{
    note_id(catalog, stream->id);
    g_hash_table_insert(catalog->streams, stream->name, stream);
    g_hash_table_insert(catalog->streams_by_id, &stream->id, stream);
}

void catalog_remove_stream(Catalog *catalog, Stream *stream)
{
    g_hash_table_remove(catalog->streams, stream->name);
    g_hash_table_remove(catalog->streams_by_id, &stream->id);
    stream_free(stream);
}

static bool streams_exist(const Catalog *catalog, const Plan *plan, const Origin *origin, Error *error)
{
    TextList streams = plan_streams(plan);
    const char *into = plan_spec(plan)->into;
    for (size_t i = 0; i < streams.count; i++)
        if (!catalog_stream(catalog, streams.items[i], error))
            return false;
    if (origin->stream_count != streams.count)
        return error_set(error, ERROR_IO, "Its record names other streams than its definition.");
    return !into || catalog_stream(catalog, into, error);
}

static bool ids_fit(const Catalog *catalog, const Plan *plan, const Origin *origin, Error *error)
{
    bool feeds_are_its_own = catalog_query(catalog, plan_spec(plan)->name, nullptr) ==
                             find_by_id(catalog->queries_by_feed_id, origin->feed_id);
    return (catalog_id_is_free(catalog, origin->id) && origin->feed_id <= origin->id && feeds_are_its_own) ||
           error_set(error, ERROR_IO, "Its record gives it the number of something else.");
}

static void link_runner(Catalog *catalog, Runner *runner)
{
    TextList streams = plan_streams(runner->plan);
    for (size_t i = 0; i < streams.count; i++) {
        Stream *stream = catalog_stream(catalog, streams.items[i], nullptr);
        runner->topics[i] = input_topic(stream->id);
        g_ptr_array_add(stream->readers, runner);
        g_clear_pointer(&stream->fields, field_set_unref);
    }
    if (runner_spec(runner)->into)
        g_ptr_array_add(catalog_stream(catalog, runner_spec(runner)->into, nullptr)->writers, runner);
    note_id(catalog, runner->origin.id);
    g_hash_table_insert(catalog->runners, &runner->origin.id, runner);
}

static void retire_runner(Runtime *runtime, Runner *runner)
{
    Catalog *catalog = &runtime->catalog;
    TextList streams = plan_streams(runner->plan);
    for (size_t i = 0; i < streams.count; i++) {
        Stream *stream = catalog_stream(catalog, streams.items[i], nullptr);
        g_ptr_array_remove(stream->readers, runner);
        g_clear_pointer(&stream->fields, field_set_unref);
    }
    if (runner_spec(runner)->into)
        g_ptr_array_remove(catalog_stream(catalog, runner_spec(runner)->into, nullptr)->writers, runner);
    g_hash_table_remove(catalog->runners, &runner->origin.id);
    pool_retire(runtime, runner);
}

static void install_runner(Runtime *runtime, Runner *runner)
{
    Catalog *catalog = &runtime->catalog;
    QueryEntry *entry = catalog_query(catalog, runner_spec(runner)->name, nullptr);
    if (entry) {
        retire_runner(runtime, entry->runner);
    } else {
        entry = g_new(QueryEntry, 1);
        *entry = (QueryEntry){.feed_id = runner->origin.feed_id, .subscriptions = g_ptr_array_new()};
        g_strlcpy(entry->name, runner_spec(runner)->name, NAME_SIZE);
        g_hash_table_insert(catalog->queries, entry->name, entry);
        g_hash_table_insert(catalog->queries_by_feed_id, &entry->feed_id, entry);
    }
    entry->runner = runner;
    link_runner(catalog, runner);
}

Runner *catalog_add_query(Runtime *runtime, Reader *saved_origin, Bytes text, Plan *plan, Error *error)
{
    Origin origin;
    origin_get(saved_origin, &origin);
    if (saved_origin->failed)
        error_set(error, ERROR_IO, "Its record is cut short.");
    else if (!plan)
        plan = runtime->options.compile(text, error);
    if (saved_origin->failed || !plan || !streams_exist(&runtime->catalog, plan, &origin, error) ||
        !ids_fit(&runtime->catalog, plan, &origin, error)) {
        error_prefix(error, "The stored query %.*s cannot be restored: ", (int)MIN(text.length, 80), text.data);
        error->kind = ERROR_IO;
        g_clear_pointer(&plan, plan_free);
        origin_free(&origin);
        return nullptr;
    }
    Runner *runner = runner_new(plan, origin);
    install_runner(runtime, runner);
    return runner;
}

void catalog_remove_query(Runtime *runtime, QueryEntry *entry)
{
    Catalog *catalog = &runtime->catalog;
    retire_runner(runtime, entry->runner);
    while (entry->subscriptions->len)
        catalog_remove_subscription(catalog, entry->subscriptions->pdata[0]);
    for (size_t feed = 0; feed < FEED_COUNT; feed++)
        feed_wake_watches(&entry->feeds[feed]);
    g_hash_table_remove(catalog->queries, entry->name);
    g_hash_table_remove(catalog->queries_by_feed_id, &entry->feed_id);
    g_ptr_array_unref(entry->subscriptions);
    g_free(entry);
}

void subscription_put(Buffer *out, const Subscription *subscription)
{
    put_unsigned(out, subscription->id);
    put_bytes(out, bytes_of(subscription->query));
    put_unsigned(out, subscription->feed);
    put_bytes(out, bytes_of(subscription->settings));
    progress_put(out, &subscription->progress);
}

bool catalog_add_subscription(Catalog *catalog, Reader *reader)
{
    char query[NAME_SIZE];
    uint64_t id = get_unsigned(reader);
    name_get(reader, query);
    uint64_t feed = get_unsigned(reader);
    Bytes settings = get_bytes(reader);
    Progress progress = progress_get(reader);
    QueryEntry *entry = catalog_query(catalog, query, nullptr);
    if (reader->failed || !entry || feed >= FEED_COUNT || find_by_id(catalog->subscriptions, id))
        return reader_fail(reader);
    Subscription *subscription = g_new(Subscription, 1);
    *subscription =
        (Subscription){id, entry->name, (FeedKind)feed, g_strndup(settings.data, settings.length), progress};
    note_id(catalog, id);
    g_hash_table_insert(catalog->subscriptions, &subscription->id, subscription);
    g_ptr_array_add(entry->subscriptions, subscription);
    return true;
}

void catalog_remove_subscription(Catalog *catalog, Subscription *subscription)
{
    g_ptr_array_remove(catalog_query(catalog, subscription->query, nullptr)->subscriptions, subscription);
    g_hash_table_remove(catalog->subscriptions, &subscription->id);
    g_free((char *)subscription->settings);
    g_free(subscription);
}
