/* Answers a request for a list with the lists of all journals. */
#pragma once

#include "server/cluster/forward.h"

/* Merges them by name, and cuts at the request's `limit`. A list is whole or it is an error, so it takes every journal.
 * The destinations last as long as the exchange. */
void gather(Exchange *exchange, Relay *relay, const Destination *destinations, size_t count, Setback setback);
