/* A reply that lists things by name, a piece at a time, so that 10,000 large ones need little memory. */
#pragma once

#include "api/exchange.h"

/* Appends one JSON value, or nothing if it returns false. */
typedef bool (*ItemWriter)(const Service *service, const char *name, Buffer *out, Error *error);

/* {"member": [...]}, without those that have gone in the meantime. The names are in order and last as long as
 * the exchange. The route's parameters `search`, `after` and `limit` choose among them. */
void reply_listing(Exchange *exchange, const char *member, TextList names, ItemWriter write);
/* One of them by itself. Returns false if the reply is an error. */
bool reply_item(Exchange *exchange, unsigned status, const char *name, ItemWriter write);
/* In a cluster, an item's `owner` and `journal`. */
void json_put_placement(Buffer *out, const Service *service);
