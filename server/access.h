/* Who may do what: tokens, the Host and Origin checks, and CORS. */
#pragma once

#include "api/routes.h"
#include "server/options.h"

/* Never changed once the server listens. */
typedef struct {
    bool needs_token;
    const char *tokens[RIGHT_NONE]; /* by the right that each gives; nullptr where there is none */
    TextList origins;               /* as browsers write them */
    Arena memory;
} Access;

/* Touches no file and no socket. The access must be freed also after a failure. */
bool access_init(Access *access, const Options *options, bool listens_on_loopback, Error *error);
/* If a token is needed and none was given that may do everything, reads it from the folder or generates it there. */
bool access_load_token(Access *access, const char *folder, Error *error);
void access_free(Access *access);

/* Its time depends on the length of what was offered, and not on how much of it is right. The token is not empty. */
bool is_token(Bytes offered, const char *token);

/* The next two return false once they have filled in the reply. */

/* Judges the site that a request is for and the one that it comes from, and answers a CORS preflight. */
bool access_check_site(const Access *access, Exchange *exchange);
bool access_check_right(const Access *access, Exchange *exchange, Right right);
/* Adds the headers that let a named site read the reply. */
void access_add_cors_headers(const Access *access, Exchange *exchange);
