/* Compiles outputs into three layers, each of which shares what is identical:
 *
 *   inputs         columns evaluated once for each row    latency, as a number
 *   accumulators   parts of a window's state              all the numbers of that input
 *   results        values finished from a part            their median; their 99th percentile
 *
 * An output is an expression over results. A stored state is its parts' stored forms in order of first use, so the
 * rules of sharing belong to the stored format. */
#include "engine/aggregate/aggregates.h"

#include "engine/aggregate/convert.h"

#include <glib.h>

enum {
    NO_INPUT = -1,
    /* States are updated this many at a time, so that they stay in the cache from one accumulator to the next. */
    ROWS_PER_PASS = 256
};

/* With `from`, that input converted; else `expr` where `filter` is true; without `expr`, whether it is. */
typedef struct {
    int from, filter;
    const Expr *expr;
    Conversion conversion;
    Bytes source;
} Input;

typedef struct {
    const AccumulatorKind *kind;
    int values, ranks; /* inputs */
    size_t limit, offset;
} Accumulator;

typedef struct {
    Finish *finish;
    size_t offset;
    double fraction;
    bool in_condition;
} Result;

/* Items of one type, and the index of each by its signature. */
typedef struct {
    GArray *items;
    GHashTable *indexes;
} Layer;

struct Aggregates {
    Layer inputs, accumulators, results;
    GPtrArray *outputs;
    bool *output_in_condition; /* or nullptr */
    size_t parts_size;
    bool is_bounded;
};

struct AggregateInput {
    const Millis *times;
    uint64_t first_arrival;
    const Value *columns[];
};

static const struct {
    const AccumulatorKind *kind;
    Finish *finish;
} RECIPES[AGGREGATE_KINDS] = {
    [AGGREGATE_COUNT] = {&COUNTER, finish_count},
    [AGGREGATE_SUM] = {&SUM, finish_sum},
    [AGGREGATE_MIN] = {&MINIMUM, finish_extreme},
    [AGGREGATE_MAX] = {&MAXIMUM, finish_extreme},
    [AGGREGATE_AVG] = {&AVERAGE, finish_avg},
    [AGGREGATE_STDDEV] = {&MOMENTS, finish_stddev},
    [AGGREGATE_VARIANCE] = {&MOMENTS, finish_variance},
    [AGGREGATE_COUNT_DISTINCT] = {&DISTINCT_VALUES, finish_count_distinct},
    [AGGREGATE_FIRST] = {&EARLIEST, finish_choice},
    [AGGREGATE_LAST] = {&LATEST, finish_choice},
    [AGGREGATE_ARG_MIN] = {&AT_MINIMUM, finish_choice},
    [AGGREGATE_ARG_MAX] = {&AT_MAXIMUM, finish_choice},
    [AGGREGATE_COLLECT] = {&COLLECTION, finish_collect},
    [AGGREGATE_MEDIAN] = {&ALL_NUMBERS, finish_percentile},
    [AGGREGATE_PERCENTILE] = {&ALL_NUMBERS, finish_percentile},
    [AGGREGATE_APPROX_COUNT_DISTINCT] = {&HYPERLOGLOG, finish_approx_count_distinct},
    [AGGREGATE_APPROX_PERCENTILE] = {&HISTOGRAM, finish_approx_percentile},
};

#define ITEM(layer, Type, index) (&g_array_index((layer).items, Type, index))

static Layer layer_new(size_t item_size)
{
    return (Layer){g_array_sized_new(false, false, (guint)item_size, 1),
                   g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free)};
}

static void layer_free(Layer *layer)
{
    g_array_unref(layer->items);
    g_hash_table_unref(layer->indexes);
}

/* The index of the item with that signature, which is `item` if there was none. Frees the signature. */
static int layer_share(Layer *layer, const void *item, Buffer *signature)
{
    g_autoptr(GBytes) key = g_bytes_new(signature->data, signature->length);
    buffer_free(signature);
    const int *known = g_hash_table_lookup(layer->indexes, key);
    if (known)
        return *known;
    int index = (int)layer->items->len;
    g_array_append_vals(layer->items, item, 1);
    g_hash_table_insert(layer->indexes, g_bytes_ref(key), g_memdup2(&index, sizeof index));
    return index;
}

Aggregates *aggregates_new()
{
    Aggregates *aggregates = g_new(Aggregates, 1);
    *aggregates = (Aggregates){.inputs = layer_new(sizeof(Input)),
                               .accumulators = layer_new(sizeof(Accumulator)),
                               .results = layer_new(sizeof(Result)),
                               .outputs = g_ptr_array_new_with_free_func((GDestroyNotify)expr_free),
                               .is_bounded = true};
    return aggregates;
}

