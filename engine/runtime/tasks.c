/* Who waits for which query, and when each receipt is complete. */
#include "engine/runtime/core.h"

static bool is_signal(const Submission *input)
{
    return input->record.type == RECORD_FLUSH || input->record.type == RECORD_FIRE;
}

static void append_task(Runtime *runtime, Runner *runner, Task *task)
{
    *(runner->last_task ? &runner->last_task->next : &runner->tasks) = task;
    runner->last_task = task;
    if (!runner->unprocessed)
        runner->unprocessed = task;
    task->input->references++;
    task->input->unanswered++;
    pool_schedule(runtime, runner);
}

static bool queries_are_far_behind(const Runtime *runtime)
{
    return runtime->pending_bytes > runtime->options.max_pending / 2;
}

/* A sender that does not wait for the queries is made to once they are far behind, which slows it down. */
static bool must_wait(const Runtime *runtime, const Submission *input)
{
    return input->reports_queries || queries_are_far_behind(runtime);
}

void tasks_fall_behind(Runtime *runtime, Runner *runner)
{
    runner->state = QUERY_CATCHING_UP;
    tasks_answer_early(runtime, runner, QUERY_CATCHING_UP, nullptr);
}

/* A query that writes into a stream cannot be slowed down, so a reader that does not keep up turns to the journal. */
static void make_way_for_upstream(Runtime *runtime, Submission *input, Runner *const *readers, size_t count)
{
    for (size_t i = 0; i < count && queries_are_far_behind(runtime); i++)
        if (readers[i]->state == QUERY_RUNNING && readers[i]->unprocessed)
            tasks_fall_behind(runtime, readers[i]);
    submission_weigh(runtime, input);
}

void tasks_hand_out(Runtime *runtime, Submission *input, Runner *const *readers, size_t count)
{
    if (input->runner && input->record.type == RECORD_BATCH)
        make_way_for_upstream(runtime, input, readers, count);
    input->tasks = g_new(Task, count);
    input->receipt.queries = input->query_receipts = g_new(QueryReceipt, count);
    input->receipt.query_count = count;
    for (size_t i = 0; i < count; i++) {
        QueryReceipt *receipt = &input->query_receipts[i];
        g_strlcpy(receipt->name, runner_spec(readers[i])->name, NAME_SIZE);
        receipt->state = runtime_has_failed(runtime) ? QUERY_CATCHING_UP : readers[i]->state;
        input->tasks[i] = (Task){.input = input, .receipt = receipt};
        if (receipt->state == QUERY_RUNNING || is_signal(input))
            append_task(runtime, readers[i], &input->tasks[i]);
        /* The query may have been paused, or the server told to stop, while the signal was being written. */
        Error error;
        if (is_signal(input) && receipt->state != QUERY_RUNNING && !admit_signal(runtime, readers[i], &error))
            tasks_answer_early(runtime, readers[i], receipt->state, &error);
    }
    if (input->unanswered == 0 || !must_wait(runtime, input))
        submission_reply(runtime, input, nullptr);
}

static void answer(Runtime *runtime, Task *task, QueryState state, const Error *error)
{
    if (task->answered)
        return;
    task->answered = true;
    task->receipt->state = state;
    if (--task->input->unanswered == 0)
        submission_reply(runtime, task->input, error);
}

void tasks_settle(Runtime *runtime, Runner *runner)
{
    while (runner->tasks != runner->unprocessed &&
           (runner->retired || runner->tasks->outputs_made <= runner->outputs_durable)) {
        Task *task = runner->tasks;
        runner->tasks = task->next;
        if (!runner->tasks)
            runner->last_task = nullptr;
        runner->settled = task->input->record.position + 1;
        answer(runtime, task, QUERY_RUNNING, nullptr);
        submission_release(runtime, task->input);
    }
    if (runner->outputs_durable == runner->outputs_made)
        runner->settled = runner->next;
}

void tasks_answer_early(Runtime *runtime, Runner *runner, QueryState state, const Error *error)
{
    for (Task *task = runner->tasks; task; task = task->next) {
        if (!is_signal(task->input))
            answer(runtime, task, state, nullptr);
        else if (error)
            answer(runtime, task, state, error);
    }
}

void tasks_answer_all(Runtime *runtime, const Error *error)
{
    GHashTableIter runners;
    g_hash_table_iter_init(&runners, runtime->catalog.runners);
    for (void *runner; g_hash_table_iter_next(&runners, nullptr, &runner);)
        tasks_answer_early(runtime, runner, QUERY_CATCHING_UP, error);
}

void tasks_drop_unprocessed(Runtime *runtime, Runner *runner)
{
    Task **link = &runner->tasks;
    runner->last_task = nullptr;
    for (; *link != runner->unprocessed; link = &(*link)->next)
        runner->last_task = *link;
    Task **first_unprocessed = link;
    for (Task *task; (task = *link);) {
        if (task->answered) {
            *link = task->next;
            submission_release(runtime, task->input);
        } else {
            runner->last_task = task;
            link = &task->next;
        }
    }
    runner->unprocessed = *first_unprocessed;
}
