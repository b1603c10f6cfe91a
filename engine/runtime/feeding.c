/* Turns records into a query's inputs, and its outputs into records. */
#include "engine/runtime/core.h"

#include <inttypes.h>

typedef struct {
    Runtime *runtime;
    Runner *runner;
    const Input *input;
    FeedOrigin origin;
    Buffer piece;       /* of a relayed batch: its latest events, which wait to learn whether they are its last */
    uint64_t piece_end; /* the number of the event after them */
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

static void append_to_target(const Cause *cause, InputHead *head, Buffer *events)
{
    const QuerySpec *spec = runner_spec(cause->runner);
    head->upstream = cause->runner->origin.id;
    head->cause = cause->origin.cause;
    Error error;
    Submission *output = batch_submission(cause->runtime, spec->into, head, events, &error);
    if (output) {
        output->record.count = head->events > 0;
        submit(cause, output);
        return;
    }
    error_prefix(&error, "The query \"%s\" wrote events that cannot be read: ", spec->name);
    runtime_lock(cause->runtime);
    runtime_fail(cause->runtime, &error);
    runtime_unlock(cause->runtime);
}

static bool target_has_had_it(const Cause *cause)
{
    return cause->origin.repeated_by && cause->runner->origin.into_through == TIME_NEVER;
}

static void record_into(void *context, Buffer *events, uint64_t next_number, Millis watermark)
{
    const Cause *cause = context;
    Runner *runner = cause->runner;
    if (target_has_had_it(cause) || (events->length == 0 && watermark <= runner->passed_watermark))
        return;
    runner->passed_watermark = MAX(runner->passed_watermark, watermark);
    InputHead head = {.watermark = watermark, .next_number = next_number};
    g_strlcpy(head.source, runner_spec(runner)->name, NAME_SIZE);
    append_to_target(cause, &head, events);
}

/* Each sender stays a source of its own downstream, so that a quick one does not make a slow one late. A name that is
 * too long ends in a hash, since senders' names often differ only at their ends. */
static void name_relayed_source(char name[NAME_SIZE], const char *query, const char *sender)
{
    char whole[2 * NAME_SIZE];
    bool is_named = sender && strcmp(sender, "default") != 0;
    g_snprintf(whole, sizeof whole, "%s%s%s", query, is_named ? ":" : "", is_named ? sender : "");
    const size_t hash_size = sizeof "-0123456789abcdef";
    if (g_strlcpy(name, whole, NAME_SIZE) >= NAME_SIZE)
        g_snprintf(name + NAME_SIZE - hash_size, hash_size, "-%016" PRIx64, record_hash(bytes_of(whole)));
}

static void relay_piece(Cause *cause, bool hold)
{
    InputHead head = {.watermark = TIME_NONE, .hold = hold, .next_number = cause->piece_end, .relayed = true};
    name_relayed_source(head.source, runner_spec(cause->runner)->name, cause->input->source);
    append_to_target(cause, &head, &cause->piece);
}

/* All but the last piece of a batch hold the watermark, so that order within the batch still makes nothing late. */
static void keep_piece(void *context, Buffer *events, uint64_t next_number, [[maybe_unused]] Millis watermark)
{
    Cause *cause = context;
    if (target_has_had_it(cause))
        return;
    if (cause->piece.length)
        relay_piece(cause, true);
    buffer_append(&cause->piece, events->data, events->length);
    cause->piece_end = next_number;
}

/* A batch of which nothing is left may still begin or end a hold. */
static void relay_last_piece(Cause *cause)
{
    bool is_new = !target_has_had_it(cause) && cause->origin.cause >= cause->runner->recorded_cause;
    if (cause->piece.length || (is_new && cause->input->kind == INPUT_BATCH))
        relay_piece(cause, cause->input->hold);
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
        query_apply(runner->query, &input, output, &(Outcome){});
    }
}

/* A generation's first tick, which alone has a head, fires all that the clock brought due after the last batch. A
 * former generation that was up to date has done so by ticks of its own. */
static bool is_a_repeat(const Origin *origin, const Record *record)
{
    bool is_first_tick = record->type == RECORD_TICK && record->head.length;
    return is_first_tick ? origin->repeat_before == origin->defined_at : record->position < origin->repeat_before;
}

static void apply(Runtime *runtime, Runner *runner, const Record *record, const Input *input, Outcome *outcome)
{
    const Origin *origin = &runner->origin;
    uint64_t repeated_by = is_a_repeat(origin, record) ? origin->id : 0;
    Cause cause = {runtime, runner, input, .origin = {record->position, repeated_by, origin->fired_through}};
    bool relays = runner_spec(runner)->into && !plan_passes_watermark(runner->plan);
    QueryOutput output = {runner->recorded, record_block, relays ? keep_piece : record_into, &cause,
                          runner->state_ceiling};
    if (!runner->started)
        introduce_upstreams(runner, record->at, &output);
    runner->started = true;
    query_apply(runner->query, input, &output, outcome);
    if (relays)
        relay_last_piece(&cause);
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
        input.from_upstream = head.upstream && !head.relayed;
        input.watermark = head.watermark;
    }
    Batch *parsed_again = nullptr;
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
