/* libmicrohttpd's callbacks, which carry one request through its exchange. */
#pragma once

#include "server/worker.h"

/* The context is the Site. */
void call_on_connection(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_ConnectionNotificationCode event);
/* The context is the Worker. */
enum MHD_Result call_on_request(void *context, struct MHD_Connection *connection, const char *path, const char *method,
                                const char *version, const char *upload, size_t *upload_size, void **state);
void call_on_completed(void *context, struct MHD_Connection *connection, void **state,
                       enum MHD_RequestTerminationCode reason);
