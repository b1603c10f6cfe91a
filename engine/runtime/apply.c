/* What each record does to the catalog. In recovery there is no submission, and no query is at work yet. */
#include "engine/runtime/core.h"

static void note_upstream_progress(const Catalog *catalog, const InputHead *head)
{
    Runner *upstream = find_by_id(catalog->runners, head->upstream);
    if (!upstream)
        return;
    upstream->into_next = MAX(upstream->into_next, head->next_number);
    upstream->into_watermark = MAX(upstream->into_watermark, head->watermark);
    upstream->last_cause = head->cause;
}

static bool apply_stream_input(Runtime *runtime, const Record *record, Submission *submission)
{
    Catalog *catalog = &runtime->catalog;
    Stream *stream = find_by_id(catalog->streams_by_id, topic_owner(record->topic));
    InputHead head;
    if (!stream || !input_head_read(record->head, &head))
        return false;
    stream_note_input(stream, record, &head);
    retention_note_growth(runtime, stream->untrimmed_bytes, stream->retention);
    if (head.upstream)
        note_upstream_progress(catalog, &head);
    if (head.idempotency_key.length) {
        Key key = idempotency_key(stream->id, head.source, head.idempotency_key);
        key_log_add(&catalog->keys, &key, (KeyedBatch){record->body_hash, record->ordinal, head.events},
                    record->at.wall);
    }
    if (submission) {
        submission->receipt = (Receipt){.accepted = head.events, .batch = stream->batches};
        tasks_hand_out(runtime, submission, (Runner **)stream->readers->pdata, stream->readers->len);
    }
    return true;
}

static bool apply_query_input(Runtime *runtime, const Record *record, Submission *submission)
{
    Runner *runner = find_by_id(runtime->catalog.runners, topic_owner(record->topic));
    if (runner && submission)
        tasks_hand_out(runtime, submission, &runner, 1);
    return runner != nullptr;
}

static bool apply_feed_block(Runtime *runtime, const Record *record)
{
    QueryEntry *entry = find_by_id(runtime->catalog.queries_by_feed_id, topic_owner(record->topic));
    if (!entry || topic_feed(record->topic) >= FEED_COUNT)
        return false;
    Feed *feed = &entry->feeds[topic_feed(record->topic)];
    entry->runner->last_cause = feed_origin_read(record->head).cause;
    feed->untrimmed_bytes += record_bytes(record);
    retention_note_growth(runtime, feed->untrimmed_bytes, runner_spec(entry->runner)->retention);
    feed_wake_watches(feed);
    return true;
}

static bool apply_stream_set(Catalog *catalog, const Record *record, Reader *head)
{
    char name[NAME_SIZE];
    name_get(head, name);
    uint64_t id = get_unsigned(head);
    Stream *stream = catalog_stream(catalog, name, nullptr);
    if (!stream && !catalog_id_is_free(catalog, id))
        return false;
    if (!stream)
        catalog_add_stream(catalog, stream = stream_new(name, id, record->at.wall));
    stream->retention = retention_get(head);
    return stream->id == id;
}

static bool apply_stream_deleted(Runtime *runtime, Reader *head)
{
    char name[NAME_SIZE];
    name_get(head, name);
    Stream *stream = catalog_stream(&runtime->catalog, name, nullptr);
    if (!stream || stream->readers->len || stream->writers->len)
        return false;
    journal_drop(runtime->journal, input_topic(stream->id));
    catalog_remove_stream(&runtime->catalog, stream);
    return true;
}

static bool apply_query_defined(Runtime *runtime, const Record *record, Submission *submission, Error *error)
{
    Reader head = reader_of(record->head);
    Plan *plan = submission ? g_steal_pointer(&submission->plan) : nullptr;
    Runner *runner = catalog_add_query(runtime, &head, record->body, plan, error);
    if (runner && submission)
        pool_start(runtime, runner, true);
    return runner != nullptr;
}

static bool apply_query_deleted(Runtime *runtime, Reader *head)
{
    char name[NAME_SIZE];
    name_get(head, name);
    QueryEntry *entry = catalog_query(&runtime->catalog, name, nullptr);
    if (!entry)
        return false;
    for (size_t feed = 0; feed < FEED_COUNT; feed++)
        journal_drop(runtime->journal, feed_topic(entry->feed_id, (FeedKind)feed));
    catalog_remove_query(runtime, entry);
    return true;
}

static bool apply_to_subscription(Catalog *catalog, const Record *record, Reader *head)
{
    Subscription *subscription = find_by_id(catalog->subscriptions, get_unsigned(head));
    if (subscription && record->type == RECORD_PROGRESS)
        subscription->progress = progress_get(head);
    else if (subscription)
        catalog_remove_subscription(catalog, subscription);
    return subscription != nullptr;
}

static bool apply_known_type(Runtime *runtime, const Record *record, Submission *submission, Reader *head)
{
    switch ((RecordType)record->type) {
    case RECORD_BATCH:
    case RECORD_WATERMARK:
    case RECORD_UPSTREAM_JOINS:
    case RECORD_UPSTREAM_LEAVES:
        return apply_stream_input(runtime, record, submission);
    case RECORD_TICK:
    case RECORD_FLUSH:
    case RECORD_FIRE:
        return apply_query_input(runtime, record, submission);
    case RECORD_FEED_BLOCK:
        return apply_feed_block(runtime, record);
    case RECORD_STREAM_SET:
        return apply_stream_set(&runtime->catalog, record, head);
    case RECORD_STREAM_DELETED:
        return apply_stream_deleted(runtime, head);
    case RECORD_QUERY_DELETED:
        return apply_query_deleted(runtime, head);
    case RECORD_SUBSCRIBED:
        return catalog_add_subscription(&runtime->catalog, head);
    case RECORD_PROGRESS:
    case RECORD_UNSUBSCRIBED:
        return apply_to_subscription(&runtime->catalog, record, head);
    default:
        return record->type == RECORD_PROBE;
    }
}

bool catalog_apply(Runtime *runtime, const Record *record, Submission *submission, Error *error)
{
    runtime->upkeep.replay_weight += replay_weight(record);
    if (record->topic == CATALOG_TOPIC && record->type != RECORD_PROGRESS)
        retention_run_soon(runtime);
    if (record->type == RECORD_QUERY_DEFINED)
        return apply_query_defined(runtime, record, submission, error);
    Reader head = reader_of(record->head);
    return (apply_known_type(runtime, record, submission, &head) && !head.failed) || record_refuse(record, error);
}
