/* Query definitions from JSON. */
#pragma once

#include "engine/query/plan.h"

enum {
    MAX_DEFINITION_BYTES = 256 * 1024
};

/* Reads, checks and compiles a definition. What a GET adds, such as `status`, is ignored. */
Plan *definition_compile(Bytes text, Error *error);
/* The same for one that need not give its name or stream, as with PUT, a preview or an offline run. Each default may
 * be nullptr, which makes the field required. */
Plan *definition_compile_with(Bytes text, const char *default_name, const char *default_stream, Error *error);
