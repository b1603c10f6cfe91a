/* Gathers queued records into groups, and commits each with one sync.
 *
 * Outputs go before inputs, since receipts wait for them, and are never dropped for want of room: while the disk is
 * full they stay queued, inputs are refused, and service time stands still. */
#include "engine/runtime/core.h"

constexpr uint64_t GROUP_MAX_BYTES = 16 * MIB;
constexpr uint64_t QUEUED_OUTPUT_MAX_BYTES = 16 * MIB;
constexpr Millis FULL_DISK_RETRY = 250;

void committer_take_turn(Runtime *runtime)
{
    uint64_t mine = runtime->committer.turns_taken++;
    while (runtime->committer.turn != mine)
        runtime_wait(runtime, &runtime->progress, TIME_NEVER);
}

void committer_end_turn(Runtime *runtime)
{
    runtime->committer.turn++;
    pthread_cond_broadcast(&runtime->progress);
}

Stamp committer_stamp(Runtime *runtime)
{
    const Submission *waiting = runtime->committer.inputs.first;
    return waiting ? waiting->record.at : clock_now(&runtime->clock);
}

static void enqueue(Runtime *runtime, SubmissionQueue *queue, Submission *submission)
{
    queue_push(queue, submission);
    pthread_cond_signal(&runtime->committer.has_work);
}

void committer_submit_input(Runtime *runtime, Submission *input)
{
    input->record.at = clock_now(&runtime->clock);
    enqueue(runtime, &runtime->committer.inputs, input);
}

static bool output_has_room(const Runtime *runtime, const Runner *runner)
{
    return runtime->committer.output_bytes < QUEUED_OUTPUT_MAX_BYTES || runner->retired || runner->outputs_lost ||
           runtime_has_failed(runtime);
}

static void wait_for_output_room(Runtime *runtime, Runner *runner)
{
    while (!output_has_room(runtime, runner)) {
        if (runtime->committer.disk_full && runtime->phase == PHASE_CLOSING)
            runner->outputs_lost = true;
        else if (runtime->threaded)
            runtime_wait(runtime, &runtime->progress, TIME_NEVER);
        else if (!committer_work(runtime))
            return;
    }
}

void committer_submit_output(Runtime *runtime, Submission *output)
{
    Runner *runner = output->runner;
    runner->references++;
    wait_for_output_room(runtime, runner);
    runner->outputs_made++;
    if (runner->retired || runner->outputs_lost || runtime_has_failed(runtime)) {
        submission_release(runtime, output);
        return;
    }
    runtime->committer.output_bytes += record_bytes(&output->record);
    enqueue(runtime, &runtime->committer.outputs, output);
}

static void refuse_each(Runtime *runtime, SubmissionQueue *queue, const Error *error)
{
    for (Submission *submission; (submission = queue_pop(queue));) {
        admission_refuse(runtime, submission, error);
        submission_release(runtime, submission);
    }
}

void committer_refuse_all(Runtime *runtime, const Error *error)
{
    refuse_each(runtime, &runtime->committer.inputs, error);
    refuse_each(runtime, &runtime->committer.outputs, error);
}

static void note_disk_full(Runtime *runtime, Error *error)
{
    error_prefix(error, "The disk is full, so nothing was stored. Free space, lower a retention or delete a stream, "
                        "and writes resume by themselves. The cause: ");
    clock_stand_still(&runtime->clock, TIME_NEVER);
    runtime->committer.disk_full = true;
    runtime->committer.retry_at = runtime->clock.steady + FULL_DISK_RETRY;
    runtime->upkeep.space_wanted = true;
    retention_run_soon(runtime);
    pthread_cond_signal(&runtime->committer.has_work);
}

static bool write_group(Runtime *runtime, const SubmissionQueue *group, ReserveUse reserve, Error *error)
{
    Record **records = g_new(Record *, group->count);
    size_t count = 0;
    for (Submission *submission = group->first; submission; submission = submission->next) {
        Record *record = records[count++] = &submission->record;
        runtime->committer.last_stamp = record->at = stamp_later(record->at, runtime->committer.last_stamp);
    }
    runtime_unlock(runtime);
    bool written = journal_commit(runtime->journal, records, count, reserve, error);
    g_free(records);
    runtime_lock(runtime);
    return written;
}

static void conclude(Runtime *runtime, Submission *submission)
{
    Error error;
    runtime->committer.committed_bytes += record_bytes(&submission->record);
    if (!catalog_apply(runtime, &submission->record, submission, &error)) {
        runtime_fail(runtime, &error);
        submission_reply(runtime, submission, &error);
    } else if (submission->unanswered == 0) {
        submission_reply(runtime, submission, nullptr);
    }
    if (submission->runner && submission->record.type != RECORD_TICK) {
        submission->runner->outputs_durable++;
        tasks_settle(runtime, submission->runner);
        if (submission->runner->state == QUERY_PAUSED)
            budget_resume_what_fits(runtime);
    }
    submission_release(runtime, submission);
}

