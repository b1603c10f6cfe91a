/* The command line. One table in options.c feeds the parser, the environment variables and the help. */
#pragma once

#include "engine/query/spec.h"

#include <stdio.h>

/* Beside EXIT_SUCCESS and EXIT_FAILURE. */
enum {
    EXIT_USAGE = 2,
    EXIT_BAD_INPUT = 3,
    EXIT_NOT_SENT = 4
};

/* One bit for each command, so that an option can belong to several. */
typedef enum {
    COMMAND_SERVE = 1 << 0,
    COMMAND_RUN = 1 << 1,
    COMMAND_SEND = 1 << 2,
} CommandId;

/* An option that has no default and was not given is zero. */
typedef struct {
    const char *listen, *data;
    uint64_t threads;
    uint64_t max_body, max_uploads, max_pending, max_state, max_keys, max_connections;
    Millis client_timeout;
    const char *token, *ingest_token, *read_token;
    TextList cors_origins;
    const char *tls_cert, *tls_key;
    TextList webhook_allow;
    const char *webhook_ca;
    const char *cluster, *node_name, *advertise;
    uint64_t journals, replicas, max_journal;
    const char *nats_creds, *nats_ca, *nats_cert, *nats_key;

    bool ordered;
    uint64_t batch_size;
    const char *late;
    const char *url, *source, *ca;
    Millis retry_for;

    bool help;
    TextList operands;
    Arena memory;
} Options;

/* `arguments[0]` is the command's name. An argument beats the environment, which beats the default. The options must
 * be freed also after a failure. */
bool options_parse(CommandId command, int count, char **arguments, Options *options, Error *error);
void options_free(Options *options);
void options_print_help(CommandId command, FILE *out);
