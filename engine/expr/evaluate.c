/* Walks a tree, and evaluates the nodes that choose among their operands. */
#include "engine/expr/aggregate_call.h"
#include "engine/expr/evaluation.h"

void *borrow_column(Evaluation *evaluation)
{
    void *column = evaluation->spare;
    if (!column)
        return arena_array(evaluation->rows->scratch, Value, evaluation->rows->count);
    memcpy(&evaluation->spare, column, sizeof column);
    return column;
}

void return_column(Evaluation *evaluation, void *column)
{
    memcpy(column, &evaluation->spare, sizeof column);
    evaluation->spare = column;
}

static void evaluate_into(Evaluation *evaluation, const Node *node, Selection selection, Value *out)
{
    Column column = evaluate(evaluation, node, selection, out);
    if (column.values == out)
        return;
    for (size_t i = 0; i < selection.count; i++) {
        size_t row = selected_row(selection, i);
        out[row] = column_at(column, row);
    }
}

/* Only the truth of the values may be used: the text made for them is freed, so that a long run of conditions such as
 * lower(line) LIKE ... holds no more than one of them. */
static Column evaluate_condition(Evaluation *evaluation, const Node *node, Selection selection, Value *out)
{
    TextSpace outer = evaluation->text;
    Arena arena = {};
    evaluation->text = (TextSpace){&arena, nullptr, outer.held ? outer.held : outer.held_outside};
    Column column = evaluate(evaluation, node, selection, out);
    evaluation->text = outer;
    if (arena.bytes)
        arena_free(&arena);
    return column;
}

static void evaluate_event_time(Evaluation *evaluation, [[maybe_unused]] const Node *node, Selection selection,
                                Value *out)
{
    const Millis *times = evaluation->rows->times;
    for (size_t i = 0; i < selection.count; i++) {
        size_t row = selected_row(selection, i);
        out[row] = times && times[row] != TIME_NONE ? value_int(times[row]) : value_null();
    }
}

static void evaluate_is(Evaluation *evaluation, const Node *node, Selection selection, Value *out)
{
    Column subject = evaluate(evaluation, node->operands[0], selection, out);
    Value wanted = node->constant;
    for (size_t i = 0; i < selection.count; i++) {
        size_t row = selected_row(selection, i);
        Value value = column_at(subject, row);
        out[row] =
            value_bool(value.type == wanted.type && (value.type == VALUE_NULL || value.integer == wanted.integer));
    }
}

static void evaluate_not(Evaluation *evaluation, const Node *node, Selection selection, Value *out)
{
    Column subject = evaluate(evaluation, node->operands[0], selection, out);
    for (size_t i = 0; i < selection.count; i++) {
        size_t row = selected_row(selection, i);
        Value value = column_at(subject, row);
        out[row] = value.type == VALUE_BOOL ? value_bool(!value.integer) : value_null();
    }
}

/* AND and OR. Whether a row is settled is as unpredictable as the data, so the usual path does not branch on it. */
static void evaluate_logic(Evaluation *evaluation, const Node *node, Selection selection, Value *out)
{
    bool settles = node->kind == NODE_OR;
    Value *work = borrow_column(evaluation);
    uint32_t *open_rows = borrow_column(evaluation);
    for (size_t operand = 0; operand < node->count && selection.count; operand++) {
        Column column = evaluate_condition(evaluation, node->operands[operand], selection, work);
        size_t still_open = 0;
        for (size_t i = 0; i < selection.count; i++) {
            size_t row = selected_row(selection, i);
            Value value = column_at(column, row);
            bool settled = value.integer == settles;
            if (G_UNLIKELY(value.type != VALUE_BOOL)) {
                settled = false;
                out[row] = value_null();
            } else if (G_LIKELY(operand == 0 || out[row].type == VALUE_BOOL) || settled) {
                out[row] = value_bool(value.integer);
            }
            open_rows[still_open] = (uint32_t)row;
            still_open += !settled;
        }
        selection = (Selection){open_rows, still_open};
    }
    return_column(evaluation, open_rows);
    return_column(evaluation, work);
}

/* Returns the rows for which `condition` is true, and leaves the others in `*selection`. */
static Selection split(Selection *selection, Column condition, uint32_t *true_rows, uint32_t *other_rows)
{
    size_t true_count = 0, other_count = 0;
    for (size_t i = 0; i < selection->count; i++) {
        uint32_t row = (uint32_t)selected_row(*selection, i);
        bool is_true = value_is_true(column_at(condition, row));
        true_rows[true_count] = other_rows[other_count] = row;
        true_count += is_true;
        other_count += !is_true;
    }
    *selection = (Selection){other_rows, other_count};
    return (Selection){true_rows, true_count};
}

