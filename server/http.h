/* The HTTP server: a listening socket on the main loop, and a pool of workers that serve its connections.
 * All of these are for the main thread. */
#pragma once

#include "server/access.h"
#include "server/address.h"

typedef struct HttpServer HttpServer;

bool http_check_options(const Options *options, Error *error);
/* The access and the service outlive the server. */
HttpServer *http_start(const Options *options, size_t threads, const Address *address, const Access *access,
                       const Service *service, Error *error);
const char *http_url(const HttpServer *server);
void http_release_memory(HttpServer *server);

/* Takes no more connections or requests, and ends every wait that can be called off. */
void http_quiesce(HttpServer *server);
/* Returns once every other wait is over and the replies are sent, or their clients have had their chance. */
void http_stop(HttpServer *server);
/* Only when no thread can still be inside exchange_wake. */
void http_free(HttpServer *server);
