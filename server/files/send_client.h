/* Posts batches to one stream over one connection, and tries again where that can help. */
#pragma once

#include "server/options.h"

#include <cJSON.h>

typedef struct SendClient SendClient;

/* The options outlive the client. nullptr if they are wrong. */
SendClient *send_client_new(const Options *options, const char *stream, Error *error);
void send_client_free(SendClient *client);

/* The receipt, for cJSON_Delete, or nullptr. ERROR_INVALID and ERROR_TOO_LARGE blame the batch. `key` is optional. */
cJSON *send_client_post(SendClient *client, Bytes batch, const char *key, bool hold, Error *error);
