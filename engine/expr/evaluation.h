/* What the parts of the evaluator share.
 *
 * A node is evaluated for a selection of rows, and its values are defined in those rows only. AND, OR, CASE and
 * coalesce narrow the selection as they go, so a row that they have settled costs nothing more and warns of nothing.
 * Working columns are borrowed and returned, so memory follows a tree's depth and not its size. */
#pragma once

#include "engine/base/simdjson_bridge.h"
#include "engine/expr/tree.h"

typedef struct {
    const uint32_t *rows; /* or nullptr for the first `count` */
    size_t count;
} Selection;

typedef struct {
    const Value *values;
    size_t row_mask; /* all ones, or 0 where one value serves every row */
} Column;

/* Where new text goes, and how much each row holds. Either array is nullptr until there is something to count. */
typedef struct {
    Arena *arena;
    size_t *held;
    const size_t *held_outside; /* when this space was entered */
} TextSpace;

typedef struct {
    const Expr *expr;
    const Rows *rows;
    void *spare; /* returned working columns, each starting with a pointer to the next */
    TextSpace text;
} Evaluation;

/* Where a value is being computed. */
typedef struct {
    Evaluation *evaluation;
    const Node *node;
    size_t row;
} Site;

typedef struct {
    char text[FLOAT_TEXT_MAX];
} NumberText;

static inline size_t selected_row(Selection selection, size_t index)
{
    return selection.rows ? selection.rows[index] : index;
}

static inline Value column_at(Column column, size_t row)
{
    return column.values[row & column.row_mask];
}

/* evaluate.c */
/* The result is `out`, filled in, unless the values exist already. */
Column evaluate(Evaluation *evaluation, const Node *node, Selection selection, Value *out);
/* Room for a Value, or anything smaller, in each row. */
void *borrow_column(Evaluation *evaluation);
void return_column(Evaluation *evaluation, void *column);

/* Each of these fills in `out`: arithmetic.c, comparison.c and calls.c */
void evaluate_arithmetic(Evaluation *evaluation, const Node *node, Selection selection, Value *out);
void evaluate_comparison(Evaluation *evaluation, const Node *node, Selection selection, Value *out);
void evaluate_between(Evaluation *evaluation, const Node *node, Selection selection, Value *out);
void evaluate_in(Evaluation *evaluation, const Node *node, Selection selection, Value *out);
void evaluate_concat(Evaluation *evaluation, const Node *node, Selection selection, Value *out);
void evaluate_call(Evaluation *evaluation, const Node *node, Selection selection, Value *out);
/* Whether the columns compare in one of the ways that `accepts` holds. `out` may be either column. */
void compare_columns(Site site, Column left, Column right, unsigned accepts, Selection selection, Value *out);

/* site.c */
/* The number that a value is or holds. Anything else gives null, and is counted unless it is null. */
Value site_number(const Site *site, Value value);
/* Any value but null as text: a number or a boolean as JSON spells it. */
Bytes text_of(Value value, NumberText *room);
/* Room for new text, or nullptr, which is counted, once the row has had its allowance. */
char *site_make_text(const Site *site, size_t length);
/* Counts a value that was given up, and returns null. */
Value site_too_costly(const Site *site);
