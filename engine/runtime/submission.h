/* One record on its way: into the journal, through the queries that read it, and back to its sender as a receipt. */
#pragma once

#include "engine/runtime/records.h"

#include <stdatomic.h>

typedef struct Runner Runner;
typedef struct Submission Submission;
typedef struct Task Task;

/* One query's share of a committed input. */
struct Task {
    Submission *input;
    QueryReceipt *receipt;
    bool answered;
    uint64_t outputs_made; /* by the query once it has processed this: the receipt waits until so many are durable */
    Task *next;
};

struct Submission {
    Record record;
    Buffer head, body;
    Batch *batch;           /* the body's columns */
    char target[NAME_SIZE]; /* the stream or query that a sender named, looked up just before the commit */
    Runner *runner;         /* whose output or tick this is; holds a reference until the commit */
    Plan *plan;             /* of a definition, until the catalog takes it over */
    uint64_t weight;        /* its share of the bytes accepted and not yet processed */

    ReceiptHandler handler; /* without a `call` if nobody waits */
    bool reports_queries, replied;
    Receipt receipt;
    Error *error;
    Task *tasks;
    QueryReceipt *query_receipts;
    size_t unanswered;

    atomic_size_t references;
    Submission *next;
};

typedef struct {
    Submission *first, *last;
    size_t count;
} SubmissionQueue;

Submission *submission_new(RecordType type, Topic topic);
/* Points the record at the head and the body, which are complete, and hashes the body. */
void submission_seal(Submission *submission);
void submission_free(Submission *submission);

void queue_push(SubmissionQueue *queue, Submission *submission);
/* nullptr if it is empty. */
Submission *queue_pop(SubmissionQueue *queue);
/* Moves all of `front` to the front of `queue`. */
void queue_put_back(SubmissionQueue *queue, SubmissionQueue *front);
