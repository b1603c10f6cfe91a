/* A guest is inside its host during a step and during a wait, but not between the pieces of a streamed reply, so a
 * client that has stopped reading cannot hold up a handover. To that end the guest's own steps stand in for those that
 * the handler asks for. */
#include "server/cluster/guest.h"

typedef struct {
    Host *host;
    const Service *outside; /* the service that the exchange came with */
    uint64_t tenure;
    bool inside;
    GList waiter; /* its data is the exchange while the host lists it */
    Step resume, more;
} Guest;

static void stop_waiting(Guest *guest)
{
    if (guest->waiter.data)
        host_remove_waiter(guest->host, &guest->waiter);
    guest->waiter.data = nullptr;
}

static bool step_in(Exchange *exchange)
{
    Guest *guest = exchange->escort.state;
    const Service *service = host_enter(guest->host, &guest->tenure);
    guest->inside = service != nullptr;
    if (service)
        exchange->service = service;
    return guest->inside;
}

static void step_out(Exchange *exchange)
{
    Guest *guest = exchange->escort.state;
    stop_waiting(guest);
    if (guest->inside)
        host_leave(guest->host);
    guest->inside = false;
    exchange->service = guest->outside;
}

static void resume(Exchange *exchange)
{
    Guest *guest = exchange->escort.state;
    bool was_listed = guest->waiter.data != nullptr;
    stop_waiting(guest);
    if (was_listed && !host_is_current(guest->host))
        exchange->wait_end = WAIT_ABANDONED;
    if (guest->resume)
        guest->resume(exchange);
    guest_stay(exchange);
}

static void more(Exchange *exchange)
{
    if (!step_in(exchange)) {
        reply_break_off(exchange);
        return;
    }
    ((Guest *)exchange->escort.state)->more(exchange);
    guest_stay(exchange);
}

bool guest_enter(Exchange *exchange, Host *host)
{
    Guest *guest = arena_array(&exchange->memory, Guest, 1);
    *guest = (Guest){.host = host, .outside = exchange->service};
    exchange->escort = (Escort){guest, step_out};
    return step_in(exchange);
}

/* During a wait the reply is for whoever ends it, so it is looked at only afterwards. */
void guest_stay(Exchange *exchange)
{
    Guest *guest = exchange->escort.state;
    if (exchange->waiting) {
        guest->resume = exchange->wait.resume;
        exchange->wait.resume = resume;
        if (exchange->wait.cancel) {
            guest->waiter.data = exchange;
            host_add_waiter(guest->host, &guest->waiter);
        }
        return;
    }
    if (exchange->reply.more && exchange->reply.more != more) {
        guest->more = exchange->reply.more;
        reply_stream(exchange, more);
    }
    step_out(exchange);
}

void guest_turn_back(Exchange *exchange)
{
    step_out(exchange);
    exchange->escort = (Escort){};
}
