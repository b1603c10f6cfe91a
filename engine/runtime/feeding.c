/* Turns records into a query's inputs, and its outputs into records. */
#include "engine/runtime/core.h"

typedef struct {
    Runtime *runtime;
    Runner *runner;
    FeedOrigin origin;
} Cause;

static void submit(const Cause *cause, Submission *output)
{
    output->runner = cause->runner;
    runtime_lock(cause->runtime);
    committer_submit_output(cause->runtime, output);
    runtime_unlock(cause->runtime);
}

static void record_block(void *context, FeedKind feed, Buffer *block, uint32_t count)
{
    const Cause *cause = context;
    Submission *output = submission_new(RECORD_FEED_BLOCK, feed_topic(cause->runner->origin.feed_id, feed));
    output->record.count = count;
    feed_origin_put(&output->head, cause->origin);
    buffer_append(&output->body, block->data, block->length);
    submission_seal(output);
    submit(cause, output);
}

static void record_into(void *context, Buffer *events, uint64_t next_number, Millis watermark)
{
    const Cause *cause = context;
    Runner *runner = cause->runner;
    if (cause->origin.is_a_repeat || (events->length == 0 && watermark <= runner->passed_watermark))
        return;
    runner->passed_watermark = MAX(runner->passed_watermark, watermark);
    /* A replay that passes a watermark on has not got to the last recorded event yet. */
    InputHead head = {.watermark = watermark,
                      .upstream = runner->origin.id,
                      .next_number = MAX(next_number, runner->recorded.into),
                      .cause = cause->origin.cause};
    g_strlcpy(head.source, runner_spec(runner)->name, NAME_SIZE);
    Error error;
    Submission *output = batch_submission(cause->runtime, runner_spec(runner)->into, &head, events, &error);
    if (output) {
        output->record.count = head.events > 0;
        submit(cause, output);
        return;
    }
    error_prefix(&error, "The query \"%s\" wrote events that cannot be read: ", head.source);
    runtime_lock(cause->runtime);
    runtime_fail(cause->runtime, &error);
    runtime_unlock(cause->runtime);
}

static InputKind input_kind(RecordType type)
{
    static const InputKind kinds[] = {
        [RECORD_BATCH] = INPUT_BATCH,
        [RECORD_WATERMARK] = INPUT_WATERMARK,
        [RECORD_UPSTREAM_JOINS] = INPUT_UPSTREAM_JOINS,
        [RECORD_UPSTREAM_LEAVES] = INPUT_UPSTREAM_LEAVES,
        [RECORD_TICK] = INPUT_TICK,
        [RECORD_FLUSH] = INPUT_FLUSH,
        [RECORD_FIRE] = INPUT_FIRE,
    };
    return kinds[type];
}

static void introduce_upstreams(Runner *runner, Stamp at, const QueryOutput *output)
{
    for (size_t i = 0; i < runner->origin.upstream_count; i++) {
        const Upstream *upstream = &runner->origin.upstreams[i];
        Input input = {.kind = INPUT_UPSTREAM_JOINS, .at = at, .stream = upstream->stream, .source = upstream->name};
        query_apply(runner->query, &input, output, &(Outcome){0});
    }
}

static void apply(Runtime *runtime, Runner *runner, const Record *record, const Input *input, Outcome *outcome)
{
    Cause cause = {runtime, runner, {record->position, record->position < runner->origin.repeat_before}};
    QueryOutput output = {runner->recorded, record_block, record_into, &cause, runner->state_ceiling};
    if (!runner->started)
        introduce_upstreams(runner, record->at, &output);
    runner->started = true;
    query_apply(runner->query, input, &output, outcome);
    runner->outgrown_at = outcome->outgrown_at;
}

bool runner_feed(Runtime *runtime, Runner *runner, const Record *record, const Batch *batch, Outcome *outcome,
                 Error *error)
{
    if (record->type < RECORD_BATCH || record->type > RECORD_FIRE)
        return record_refuse(record, error);
    Input input = {.kind = input_kind(record->type), .at = record->at, .watermark = TIME_NONE};
    InputHead head;
    if (record_is_stream_input(record)) {
        input.stream = runner_stream_index(runner, record->topic);
        if (input.stream == runner->origin.stream_count || !input_head_read(record->head, &head))
            return record_refuse(record, error);
        input.source = head.source;
        input.hold = head.hold;
        input.from_upstream = head.upstream != 0;
        input.watermark = head.watermark;
    }
    Batch *parsed_again = NULL;
    if (record->type == RECORD_BATCH) {
        FieldSet *fields = plan_fields(runner->plan, input.stream);
        if (!batch || !field_set_covers(batch->fields, fields))
            batch = parsed_again = batch_parse(record->body, fields, error);
        if (!batch)
            return record_refuse(record, error);
        input.batch = batch;
    }
    apply(runtime, runner, record, &input, outcome);
    g_clear_pointer(&parsed_again, batch_free);
    return true;
}
