/* Runs an exchange's steps on a journal that may be closed at any time, without the handlers knowing. */
#pragma once

#include "server/cluster/host.h"

/* Gives the exchange the journal's service, or returns false if the host is not serving. */
bool guest_enter(Exchange *exchange, Host *host);
/* After guest_enter, one of these two: the handler has run, or it will not. */
void guest_stay(Exchange *exchange);
void guest_turn_back(Exchange *exchange);