void aggregates_free(Aggregates *aggregates)
{
    if (!aggregates)
        return;
    layer_free(&aggregates->inputs);
    layer_free(&aggregates->accumulators);
    layer_free(&aggregates->results);
    g_ptr_array_unref(aggregates->outputs);
    g_free(aggregates->output_in_condition);
    g_free(aggregates);
}

static int share_input(Aggregates *aggregates, Input input)
{
    Buffer signature = {};
    put_signed(&signature, input.from);
    put_signed(&signature, input.filter);
    put_unsigned(&signature, input.conversion);
    expr_put_signature(&signature, input.expr);
    return layer_share(&aggregates->inputs, &input, &signature);
}

static int share_argument(Aggregates *aggregates, const Expr *expr, int filter, Conversion conversion, Bytes source)
{
    if (!expr && filter == NO_INPUT)
        return NO_INPUT;
    int evaluated = share_input(aggregates, (Input){.from = NO_INPUT, .filter = filter, .expr = expr});
    if (conversion == CONVERT_NOTHING)
        return evaluated;
    return share_input(aggregates, (Input){evaluated, NO_INPUT, nullptr, conversion, source});
}

/* Returns the offset of its part. */
static size_t share_accumulator(Aggregates *aggregates, const AggregateCall *call)
{
    const AccumulatorKind *kind = RECIPES[call->kind].kind;
    int filter = share_argument(aggregates, call->filter, NO_INPUT, CONVERT_NOTHING, call->source);
    Accumulator accumulator = {kind, NO_INPUT, NO_INPUT, call->limit, aggregates->parts_size};
    accumulator.values = share_argument(aggregates, call->argument, filter, kind->conversion, call->source);
    if (call->rank)
        accumulator.ranks = share_argument(aggregates, call->rank, filter, CONVERT_TO_RANK, call->source);
    Buffer signature = {};
    put_unsigned(&signature, (uintptr_t)kind);
    put_signed(&signature, accumulator.values);
    put_signed(&signature, accumulator.ranks);
    put_unsigned(&signature, accumulator.limit);
    int index = layer_share(&aggregates->accumulators, &accumulator, &signature);
    size_t offset = ITEM(aggregates->accumulators, Accumulator, index)->offset;
    aggregates->parts_size = MAX(aggregates->parts_size, offset + kind->size);
    aggregates->is_bounded &= kind->is_bounded;
    return offset;
}

static int share_result(void *context, const AggregateCall *call)
{
    Aggregates *aggregates = context;
    Result result = {RECIPES[call->kind].finish, share_accumulator(aggregates, call), call->fraction, false};
    Buffer signature = {};
    put_unsigned(&signature, (uintptr_t)result.finish);
    put_unsigned(&signature, result.offset);
    put_double(&signature, result.fraction);
    return layer_share(&aggregates->results, &result, &signature);
}

bool aggregates_add_output(Aggregates *aggregates, const char *text, const ExprScope *events, Error *error)
{
    Expr *output = expr_compile_output(text, events, share_result, aggregates, error);
    if (output)
        g_ptr_array_add(aggregates->outputs, output);
    return output != nullptr;
}

void aggregates_note_condition(Aggregates *aggregates, const Expr *condition)
{
    aggregates->output_in_condition = g_new(bool, aggregates->outputs->len);
    for (int output = 0; output < (int)aggregates->outputs->len; output++) {
        bool is_read = aggregates->output_in_condition[output] = expr_reads_column(condition, output);
        for (int i = 0; is_read && i < (int)aggregates->results.items->len; i++)
            ITEM(aggregates->results, Result, i)->in_condition |=
                expr_reads_column(aggregates->outputs->pdata[output], i);
    }
}

size_t aggregates_count(const Aggregates *aggregates)
{
    return aggregates->results.items->len;
}

