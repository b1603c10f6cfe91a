/* The real runtime without threads, on a disk in memory and a clock that the test moves. */
#pragma once

#include "engine/runtime/runtime.h"
#include "tests/support/memory_disk.h"

typedef struct {
    MemoryDisk *disk;
    RuntimeOptions options;
    Runtime *runtime; /* nullptr while it is closed */
    Stamp now;
    Error error; /* of the last call that failed */
    Buffer text;
    Arena memory;
} Rig;

/* A copy of what a receipt handler was given. */
typedef struct {
    bool given;
    Error error;
    Receipt receipt;
    QueryReceipt first_query;
} Answer;

#define RIG_START ((Stamp){1767225600000, HOUR})

/* Closed. */
Rig *rig_new();
void rig_free(Rig *rig);
bool rig_open(Rig *rig);
void rig_close(Rig *rig);
/* Ends the runtime as if its process had been killed. */
void rig_kill(Rig *rig);
/* Does all pending work. */
void rig_settle(Rig *rig);
/* Moves both clocks, then settles. */
void rig_wait(Rig *rig, Millis duration);

ReceiptHandler answer_into(Answer *answer);
/* Works until the answer is given, and returns whether it is a receipt. */
bool rig_await(Rig *rig, const Answer *answer);

/* In definitions and events, ' stands for ". */
bool rig_define(Rig *rig, const char *definition, bool replace);
void rig_submit(Rig *rig, BatchOptions options, const char *events, Answer *answer);
/* From the default source, waiting for the queries. */
Answer rig_post(Rig *rig, const char *stream, const char *events);
Answer rig_signal(Rig *rig, const char *query, InputKind signal);
/* NDJSON that lasts until the next call, or nullptr with an error. */
const char *rig_feed(Rig *rig, const char *query, FeedKind feed, uint64_t after);
/* These abort if there is no such thing. */
QueryView rig_query(Rig *rig, const char *name);
StreamView rig_stream(Rig *rig, const char *name);

size_t count_lines(const char *text);
