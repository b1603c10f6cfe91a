/* Whether an input may enter the journal. It is judged with the turn held, so nothing changes before its commit. */
#include "engine/runtime/core.h"

/* Longer than a refused sender is told to wait, so that its wait does not count as silence. */
constexpr Millis OVERLOAD_GRACE = 2 * SECOND;

void admission_refuse(Runtime *runtime, Submission *submission, const Error *error)
{
    if (submission->record.type == RECORD_BATCH && !submission->runner) {
        Stream *stream = catalog_stream(&runtime->catalog, submission->target, nullptr);
        if (stream)
            stream_note_refusal(stream, error);
    }
    if (submission->record.type == RECORD_TICK)
        timers_arm(runtime, submission->runner, submission->record.at);
    submission_reply(runtime, submission, error);
}

static Admission refuse(Runtime *runtime, Submission *input, const Error *error)
{
    admission_refuse(runtime, input, error);
    return ADMISSION_ANSWERED;
}

static bool has_a_backlog(const Stream *stream)
{
    for (guint i = 0; stream && i < stream->readers->len; i++)
        if (((const Runner *)stream->readers->pdata[i])->unprocessed)
            return true;
    return false;
}

static void excuse_silence(Runtime *runtime)
{
    if (!runtime->committer.disk_full)
        clock_stand_still(&runtime->clock, OVERLOAD_GRACE);
}

void runtime_note_outage(Runtime *runtime)
{
    runtime_lock(runtime);
    excuse_silence(runtime);
    runtime_unlock(runtime);
}

/* A stream whose own queries keep up is refused only at twice the limit, so one slow query does not stop all. */
bool admit_load(Runtime *runtime, const Submission *input, Error *error)
{
    uint64_t pending = runtime->pending_bytes, limit = runtime->options.max_pending;
    if (pending < limit ||
        (pending / 2 < limit && !has_a_backlog(catalog_stream(&runtime->catalog, input->target, nullptr))))
        return true;
    excuse_silence(runtime);
    return error_set(error, ERROR_BUSY,
                     "Over %s of accepted batches are waiting to be processed. Nothing was stored: send it again "
                     "shortly.",
                     size_text(limit).text);
}

bool admit_signal(const Runtime *runtime, const Runner *runner, Error *error)
{
    if (runner->state == QUERY_PAUSED)
        return budget_explain_pause(runtime, runner, error);
    return (runner->state == QUERY_RUNNING && !runtime_has_failed(runtime)) || runtime_is_writable(runtime, error);
}

static Admission answer_duplicate(Runtime *runtime, Stream *stream, Submission *input, const KeyedBatch *original)
{
    if (original->body_hash != input->record.body_hash) {
        Error error;
        error_set(&error, ERROR_KEY_REUSED,
                  "This Idempotency-Key was used for batch %" G_GUINT64_FORMAT
                  ", which had another body. Nothing was stored: give each batch a key of its own.",
                  original->batch);
        error.accepted = original->events;
        return refuse(runtime, input, &error);
    }
    stream->duplicates++;
    input->receipt = (Receipt){.accepted = original->events, .batch = original->batch, .duplicate = true};
    submission_reply(runtime, input, nullptr);
    return ADMISSION_ANSWERED;
}

static Admission admit_key(Runtime *runtime, Stream *stream, Submission *input, KeyTable *group_keys)
{
    InputHead head;
    if (!input_head_read(input->record.head, &head) || head.idempotency_key.length == 0)
        return ADMITTED;
    Key key = idempotency_key(stream->id, head.source, head.idempotency_key);
    const KeyedBatch *original = key_log_find(&runtime->catalog.keys, &key);
    if (original)
        return answer_duplicate(runtime, stream, input, original);
    uint32_t known = group_keys->count;
    return key_table_insert(group_keys, &key) == known ? ADMITTED : ADMISSION_DEFERRED;
}

static Stream *create_stream(Runtime *runtime, const char *name, Error *error)
{
    Change change = change_start(runtime);
    bool valid = change_ensure_stream(&change, name, error) != 0;
    return change_finish(&change, valid, error) ? catalog_stream(&runtime->catalog, name, error) : nullptr;
}

static Admission admit_to_stream(Runtime *runtime, Submission *input, KeyTable *group_keys)
{
    Error error;
    Stream *stream = catalog_stream(&runtime->catalog, input->target, nullptr);
    if (!stream && !(stream = create_stream(runtime, input->target, &error)))
        return refuse(runtime, input, &error);
    input->record.topic = input_topic(stream->id);
    Admission admission = admit_key(runtime, stream, input, group_keys);
    if (admission == ADMITTED && !admit_growth(runtime, stream, input, &error))
        return refuse(runtime, input, &error);
    return admission;
}

static Admission admit_to_query(Runtime *runtime, Submission *input)
{
    Error error;
    const QueryEntry *entry = catalog_query(&runtime->catalog, input->target, &error);
    if (!entry || !admit_signal(runtime, entry->runner, &error))
        return refuse(runtime, input, &error);
    input->record.topic = runner_own_topic(entry->runner);
    return ADMITTED;
}

static Admission admit_progress(Runtime *runtime, Submission *input)
{
    Error error;
    Reader head = reader_of(input->record.head);
    if (!catalog_subscription(&runtime->catalog, get_unsigned(&head), &error))
        return refuse(runtime, input, &error);
    return ADMITTED;
}

Admission admit_input(Runtime *runtime, Submission *input, KeyTable *group_keys)
{
    switch (input->record.type) {
    case RECORD_TICK:
        return input->runner->retired ? ADMISSION_ANSWERED : ADMITTED;
    case RECORD_FLUSH:
    case RECORD_FIRE:
        return admit_to_query(runtime, input);
    case RECORD_PROGRESS:
        return admit_progress(runtime, input);
    default:
        return admit_to_stream(runtime, input, group_keys);
    }
}
