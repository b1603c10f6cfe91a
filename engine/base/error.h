/* A failure, worded for the user: `detail` names the cause and the fix. */
#pragma once

#include <stddef.h>

typedef enum {
    ERROR_NONE,
    ERROR_INVALID,     /* bad input */
    ERROR_NOT_FOUND,   /* no such stream, query, webhook or snapshot */
    ERROR_CONFLICT,    /* clashes with what exists, or with a limit on how many may */
    ERROR_GONE,        /* a cursor outside the range kept */
    ERROR_TOO_LARGE,   /* past a size limit */
    ERROR_KEY_REUSED,  /* an idempotency key with another body */
    ERROR_BUSY,        /* backpressure: try again shortly */
    ERROR_UNAVAILABLE, /* shutting down, or no longer the journal's owner */
    ERROR_FULL,        /* no room on disk; nothing was stored */
    ERROR_IO,          /* the store failed or is damaged */
} ErrorKind;

typedef struct {
    ErrorKind kind;
    char detail[512];  /* always valid UTF-8 */
    char pointer[192]; /* the place in a definition as a JSON pointer, or empty */
    size_t line;       /* the line of a batch, from 1, or 0 */
    size_t accepted;   /* with ERROR_KEY_REUSED: the events of the batch that has the key */
} Error;

/* Overwrites the whole error. Like the next two it returns false, so that a caller can return it. */
[[gnu::format(printf, 3, 4)]] bool error_set(Error *error, ErrorKind kind, const char *format, ...);
/* Names the place of an error that is already set. */
[[gnu::format(printf, 2, 3)]] bool error_point_at(Error *error, const char *format, ...);
/* Puts context in front of the detail of an error that is already set. */
[[gnu::format(printf, 2, 3)]] bool error_prefix(Error *error, const char *format, ...);
