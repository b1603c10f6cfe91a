/* Appends to a stream as its only owner. For one thread at a time.
 *
 * Every message names the sequence that it must follow, and an owner never offers two contents for one sequence. So
 * sending one again is harmless, and a message is confirmed only if all before it, back to the owner's claim, are the
 * owner's own.
 *
 * Several are in flight, so a deposed owner's may still land just behind a claim:
 *
 *     sequence   7    8    9        10       11
 *     stream     A    A    B claim  A stray  B claim ...    A's 9 was refused; its 10 expected only "after 9"
 *
 * Hence a message counts only if it is a claim, or directly follows one of the same owner that counts. A claim is
 * repeated more often than an owner has messages in flight, after which nothing of the former owner's fits. */
#pragma once

#include "engine/store/jetstream/stream.h"

enum {
    WRITES_IN_FLIGHT = 8
};

typedef struct {
    const char *subject;
    char *header;
    char *body;
    size_t length;
} Unconfirmed;

typedef struct {
    const Stream *stream;
    Calls calls;
    uint64_t owner;           /* drawn at random */
    uint64_t confirmed, sent; /* sequences */
    uint64_t missing;         /* confirmed messages that the leader lacked when last asked */
    int64_t missing_since;    /* on the steady clock, or 0 */
    Unconfirmed unconfirmed[WRITES_IN_FLIGHT];
    Error failure; /* once set, nothing more is sent */
} Writer;

/* Takes the stream over; `confirmed` is then the last claim. Close it either way. */
bool writer_open(Writer *writer, const Stream *stream, Error *error);
void writer_close(Writer *writer);
/* Fills in the change's owner and sequence. Waits only if too many are in flight. */
bool writer_send(Writer *writer, const char *subject, Change *change, Error *error);
/* Waits until all that was sent is with a majority of the replicas. */
bool writer_confirm(Writer *writer, Error *error);
/* Sets ERROR_UNAVAILABLE, and returns false. */
bool writer_report_deposed(const Stream *stream, Error *error);

/* Whether a change counts. `chain` is the owner of the message before if that counted, or 0, and is updated. */
bool change_counts(const Change *change, uint64_t *chain);
