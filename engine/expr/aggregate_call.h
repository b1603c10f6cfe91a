/* What engine/aggregate needs of expressions: their calls of aggregates, and the evaluation of those calls' inputs. */
#pragma once

#include "engine/expr/expr.h"

typedef enum {
    AGGREGATE_COUNT,
    AGGREGATE_SUM,
    AGGREGATE_MIN,
    AGGREGATE_MAX,
    AGGREGATE_AVG,
    AGGREGATE_STDDEV,
    AGGREGATE_VARIANCE,
    AGGREGATE_COUNT_DISTINCT,
    AGGREGATE_FIRST,
    AGGREGATE_LAST,
    AGGREGATE_ARG_MIN,
    AGGREGATE_ARG_MAX,
    AGGREGATE_COLLECT,
    AGGREGATE_MEDIAN,
    AGGREGATE_PERCENTILE,
    AGGREGATE_APPROX_COUNT_DISTINCT,
    AGGREGATE_APPROX_PERCENTILE,
    AGGREGATE_KINDS
} AggregateKind;

typedef struct {
    AggregateKind kind;
    const Expr *argument; /* nullptr in count(*) */
    const Expr *rank;     /* the second argument of arg_min and arg_max */
    const Expr *filter;   /* or nullptr */
    double fraction;      /* of the percentiles and the median */
    size_t limit;         /* of collect */
    Bytes source;
} AggregateCall;

/* Returns the column in which the call's value will be. What the call points to lives as long as the output. */
typedef int (*AggregateSink)(void *context, const AggregateCall *call);

/* An expression over aggregates, whose arguments are over `events`. The sink hears nothing unless it compiles. */
Expr *expr_compile_output(const char *text, const ExprScope *events, AggregateSink sink, void *context, Error *error);

/* Appends bytes that are equal for expressions that differ only in spelling. `expr` may be nullptr. */
void expr_put_signature(Buffer *out, const Expr *expr);

/* As expr_evaluate, but null without evaluation in each row where `filter`, unless it is nullptr, is not true. */
const Value *expr_evaluate_where(const Expr *expr, const Rows *rows, const Value *filter);

/* Counts `value`, met in the expression written as `source`, among the rows' values that were no number. */
void rows_note_not_number(const Rows *rows, Value value, Bytes source);
