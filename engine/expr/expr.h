/* SQL expressions over JSON values, compiled once and evaluated a column at a time. */
#pragma once

#include "engine/base/arena.h"
#include "engine/base/time.h"
#include "engine/base/value.h"

/* Never changed once compiled, so any thread may evaluate it. */
typedef struct Expr Expr;

/* What the names in an expression mean. */
typedef struct {
    /* The column of Rows that holds a field, given its path as written; or -1 with an error. */
    int (*find_column)(void *context, Bytes path, Error *error);
    void *context;
    bool has_event_time;
} ExprScope;

/* Values that were no number where one was needed, for a query's warnings. */
typedef struct {
    uint64_t count;
    char first[160];     /* the first of them and where it was met, as in: "n/a" in sum(price) */
    uint64_t too_costly; /* apart from those: values left null because a pattern or a text outgrew its limit */
} NotNumbers;

typedef struct {
    size_t count;
    const Value *const *columns;
    const Millis *times;     /* for event_time(), first and last */
    Arena *scratch;          /* holds whatever evaluation makes */
    NotNumbers *not_numbers; /* or nullptr */
} Rows;

/* With `name` given, a trailing "AS name" is allowed, and *name (the caller frees it) is that name or else the
 * expression's text, without the backticks if it is one quoted name. */
Expr *expr_compile(const char *text, const ExprScope *scope, char **name, Error *error);
void expr_free(Expr *expr);
bool expr_reads_column(const Expr *expr, int column);

/* One value for each row. A bare field is its column itself, not a copy. */
const Value *expr_evaluate(const Expr *expr, const Rows *rows);
