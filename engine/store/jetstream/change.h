/* What one message of a journal's stream does to the files kept in it. It travels as the header
 *
 *   Tidemark: OWNER SEQUENCE KIND NUMBER NAME TARGET
 *
 * with "-" for a name that is not used. */
#pragma once

#include "engine/store/jetstream/calls.h"

#define CHANGE_HEADER "Tidemark"

typedef enum {
    CHANGE_VOID = 0,     /* not sent: a message that does not count */
    CHANGE_CLAIM = 'c',  /* the owner takes over */
    CHANGE_PROBE = 'p',  /* does nothing, but lands only for the owner */
    CHANGE_WRITE = 'w',  /* the body goes at offset `number`, the end of the file */
    CHANGE_CUT = 't',    /* the file, created if need be, is `number` bytes long */
    CHANGE_RENAME = 'n', /* the file, whose first message is `number`, replaces `target` */
    CHANGE_REMOVE = 'r'
} ChangeKind;

typedef struct {
    uint64_t owner, sequence;
    ChangeKind kind;
    uint64_t number;
    const char *name, *target;
    Bytes body;
} Change;

/* For g_free. */
char *change_header(const Change *change);

/* A change that was read, with the memory it points into. */
typedef struct {
    Change change;
    natsMsg *message;
    char **fields;
} StoredChange;

/* Takes over the message. One that is not Tidemark's is void, with no owner and sequence 0. */
StoredChange stored_change_of(natsMsg *message);
void stored_change_free(StoredChange *stored);
