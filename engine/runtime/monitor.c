/* The runtime's lock, and what is put off until it is free. */
#include "engine/runtime/core.h"

void runtime_lock(Runtime *runtime)
{
    pthread_mutex_lock(&runtime->lock);
}

static void discard(Runtime *runtime, Submission *submission)
{
    runtime->pending_bytes -= submission->weight;
    submission_free(submission);
}

static void give_reply(Runtime *runtime, Submission *submission)
{
    submission->handler.call(submission->handler.context, submission->error ? nullptr : &submission->receipt,
                             submission->error);
    if (--submission->references == 0)
        discard(runtime, submission);
    runtime->replies_owed--;
}

void runtime_unlock(Runtime *runtime)
{
    SubmissionQueue replies = runtime->replies, spent = runtime->spent;
    runtime->replies = runtime->spent = (SubmissionQueue){};
    pthread_mutex_unlock(&runtime->lock);
    for (Submission *submission; (submission = queue_pop(&replies));)
        give_reply(runtime, submission);
    for (Submission *submission; (submission = queue_pop(&spent));)
        discard(runtime, submission);
}

void runtime_wait(Runtime *runtime, pthread_cond_t *condition, Millis patience)
{
    if (runtime->replies.count || runtime->spent.count) {
        runtime_unlock(runtime);
        runtime_lock(runtime);
    } else if (patience == TIME_NEVER) {
        pthread_cond_wait(condition, &runtime->lock);
    } else {
        struct timespec deadline = deadline_after(CLOCK_MONOTONIC, MAX(patience, 0));
        pthread_cond_timedwait(condition, &runtime->lock, &deadline);
    }
}

void runtime_await(Runtime *runtime, bool (*done)(Runtime *runtime, const void *subject), const void *subject,
                   Millis patience)
{
    int64_t started = g_get_monotonic_time();
    while (!runtime_has_failed(runtime) && !done(runtime, subject)) {
        Millis left = patience - (g_get_monotonic_time() - started) / 1000;
        if (runtime->threaded ? left <= 0 : !committer_work(runtime) && !pool_work(runtime))
            return;
        if (runtime->threaded)
            runtime_wait(runtime, &runtime->progress, left);
    }
}

bool runtime_is_writable(const Runtime *runtime, Error *error)
{
    if (runtime_has_failed(runtime)) {
        *error = runtime->failure;
        return false;
    }
    if (runtime->phase >= PHASE_DRAINING)
        return error_set(error, ERROR_UNAVAILABLE, "The server is shutting down. Try again shortly.");
    return true;
}

void runtime_fail(Runtime *runtime, const Error *error)
{
    if (runtime_has_failed(runtime))
        return;
    runtime->failure = *error;
    committer_refuse_all(runtime, error);
    tasks_answer_all(runtime, error);
    pthread_cond_broadcast(&runtime->progress);
    if (runtime->phase != PHASE_OPENING && runtime->options.failed)
        runtime->options.failed(runtime->options.context, error);
}

void submission_reply(Runtime *runtime, Submission *submission, const Error *error)
{
    if (!submission->handler.call || submission->replied)
        return;
    submission->replied = true;
    submission->error = error ? g_memdup2(error, sizeof *error) : nullptr;
    if (!submission->reports_queries)
        submission->receipt.query_count = 0;
    submission->references++;
    queue_push(&runtime->replies, submission);
}

void submission_release(Runtime *runtime, Submission *submission)
{
    if (submission->runner) {
        runner_release(runtime, submission->runner);
        submission->runner = nullptr;
    }
    if (--submission->references == 0)
        queue_push(&runtime->spent, submission);
}

void runner_release(Runtime *runtime, Runner *runner)
{
    if (--runner->references > 0)
        return;
    g_queue_push_tail(&runtime->upkeep.ended, runner);
    pthread_cond_signal(&runtime->upkeep.has_work);
}