static void evaluate_case(Evaluation *evaluation, const Node *node, Selection selection, Value *out)
{
    bool has_subject = node->kind == NODE_CASE_OF;
    Value *work = borrow_column(evaluation);
    uint32_t *chosen_rows = borrow_column(evaluation), *open_rows = chosen_rows + evaluation->rows->count;
    /* A row's subject is needed only until its result takes its place. */
    Column subject = has_subject ? evaluate(evaluation, node->operands[0], selection, out) : (Column){};
    for (size_t when = has_subject; when + 1 < node->count && selection.count; when += 2) {
        Column condition = {work, SIZE_MAX};
        if (has_subject) {
            Column candidate = evaluate(evaluation, node->operands[when], selection, work);
            compare_columns((Site){evaluation, node, 0}, subject, candidate, ORDER_EQUAL, selection, work);
        } else {
            condition = evaluate_condition(evaluation, node->operands[when], selection, work);
        }
        evaluate_into(evaluation, node->operands[when + 1], split(&selection, condition, chosen_rows, open_rows), out);
    }
    evaluate_into(evaluation, node->operands[node->count - 1], selection, out);
    return_column(evaluation, chosen_rows);
    return_column(evaluation, work);
}

static void evaluate_coalesce(Evaluation *evaluation, const Node *node, Selection selection, Value *out)
{
    uint32_t *open_rows = borrow_column(evaluation);
    for (size_t operand = 0; operand < node->count && selection.count; operand++) {
        evaluate_into(evaluation, node->operands[operand], selection, out);
        size_t still_open = 0;
        for (size_t i = 0; i < selection.count; i++) {
            size_t row = selected_row(selection, i);
            open_rows[still_open] = (uint32_t)row;
            still_open += out[row].type == VALUE_NULL;
        }
        selection = (Selection){open_rows, still_open};
    }
    return_column(evaluation, open_rows);
}

static void (*const EVALUATORS[])(Evaluation *, const Node *, Selection, Value *) = {
    [NODE_EVENT_TIME] = evaluate_event_time,
    [NODE_ARITHMETIC] = evaluate_arithmetic,
    [NODE_CONCAT] = evaluate_concat,
    [NODE_COMPARE] = evaluate_comparison,
    [NODE_BETWEEN] = evaluate_between,
    [NODE_IN] = evaluate_in,
    [NODE_IS] = evaluate_is,
    [NODE_AND] = evaluate_logic,
    [NODE_OR] = evaluate_logic,
    [NODE_NOT] = evaluate_not,
    [NODE_CASE] = evaluate_case,
    [NODE_CASE_OF] = evaluate_case,
    [NODE_COALESCE] = evaluate_coalesce,
    [NODE_CALL] = evaluate_call,
};

Column evaluate(Evaluation *evaluation, const Node *node, Selection selection, Value *out)
{
    if (node->kind == NODE_CONSTANT)
        return (Column){&node->constant, 0};
    if (node->kind == NODE_COLUMN)
        return (Column){evaluation->rows->columns[node->column], SIZE_MAX};
    if (selection.count)
        EVALUATORS[node->kind](evaluation, node, selection, out);
    return (Column){out, SIZE_MAX};
}

const Value *expr_evaluate(const Expr *expr, const Rows *rows)
{
    if (expr->root->kind == NODE_COLUMN)
        return rows->columns[expr->root->column];
    Evaluation evaluation = {.expr = expr, .rows = rows, .text.arena = rows->scratch};
    Value *out = borrow_column(&evaluation);
    evaluate_into(&evaluation, expr->root, (Selection){nullptr, rows->count}, out);
    return out;
}

const Value *expr_evaluate_where(const Expr *expr, const Rows *rows, const Value *filter)
{
    if (!filter)
        return expr_evaluate(expr, rows);
    Evaluation evaluation = {.expr = expr, .rows = rows, .text.arena = rows->scratch};
    Value *out = memset(borrow_column(&evaluation), 0, rows->count * sizeof(Value));
    uint32_t *row_lists = arena_array(rows->scratch, uint32_t, 2 * rows->count);
    Selection all = {nullptr, rows->count};
    evaluate_into(&evaluation, expr->root, split(&all, (Column){filter, SIZE_MAX}, row_lists, row_lists + rows->count),
                  out);
    return out;
}
