/* Opening, committing, and what the index answers. The invariants are in journal_state.h. */
#include "engine/store/frame.h"
#include "engine/store/journal_state.h"

static TopicIndex *index_record(Journal *journal, const Record *record, uint64_t length)
{
    journal->last_stamp = record->at;
    return topic_table_add_record(journal->topics, record, length, &journal->log.store->sizes);
}

static void recover_record(void *journal, const Record *record, Position end_of_frame)
{
    index_record(journal, record, end_of_frame - record->position);
}

Journal *journal_open(Store *store, Error *error)
{
    Journal *journal = g_new0(Journal, 1);
    log_init(&journal->log, store);
    pthread_mutex_init(&journal->writing, nullptr);
    pthread_mutex_init(&journal->lock, nullptr);
    journal->parts = g_array_new(false, false, sizeof(Bytes));
    journal->newest = g_hash_table_new(g_int64_hash, g_int64_equal);
    journal->topics = topic_table_new();
    tail_cache_init(&journal->cache, store->sizes.cache);
    journal->checkpointed = LOG_START;

    g_autoptr(GArray) needed = g_array_new(false, false, sizeof(Segment));
    Error cause;
    if (checkpoint_load(journal, needed, &cause) &&
        log_recover(&journal->log, journal->checkpointed, needed, recover_record, journal, &cause) &&
        log_start_writing(&journal->log, &cause)) {
        journal->end = journal->log.end;
        return journal;
    }
    *error = cause;
    journal_close(journal);
    return nullptr;
}

void journal_close(Journal *journal)
{
    log_close(&journal->log);
    pthread_mutex_destroy(&journal->writing);
    pthread_mutex_destroy(&journal->lock);
    buffer_free(&journal->prefixes);
    g_array_unref(journal->parts);
    g_hash_table_unref(journal->newest);
    g_hash_table_unref(journal->topics);
    tail_cache_free(&journal->cache);
    g_free(journal);
}

static TopicIndex *lock_topic(Journal *journal, Topic topic)
{
    pthread_mutex_lock(&journal->lock);
    return g_hash_table_lookup(journal->topics, &topic);
}

static void assign_ordinals(Journal *journal, Record *const *records, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        Record *record = records[i];
        const Record *before = g_hash_table_lookup(journal->newest, &record->topic);
        record->ordinal = before ? before->ordinal + before->count : journal_topic(journal, record->topic).next_ordinal;
        g_hash_table_insert(journal->newest, &record->topic, record);
    }
    g_hash_table_remove_all(journal->newest);
}

/* Returns two parts for each record: its prefix and its body. */
static const Bytes *frame_records(Journal *journal, Record *const *records, size_t count)
{
    Bytes *parts = (Bytes *)g_array_set_size(journal->parts, (guint)(2 * count))->data;
    Position position = log_next_payload(&journal->log);
    journal->prefixes.length = 0;
    for (size_t i = 0; i < count; i++) {
        size_t start = journal->prefixes.length;
        records[i]->position = position;
        frame_put_prefix(&journal->prefixes, records[i]);
        parts[2 * i].length = journal->prefixes.length - start;
        parts[2 * i + 1] = records[i]->body;
        position += parts[2 * i].length + records[i]->body.length;
    }
    for (size_t i = 0, start = 0; i < count; start += parts[2 * i++].length) /* now that the buffer stays put */
        parts[2 * i].data = journal->prefixes.data + start;
    return parts;
}

static void publish(Journal *journal, Record *const *records, size_t count, const Bytes *parts)
{
    pthread_mutex_lock(&journal->lock);
    for (size_t i = 0; i < count; i++) {
        size_t length = parts[2 * i].length + records[i]->body.length;
        TopicIndex *index = index_record(journal, records[i], length);
        if (length <= index->cache_credit)
            tail_cache_add(&journal->cache, records[i]->position, parts[2 * i], records[i]->body);
        index->cache_credit -= MIN(length, index->cache_credit);
    }
    journal->end = journal->log.end;
    pthread_mutex_unlock(&journal->lock);
}

bool journal_commit(Journal *journal, Record *const *records, size_t count, ReserveUse reserve, Error *error)
{
    if (count == 0)
        return true;
    pthread_mutex_lock(&journal->writing);
    assign_ordinals(journal, records, count);
    const Bytes *parts = frame_records(journal, records, count);
    bool committed = log_append(&journal->log, COMMIT_RECORDS, parts, 2 * count, reserve, error);
    if (committed)
        publish(journal, records, count, parts);
    if (journal->prefixes.capacity > journal->log.store->sizes.transfer)
        buffer_free(&journal->prefixes);
    pthread_mutex_unlock(&journal->writing);
    return committed;
}

Position journal_end(Journal *journal)
{
    pthread_mutex_lock(&journal->lock);
    Position end = journal->end;
    pthread_mutex_unlock(&journal->lock);
    return end;
}

Stamp journal_last_stamp(Journal *journal)
{
    pthread_mutex_lock(&journal->lock);
    Stamp stamp = journal->last_stamp;
    pthread_mutex_unlock(&journal->lock);
    return stamp;
}

TopicInfo journal_topic(Journal *journal, Topic topic)
{
    const TopicIndex *index = lock_topic(journal, topic);
    TopicInfo info =
        index ? topic_info(index) : (TopicInfo){.first_ordinal = 1, .next_ordinal = 1, .trimmed_through = TIME_NONE};
    pthread_mutex_unlock(&journal->lock);
    return info;
}

Topic *journal_topics(Journal *journal, size_t *count)
{
    pthread_mutex_lock(&journal->lock);
    Topic *topics = g_new(Topic, g_hash_table_size(journal->topics));
    GHashTableIter all;
    g_hash_table_iter_init(&all, journal->topics);
    *count = 0;
    for (void *topic; g_hash_table_iter_next(&all, &topic, nullptr);)
        topics[(*count)++] = *(Topic *)topic;
    pthread_mutex_unlock(&journal->lock);
    return topics;
}

Position journal_seek(Journal *journal, Topic topic, uint64_t ordinal)
{
    const TopicIndex *index = lock_topic(journal, topic);
    Position position = index && ordinal < index->next_ordinal ? topic_seek(index, ordinal) : journal->end;
    pthread_mutex_unlock(&journal->lock);
    return position;
}

Position journal_cut_for_age(Journal *journal, Topic topic, Millis wall)
{
    const TopicIndex *index = lock_topic(journal, topic);
    Position position = index ? topic_cut_for_age(index, wall) : 0;
    pthread_mutex_unlock(&journal->lock);
    return position;
}

Position journal_cut_for_size(Journal *journal, Topic topic, uint64_t bytes)
{
    const TopicIndex *index = lock_topic(journal, topic);
    Position position = index ? topic_cut_for_size(index, bytes) : 0;
    pthread_mutex_unlock(&journal->lock);
    return position;
}

void journal_trim(Journal *journal, Topic topic, Position position)
{
    TopicIndex *index = lock_topic(journal, topic);
    if (index) {
        uint64_t before = index->bytes;
        topic_trim(index, position);
        journal->released += before - index->bytes;
    }
    pthread_mutex_unlock(&journal->lock);
}

void journal_drop(Journal *journal, Topic topic)
{
    const TopicIndex *index = lock_topic(journal, topic);
    if (index) {
        journal->released += index->bytes + sizeof *index;
        g_hash_table_remove(journal->topics, &topic);
    }
    pthread_mutex_unlock(&journal->lock);
}