size_t aggregates_state_size(const Aggregates *aggregates)
{
    return (aggregates->parts_size + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
}

bool aggregates_are_bounded(const Aggregates *aggregates)
{
    return aggregates->is_bounded;
}

static const Value *input_column(const AggregateInput *prepared, int input)
{
    return input == NO_INPUT ? nullptr : prepared->columns[input];
}

const AggregateInput *aggregates_prepare(const Aggregates *aggregates, const Rows *rows, uint64_t first_arrival)
{
    size_t count = aggregates->inputs.items->len;
    AggregateInput *prepared = arena_alloc(rows->scratch, sizeof *prepared + count * sizeof(const Value *));
    *prepared = (AggregateInput){rows->times, first_arrival};
    for (size_t i = 0; i < count; i++) {
        const Input *input = ITEM(aggregates->inputs, Input, i);
        const Value *filter = input_column(prepared, input->filter);
        if (input->from != NO_INPUT)
            prepared->columns[i] =
                convert_column(input->conversion, prepared->columns[input->from], rows, input->source);
        else
            prepared->columns[i] =
                input->expr ? expr_evaluate_where(input->expr, rows, filter) : column_of_passing(filter, rows);
    }
    return prepared;
}

void aggregates_add(const Aggregates *aggregates, const AggregateInput *input, const uint32_t *rows,
                    void *const *states, size_t count, size_t *heap_bytes)
{
    Addition addition = {.times = input->times, .first_arrival = input->first_arrival};
    addition.heap_bytes = heap_bytes;
    for (size_t done = 0; done < count; done += ROWS_PER_PASS) {
        addition.rows = rows + done;
        addition.states = states + done;
        addition.count = MIN(count - done, ROWS_PER_PASS);
        for (size_t i = 0; i < aggregates->accumulators.items->len; i++) {
            const Accumulator *accumulator = ITEM(aggregates->accumulators, Accumulator, i);
            addition.offset = accumulator->offset;
            addition.values = input_column(input, accumulator->values);
            addition.ranks = input_column(input, accumulator->ranks);
            addition.limit = accumulator->limit;
            accumulator->kind->add(&addition);
        }
    }
}

void aggregates_merge(const Aggregates *aggregates, void *into, const void *from, size_t *heap_bytes)
{
    for (size_t i = 0; i < aggregates->accumulators.items->len; i++) {
        const Accumulator *accumulator = ITEM(aggregates->accumulators, Accumulator, i);
        accumulator->kind->merge((char *)into + accumulator->offset, (const char *)from + accumulator->offset,
                                 heap_bytes);
    }
}

void aggregates_clear(const Aggregates *aggregates, void *state, size_t *heap_bytes)
{
    for (size_t i = 0; i < aggregates->accumulators.items->len; i++) {
        const Accumulator *accumulator = ITEM(aggregates->accumulators, Accumulator, i);
        if (accumulator->kind->release)
            accumulator->kind->release((char *)state + accumulator->offset, heap_bytes);
    }
    if (aggregates->parts_size)
        memset(state, 0, aggregates->parts_size);
}

static const Value *const *finish(const Aggregates *aggregates, void *const *states, size_t count, bool everything,
                                  Arena *scratch)
{
    size_t result_count = aggregates->results.items->len, output_count = aggregates->outputs->len;
    const Value **results = arena_array(scratch, const Value *, result_count + output_count);
    Value *values = arena_array(scratch, Value, result_count * count);
    for (size_t i = 0; i < result_count; i++) {
        const Result result = *ITEM(aggregates->results, Result, i);
        results[i] = values;
        for (size_t row = 0; row < count && (everything || result.in_condition); row++)
            *values++ = result.finish((char *)states[row] + result.offset, result.fraction, scratch);
    }
    const Value **outputs = results + result_count;
    Rows rows = {.count = count, .columns = results, .scratch = scratch};
    for (size_t i = 0; i < output_count; i++)
        outputs[i] = everything || aggregates->output_in_condition[i]
                         ? expr_evaluate(aggregates->outputs->pdata[i], &rows)
                         : nullptr;
    return outputs;
}

const Value *const *aggregates_finish(const Aggregates *aggregates, void *const *states, size_t count, Arena *scratch)
{
    return finish(aggregates, states, count, true, scratch);
}

const Value *const *aggregates_finish_for_condition(const Aggregates *aggregates, void *state, Arena *scratch)
{
    return finish(aggregates, &state, 1, false, scratch);
}

void aggregates_save(const Aggregates *aggregates, const void *state, Buffer *out)
{
    for (size_t i = 0; i < aggregates->accumulators.items->len; i++) {
        const Accumulator *accumulator = ITEM(aggregates->accumulators, Accumulator, i);
        accumulator->kind->save((const char *)state + accumulator->offset, out);
    }
}

void aggregates_load(const Aggregates *aggregates, void *state, Reader *reader, size_t *heap_bytes)
{
    for (size_t i = 0; i < aggregates->accumulators.items->len; i++) {
        const Accumulator *accumulator = ITEM(aggregates->accumulators, Accumulator, i);
        accumulator->kind->load((char *)state + accumulator->offset, reader, heap_bytes);
    }
}
