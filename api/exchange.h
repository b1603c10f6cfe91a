/* One request and its reply, without the transport.
 *
 * An exchange belongs to one thread, which runs its steps: first the route's handler, then whatever the step before
 * asked for. A step ends in one of three ways:
 *
 *   it fills in the reply            which is sent
 *   it calls exchange_wait           and the reply is held back until the wait is over and its `resume` has run
 *   it calls reply_stream            and `more` runs each time that the body so far has been sent
 *
 * The transport keeps an exchange alive until its wait is over, even if the client has left. */
#pragma once

#include "api/clock.h"
#include "engine/runtime/runtime.h"

typedef struct Cluster Cluster;
typedef struct Exchange Exchange;
typedef struct Route Route;
typedef struct WebhookSender WebhookSender;

/* All that a handler may use. */
typedef struct {
    Runtime *runtime;
    WebhookSender *webhooks;
    uint64_t max_body;
    [[gnu::format(printf, 1, 2)]] void (*log)(const char *format, ...); /* one line for the operator */

    /* In a cluster, a request starts with a service that has no runtime, whose `dispatch` finds it its journal's. */
    void (*dispatch)(Exchange *exchange);
    Cluster *cluster;
    const char *owner; /* the node that runs the journal; nullptr outside a cluster */
    int journal;
} Service;

enum {
    MAX_CAPTURES = 2,
    MAX_PARAMETERS = 8,
    MAX_REPLY_HEADERS = 12,
    REPLY_PIECE_BYTES = 256 << 10 /* about how much of a streamed reply to write in one step */
};

typedef struct {
    const char *name, *value;
} Field;

typedef struct {
    const char *method;
    const char *path;                       /* as it was sent, escapes and all */
    const char *captures[MAX_CAPTURES];     /* the pattern's {parts} in order, decoded */
    const char *parameters[MAX_PARAMETERS]; /* decoded, in the order of the route's list */
    Buffer body;                            /* decompressed by the time that a handler sees it */
    bool inflated;                          /* the body no longer has its Content-Encoding */
} Request;

typedef void (*Step)(Exchange *exchange);

typedef struct {
    unsigned status;
    Field headers[MAX_REPLY_HEADERS];
    size_t header_count;
    Buffer body;
    Step more;   /* while streaming */
    bool broken; /* the stream could not be finished */
} Reply;

typedef enum {
    WAIT_WOKEN,
    WAIT_TIMED_OUT,
    WAIT_ABANDONED /* the client left or the server is stopping: do not wait again */
} WaitEnd;

typedef struct {
    Step resume; /* nullptr if whoever wakes the exchange has filled in the reply */
    /* Calls the wake-up off, and returns false if it is too late. Without it, only a wake-up ends the wait. */
    bool (*cancel)(Exchange *exchange);
    Millis timeout; /* with `cancel` */
} Wait;

typedef struct {
    const char *(*header)(const Exchange *exchange, const char *name);
    void (*wake)(Exchange *exchange);
} Transport;

/* Whoever stands between the transport and the handler, as a cluster does. */
typedef struct {
    void *state;
    Step end; /* runs when the exchange is freed; may be nullptr */
} Escort;

struct Exchange {
    const Transport *transport;
    const Service *service;
    const Route *route;
    Request request;
    Reply reply;
    bool waiting;
    Wait wait;
    WaitEnd wait_end; /* of the last wait */
    Escort escort;
    void *state;  /* the handler's own, in `memory` */
    Arena memory; /* lasts until the reply has been sent */
};

void exchange_free(Exchange *exchange);

/* May come before or after the wake-up is arranged, within the same step. */
void exchange_wait(Exchange *exchange, Wait wait);
/* Ends the wait. Any thread, under any lock, once for each wait. The exchange may be gone on return. */
void exchange_wake(Exchange *exchange);

/* nullptr if absent. Header names ignore case; a parameter must be in the route's list. */
const char *request_header(const Exchange *exchange, const char *name);
const char *request_parameter(const Exchange *exchange, const char *name);
/* These leave their output alone when the parameter is absent. */
bool request_read_bool(const Exchange *exchange, const char *name, bool *truth, Error *error);
bool request_read_count(const Exchange *exchange, const char *name, uint64_t most, uint64_t *count, Error *error);

/* Sets the status and the type, which is nullptr for no content, and returns the body to append to. */
Buffer *reply_begin(Exchange *exchange, unsigned status, const char *content_type);
Buffer *reply_json(Exchange *exchange, unsigned status);
/* The texts must last as long as the exchange, as those from exchange_printf do, and hold no line break. */
void reply_header(Exchange *exchange, const char *name, const char *value);
/* `more` appends to the emptied body or waits. It ends the reply with reply_stream(exchange, nullptr). */
void reply_stream(Exchange *exchange, Step more);
/* Ends a streamed reply in such a way that the client can tell that it is incomplete. */
void reply_break_off(Exchange *exchange);
/* These two replace the reply so far with an RFC 9457 problem. */
void reply_error(Exchange *exchange, const Error *error);
[[gnu::format(printf, 3, 4)]] void reply_problem(Exchange *exchange, unsigned status, const char *format, ...);

[[gnu::format(printf, 2, 3)]] const char *exchange_printf(Exchange *exchange, const char *format, ...);
