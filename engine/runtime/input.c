/* Batches, watermarks and signals, from their senders to the committer's queue. */
#include "engine/runtime/core.h"

/* As far ahead as an event may be by default. */
constexpr Millis WATERMARK_MAX_AHEAD = 5 * MINUTE;

Submission *batch_submission(Runtime *runtime, const char *stream, InputHead *head, Buffer *body, Error *error)
{
    runtime_lock(runtime);
    FieldSet *fields = catalog_fields(&runtime->catalog, stream);
    runtime_unlock(runtime);
    Submission *submission = submission_new(RECORD_BATCH, 0);
    submission->body = *body;
    *body = (Buffer){};
    memset(buffer_reserve(&submission->body, BATCH_PADDING), 0, BATCH_PADDING);
    submission->batch = batch_parse(buffer_bytes(&submission->body), fields, error);
    field_set_unref(fields);
    if (!submission->batch) {
        submission_free(submission);
        return nullptr;
    }
    g_strlcpy(submission->target, stream, NAME_SIZE);
    head->events = submission->batch->count;
    input_head_put(&submission->head, head);
    submission->record.count = 1;
    submission_seal(submission);
    return submission;
}

static bool check_watermark(Runtime *runtime, const Submission *input, Error *error)
{
    InputHead head;
    Millis now = clock_now(&runtime->clock).wall;
    if (input->record.type != RECORD_WATERMARK || !input_head_read(input->record.head, &head) ||
        head.watermark <= now + WATERMARK_MAX_AHEAD)
        return true;
    error_set(error, ERROR_INVALID,
              "time: %s is over 5 minutes ahead of the server's clock (%s), and would make live events late. Give "
              "epoch milliseconds or RFC 3339.",
              time_text(head.watermark).text, time_text(now).text);
    return error_point_at(error, "/time");
}

static bool is_acceptable(Runtime *runtime, const Submission *input, Error *error)
{
    /* A delivery that ends during a shutdown is still worth recording. */
    if (input->record.type == RECORD_PROGRESS && !runtime_has_failed(runtime) && runtime->phase != PHASE_CLOSING)
        return true;
    return runtime_is_writable(runtime, error) && check_watermark(runtime, input, error) &&
           (input->record.type != RECORD_BATCH || admit_load(runtime, input, error));
}

void submission_weigh(Runtime *runtime, Submission *input)
{
    const Stream *stream =
        record_is_stream_input(&input->record) ? catalog_stream(&runtime->catalog, input->target, nullptr) : nullptr;
    input->weight = sizeof *input + input->body.capacity + (input->batch ? input->batch->memory.bytes : 0) +
                    (stream ? stream->readers->len : 0) * (sizeof(Task) + sizeof(QueryReceipt));
    runtime->pending_bytes += input->weight;
}

static void submit(Runtime *runtime, Submission *input, ReceiptHandler handler)
{
    Error error;
    input->handler = handler;
    runtime_lock(runtime);
    runtime->replies_owed++;
    if (is_acceptable(runtime, input, &error)) {
        submission_weigh(runtime, input);
        committer_submit_input(runtime, input);
    } else {
        admission_refuse(runtime, input, &error);
        submission_release(runtime, input);
    }
    runtime_unlock(runtime);
}

void runtime_note_refusal(Runtime *runtime, const char *name, const Error *cause)
{
    runtime_lock(runtime);
    Stream *stream = catalog_stream(&runtime->catalog, name, nullptr);
    if (stream)
        stream_note_refusal(stream, cause);
    runtime_unlock(runtime);
}

void runtime_post_batch(Runtime *runtime, const BatchOptions *options, Buffer *body, ReceiptHandler handler)
{
    Error error;
    InputHead head = {.hold = options->hold, .watermark = TIME_NONE};
    g_strlcpy(head.source, options->source, NAME_SIZE);
    if (options->idempotency_key)
        head.idempotency_key = bytes_of(options->idempotency_key);
    Submission *input = batch_submission(runtime, options->stream, &head, body, &error);
    if (!input) {
        runtime_note_refusal(runtime, options->stream, &error);
        handler.call(handler.context, nullptr, &error);
        return;
    }
    input->reports_queries = options->wait;
    submit(runtime, input, handler);
}

static Submission *addressed_to(RecordType type, const char *target)
{
    Submission *input = submission_new(type, 0);
    g_strlcpy(input->target, target, NAME_SIZE);
    input->reports_queries = true;
    return input;
}

void runtime_post_watermark(Runtime *runtime, const char *stream, const char *source, Millis time,
                            ReceiptHandler handler)
{
    InputHead head = {.watermark = time};
    g_strlcpy(head.source, source, NAME_SIZE);
    Submission *input = addressed_to(RECORD_WATERMARK, stream);
    input_head_put(&input->head, &head);
    submission_seal(input);
    submit(runtime, input, handler);
}

void runtime_signal_query(Runtime *runtime, const char *name, InputKind signal, ReceiptHandler handler)
{
    Submission *input = addressed_to(signal == INPUT_FLUSH ? RECORD_FLUSH : RECORD_FIRE, name);
    submission_seal(input);
    submit(runtime, input, handler);
}

void runtime_record_progress(Runtime *runtime, uint64_t id, const Progress *progress, ReceiptHandler handler)
{
    Submission *input = submission_new(RECORD_PROGRESS, CATALOG_TOPIC);
    put_unsigned(&input->head, id);
    progress_put(&input->head, progress);
    submission_seal(input);
    submit(runtime, input, handler);
}
