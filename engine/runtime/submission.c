#include "engine/runtime/submission.h"

#include <glib.h>

Submission *submission_new(RecordType type, Topic topic)
{
    Submission *submission = g_new(Submission, 1);
    *submission = (Submission){.record = {.type = (uint8_t)type, .topic = topic}, .references = 1};
    return submission;
}

void submission_seal(Submission *submission)
{
    submission->record.head = buffer_bytes(&submission->head);
    submission->record.body = buffer_bytes(&submission->body);
    submission->record.body_hash = record_hash(submission->record.body);
}

void submission_free(Submission *submission)
{
    g_clear_pointer(&submission->batch, batch_free);
    g_clear_pointer(&submission->plan, plan_free);
    buffer_free(&submission->head);
    buffer_free(&submission->body);
    g_free(submission->error);
    g_free(submission->tasks);
    g_free(submission->query_receipts);
    g_free(submission);
}

void queue_push(SubmissionQueue *queue, Submission *submission)
{
    submission->next = nullptr;
    *(queue->last ? &queue->last->next : &queue->first) = submission;
    queue->last = submission;
    queue->count++;
}

Submission *queue_pop(SubmissionQueue *queue)
{
    Submission *submission = queue->first;
    if (!submission)
        return nullptr;
    queue->first = submission->next;
    if (--queue->count == 0)
        queue->last = nullptr;
    return submission;
}

void queue_put_back(SubmissionQueue *queue, SubmissionQueue *front)
{
    if (!front->first)
        return;
    front->last->next = queue->first;
    *queue = (SubmissionQueue){front->first, queue->last ? queue->last : front->last, queue->count + front->count};
    *front = (SubmissionQueue){};
}
