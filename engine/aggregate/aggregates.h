/* A query's outputs, such as sum(bytes) / count(*), and the state that a window keeps for them.
 *
 * A state is `aggregates_state_size` bytes, aligned to 8, that may be moved with memcpy. All zeros is an empty one.
 * Some own memory outside those bytes: each call that changes how much adjusts the caller's `*heap_bytes`. */
#pragma once

#include "engine/expr/expr.h"

/* Never changed once its query is compiled, so any thread may use it. */
typedef struct Aggregates Aggregates;
/* The arguments and filters of every aggregate, evaluated for some rows. */
typedef struct AggregateInput AggregateInput;

Aggregates *aggregates_new();
void aggregates_free(Aggregates *aggregates);
/* `events` resolves the fields in the aggregates' arguments. Outputs are numbered in the order they are added. */
bool aggregates_add_output(Aggregates *aggregates, const char *text, const ExprScope *events, Error *error);
/* Notes which outputs, all added by now, a condition reads. Its columns start with the outputs. */
void aggregates_note_condition(Aggregates *aggregates, const Expr *condition);

/* How many different calls of aggregates the outputs hold. */
size_t aggregates_count(const Aggregates *aggregates);
size_t aggregates_state_size(const Aggregates *aggregates);
/* Whether a state stays small however many events enter it, so that partial merges are worth keeping. */
bool aggregates_are_bounded(const Aggregates *aggregates);

/* Lives in the rows' scratch arena. Row i is the query's event number `first_arrival + i`, which breaks ties. */
const AggregateInput *aggregates_prepare(const Aggregates *aggregates, const Rows *rows, uint64_t first_arrival);
/* Adds row rows[i] to states[i], in order. A state may appear many times. */
void aggregates_add(const Aggregates *aggregates, const AggregateInput *input, const uint32_t *rows,
                    void *const *states, size_t count, size_t *heap_bytes);
/* `from` is unchanged. The order of merges affects nothing but the rounding of floats. */
void aggregates_merge(const Aggregates *aggregates, void *into, const void *from, size_t *heap_bytes);
/* Frees what the state owns, and leaves it empty. */
void aggregates_clear(const Aggregates *aggregates, void *state, size_t *heap_bytes);

/* One column of `count` values for each output, valid until `scratch` is reset or a state changes. Finishing a state
 * changes no later result. */
const Value *const *aggregates_finish(const Aggregates *aggregates, void *const *states, size_t count, Arena *scratch);
/* The same for one state, but with nullptr for each output that the noted condition does not read. A condition is
 * tested after each event, when finishing a collection or a sketch for nothing would cost far more than the event. */
const Value *const *aggregates_finish_for_condition(const Aggregates *aggregates, void *state, Arena *scratch);

void aggregates_save(const Aggregates *aggregates, const void *state, Buffer *out);
/* Into an empty state, which then behaves exactly as the saved one. It can be cleared even if the reader failed. */
void aggregates_load(const Aggregates *aggregates, void *state, Reader *reader, size_t *heap_bytes);
