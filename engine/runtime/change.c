/* A change of the catalog is judged and committed in one turn, as one group: it happens whole or not at all. */
#include "engine/runtime/core.h"

Change change_start(Runtime *runtime)
{
    runtime->committer.changing_catalog = true;
    return (Change){.runtime = runtime, .next_id = runtime->catalog.next_id};
}

bool change_finish(Change *change, bool valid, Error *error)
{
    Runtime *runtime = change->runtime;
    for (Submission *submission = change->records.first; submission; submission = submission->next)
        submission_seal(submission);
    if (valid && change->records.count)
        valid = committer_commit(runtime, &change->records, change->essential ? RESERVE_ALL : RESERVE_NONE, error);
    for (Submission *submission; (submission = queue_pop(&change->records));)
        submission_release(runtime, submission);
    runtime->committer.changing_catalog = false;
    pthread_cond_signal(&runtime->upkeep.has_work);
    return valid;
}

bool change_begin(Runtime *runtime, Change *change, Error *error)
{
    runtime_lock(runtime);
    committer_take_turn(runtime);
    *change = change_start(runtime);
    return runtime_is_writable(runtime, error);
}

bool change_end(Change *change, bool valid, Error *error)
{
    bool made = change_finish(change, valid, error);
    committer_end_turn(change->runtime);
    runtime_unlock(change->runtime);
    return made;
}

Submission *change_add(Change *change, RecordType type, Topic topic)
{
    Submission *submission = submission_new(type, topic);
    submission->record.count = topic == CATALOG_TOPIC;
    submission->record.at = committer_stamp(change->runtime);
    queue_push(&change->records, submission);
    return submission;
}

static void add_stream_record(Change *change, const char *name, uint64_t id, Retention retention)
{
    Buffer *head = &change_add(change, RECORD_STREAM_SET, CATALOG_TOPIC)->head;
    put_bytes(head, bytes_of(name));
    put_unsigned(head, id);
    retention_put(head, retention);
}

uint64_t change_ensure_stream(Change *change, const char *name, Error *error)
{
    const Catalog *catalog = &change->runtime->catalog;
    const Stream *stream = catalog_stream(catalog, name, nullptr);
    if (stream)
        return stream->id;
    if (g_hash_table_size(catalog->streams) + change->new_streams++ >= MAX_STREAMS)
        return error_set(error, ERROR_CONFLICT,
                         "Stream \"%s\" would be one more than the limit of %d streams. Delete one that is not needed.",
                         name, MAX_STREAMS);
    add_stream_record(change, name, change->next_id, DEFAULT_RETENTION);
    return change->next_id++;
}

bool runtime_set_retention(Runtime *runtime, const char *name, Retention retention, Error *error)
{
    Change change;
    uint64_t id = change_begin(runtime, &change, error) ? change_ensure_stream(&change, name, error) : 0;
    change.essential = change.new_streams == 0;
    if (id)
        add_stream_record(&change, name, id, retention);
    return change_end(&change, id != 0, error);
}

static bool check_unused(const Stream *stream, Error *error)
{
    const GPtrArray *users = stream->readers->len ? stream->readers : stream->writers;
    if (users->len == 0)
        return true;
    return error_set(error, ERROR_CONFLICT, "The query \"%s\" %s stream \"%s\". Delete the query first.",
                     runner_spec(users->pdata[0])->name, users == stream->readers ? "reads" : "writes into",
                     stream->name);
}

bool runtime_delete_stream(Runtime *runtime, const char *name, Error *error)
{
    Change change;
    const Stream *stream =
        change_begin(runtime, &change, error) ? catalog_stream(&runtime->catalog, name, error) : nullptr;
    bool valid = stream && check_unused(stream, error);
    change.essential = true;
    if (valid)
        put_bytes(&change_add(&change, RECORD_STREAM_DELETED, CATALOG_TOPIC)->head, bytes_of(name));
    return change_end(&change, valid, error);
}
