/* A query's status as JSON. */
#pragma once

#include "engine/runtime/runtime.h"

const char *query_state_name(QueryState state);
/* Appends the member "status", as json_out.h does. */
void json_put_status(Buffer *out, const QueryView *view);
