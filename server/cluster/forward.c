#include "server/cluster/forward.h"

#include "server/cluster/relay_request.h"

typedef struct {
    Transfer *transfer;
    Destination destination;
    Setback setback;
} Forwarding;

void reply_stopping(Exchange *exchange)
{
    reply_problem(exchange, 503, "This node is stopping. Try another.");
}

const char *forward_failure(Exchange *exchange, const Destination *destination, TransferState state)
{
    if (state.failure)
        return exchange_printf(exchange, "The node %s, which owns journal %d, did not answer: %s.",
                               destination->node.name, destination->journal, state.failure);
    if (state.status == STATUS_MISDIRECTED)
        return exchange_printf(exchange, "The node %s is not ready to serve journal %d.", destination->node.name,
                               destination->journal);
    return nullptr;
}

static void end(Exchange *exchange)
{
    transfer_end(((Forwarding *)exchange->escort.state)->transfer, &exchange->request.body);
    exchange->escort = (Escort){};
}

static bool cancel(Exchange *exchange)
{
    return transfer_unwatch(((Forwarding *)exchange->escort.state)->transfer);
}

/* A write is seen through, as it would be on its owner, even if its client leaves or this node is stopping. */
static void await_news(Exchange *exchange, Step resume)
{
    exchange_wait(exchange, (Wait){resume, request_only_reads(exchange) ? cancel : nullptr, TIME_NEVER});
    transfer_watch(((Forwarding *)exchange->escort.state)->transfer, exchange);
}

static void pass_on_piece(Exchange *exchange)
{
    TransferState state = transfer_take(((Forwarding *)exchange->escort.state)->transfer, &exchange->reply.body);
    if (state.failure || (!state.ended && exchange->wait_end == WAIT_ABANDONED))
        reply_break_off(exchange);
    else if (state.ended)
        reply_stream(exchange, nullptr);
}

static void await_piece(Exchange *exchange)
{
    buffer_free(&exchange->reply.body);
    await_news(exchange, pass_on_piece);
}

static void begin_reply(Exchange *exchange)
{
    const Forwarding *forwarding = exchange->escort.state;
    if (exchange->wait_end == WAIT_ABANDONED) {
        reply_stopping(exchange);
        return;
    }
    exchange->reply.body.length = 0;
    TransferState state = transfer_take(forwarding->transfer, &exchange->reply.body);
    const char *failure = state.ended ? forward_failure(exchange, &forwarding->destination, state) : nullptr;
    if (!failure) {
        transfer_copy_head(forwarding->transfer, exchange);
        reply_stream(exchange, state.ended ? nullptr : await_piece);
    } else if (state.failure && state.sent && !request_only_reads(exchange)) {
        reply_problem(exchange, 503,
                      "%s The request may have taken effect. Send it again; an Idempotency-Key makes that safe for a "
                      "batch.",
                      failure);
    } else {
        end(exchange);
        forwarding->setback(exchange, failure);
    }
}

void forward(Exchange *exchange, Relay *relay, const Destination *destination, Setback setback)
{
    Forwarding *forwarding = arena_array(&exchange->memory, Forwarding, 1);
    *forwarding = (Forwarding){relay_send(relay, exchange, destination), *destination, setback};
    exchange->escort = (Escort){forwarding, end};
    await_news(exchange, begin_reply);
}
