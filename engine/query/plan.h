/* A definition, checked and compiled. Never changed afterwards, so any thread may use it. */
#pragma once

#include "engine/event/field.h"
#include "engine/query/spec.h"

enum {
    MAX_SOURCES_PER_STREAM = 10000
};

typedef struct Plan Plan;

/* Takes over `spec->memory`, also when it fails. Checks what the spec means: expressions, names, and combinations of
 * operators. The error points into the definition. */
Plan *plan_compile(QuerySpec *spec, Error *error);
void plan_free(Plan *plan);

const QuerySpec *plan_spec(const Plan *plan);
bool plan_has_time_window(const Plan *plan);
/* Whether it writes `into` a stream and knows the times of what it writes. On the server's clock and without a window
 * it does not, as events keep timestamps that it has not read: it then relays batches as their sources sent them. */
bool plan_passes_watermark(const Plan *plan);
/* The distinct streams that the query reads, a join's included. An input's `stream` indexes this. */
TextList plan_streams(const Plan *plan);
/* The fields that a batch from that stream must have columns for. */
FieldSet *plan_fields(const Plan *plan, size_t stream);
