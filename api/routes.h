/* The table of endpoints, and the way from a request to its handler.
 *
 * A transport calls route_find, judges the route's `right`, passes each URL parameter to route_take_parameter, calls
 * route_check_encoding, reads a body of up to route_body_limit bytes, and calls the service's `dispatch`. Those that
 * return false have filled in the reply. */
#pragma once

#include "api/exchange.h"

typedef enum {
    RIGHT_MANAGE, /* first, so that a route that names no right is closed */
    RIGHT_INGEST,
    RIGHT_READ,
    RIGHT_NONE
} Right;

typedef enum {
    BODY_DOCUMENT, /* up to MAX_DEFINITION_BYTES */
    BODY_EVENTS    /* up to the service's max_body */
} BodyKind;

struct Route {
    const char *method;  /* a GET also answers HEAD */
    const char *pattern; /* each {part} is one segment; a {query} or a {stream} must be a valid name */
    Step handler;
    Right right;
    BodyKind body;
    const char *parameters[MAX_PARAMETERS];
    /* Told of a request that route_refuse turned away; may be nullptr. */
    void (*refused)(Exchange *exchange, const Error *cause);
};

const Route *route_table(size_t *count);

/* Sets the exchange's route and captures from its method and path. */
bool route_find(Exchange *exchange);
/* Both texts are still percent-encoded; `value` is nullptr for a bare name. */
bool route_take_parameter(Exchange *exchange, const char *name, const char *value);
bool route_check_encoding(Exchange *exchange);
uint64_t route_body_limit(const Exchange *exchange);
/* Replies with the error, and returns false. */
bool route_refuse(Exchange *exchange, const Error *cause);
bool route_refuse_as_too_large(Exchange *exchange);
/* Decompresses the body, once. */
bool route_inflate(Exchange *exchange);
/* Decompresses the body and runs the handler. */
void route_dispatch(Exchange *exchange);