bool committer_commit(Runtime *runtime, SubmissionQueue *group, ReserveUse reserve, Error *error)
{
    if (!write_group(runtime, group, reserve, error)) {
        if (error->kind == ERROR_FULL)
            note_disk_full(runtime, error);
        else
            runtime_fail(runtime, error);
        return false;
    }
    if (runtime->committer.disk_full && reserve == RESERVE_NONE) {
        runtime->committer.disk_full = false;
        clock_stand_still(&runtime->clock, 0);
    }
    runtime->committer.commits++;
    for (Submission *submission; (submission = queue_pop(group));)
        conclude(runtime, submission);
    runtime->catalog.applied_end = journal_end(runtime->journal);
    upkeep_note_commit(runtime);
    return true;
}

typedef struct {
    SubmissionQueue records; /* the outputs, then the inputs */
    size_t output_count;
    uint64_t bytes, output_bytes;
} Group;

static void gather_outputs(Runtime *runtime, Group *group)
{
    Committer *committer = &runtime->committer;
    while (committer->outputs.count && group->bytes < GROUP_MAX_BYTES) {
        Submission *output = queue_pop(&committer->outputs);
        if (output->runner->retired) {
            committer->output_bytes -= record_bytes(&output->record);
            submission_release(runtime, output);
            continue;
        }
        if (output->record.type == RECORD_BATCH)
            output->record.topic = input_topic(catalog_stream(&runtime->catalog, output->target, nullptr)->id);
        output->record.at = committer_stamp(runtime);
        group->bytes += record_bytes(&output->record);
        queue_push(&group->records, output);
    }
    group->output_count = group->records.count;
    group->output_bytes = group->bytes;
}

static void gather_inputs(Runtime *runtime, Group *group)
{
    Committer *committer = &runtime->committer;
    KeyTable keys;
    key_table_init(&keys, 0);
    while (committer->inputs.count && !committer->inputs_held && group->bytes < GROUP_MAX_BYTES) {
        Submission *input = queue_pop(&committer->inputs);
        Admission admission = admit_input(runtime, input, &keys);
        if (admission == ADMISSION_ANSWERED) {
            submission_release(runtime, input);
        } else if (admission == ADMISSION_DEFERRED) {
            queue_put_back(&committer->inputs, &(SubmissionQueue){input, input, 1});
            break;
        } else {
            group->bytes += record_bytes(&input->record);
            queue_push(&group->records, input);
        }
    }
    key_table_free(&keys);
}

/* Any query may now be stuck, behind its own outputs or for a thread that is. The batches that they have yet to
 * answer for are durable, so the senders need not wait for room. */
static void keep_outputs_for_later(Runtime *runtime, Group *group, const Error *error)
{
    SubmissionQueue outputs = {};
    while (outputs.count < group->output_count)
        queue_push(&outputs, queue_pop(&group->records));
    if (outputs.count)
        tasks_answer_all(runtime, error);
    queue_put_back(&runtime->committer.outputs, &outputs);
}

static void commit_next_group(Runtime *runtime)
{
    Group group = {};
    gather_outputs(runtime, &group);
    /* Retention frees a full disk only behind a snapshot, and a snapshot follows its query's outputs. */
    if (runtime->committer.disk_full && group.output_count && upkeep_waits_for_outputs(runtime) &&
        committer_commit(runtime, &group.records, RESERVE_HALF, &(Error){})) {
        runtime->committer.output_bytes -= group.output_bytes;
        return;
    }
    gather_inputs(runtime, &group);
    if (group.records.count == 0 && runtime->committer.disk_full && !runtime_has_failed(runtime)) {
        queue_push(&group.records, submission_new(RECORD_PROBE, CATALOG_TOPIC));
        submission_seal(group.records.first);
    }
    Error error;
    if (runtime_has_failed(runtime)) {
        refuse_each(runtime, &group.records, &runtime->failure);
    } else if (group.records.count == 0 || committer_commit(runtime, &group.records, RESERVE_NONE, &error)) {
        runtime->committer.output_bytes -= group.output_bytes;
    } else {
        if (!runtime_has_failed(runtime))
            keep_outputs_for_later(runtime, &group, &error);
        refuse_each(runtime, &group.records, &error);
    }
}

static bool has_work(Runtime *runtime)
{
    const Committer *committer = &runtime->committer;
    if (committer->inputs.count && !committer->inputs_held)
        return true;
    if (!committer->disk_full)
        return committer->outputs.count > 0;
    clock_now(&runtime->clock);
    return runtime->clock.steady >= committer->retry_at && runtime->phase != PHASE_CLOSING;
}

bool committer_work(Runtime *runtime)
{
    if (runtime_has_failed(runtime))
        return false;
    timers_run(runtime);
    if (!has_work(runtime))
        return false;
    committer_take_turn(runtime);
    commit_next_group(runtime);
    committer_end_turn(runtime);
    return true;
}

Millis committer_patience(Runtime *runtime)
{
    if (runtime_has_failed(runtime))
        return TIME_NEVER;
    return runtime->committer.disk_full ? FULL_DISK_RETRY : timers_patience(runtime);
}
