#include "engine/expr/tree.h"

#include "engine/expr/aggregate_call.h"
#include "engine/expr/functions.h"
#include "engine/expr/pattern.h"

Expr *expr_new(void)
{
    Expr *expr = g_new0(Expr, 1);
    expr->regexes = g_ptr_array_new_with_free_func((GDestroyNotify)regex_free);
    expr->inputs = g_ptr_array_new_with_free_func((GDestroyNotify)expr_free);
    expr->columns = g_array_new(false, false, sizeof(int));
    return expr;
}

void expr_free(Expr *expr)
{
    if (!expr)
        return;
    g_ptr_array_unref(expr->regexes);
    g_ptr_array_unref(expr->inputs);
    g_array_unref(expr->columns);
    arena_free(&expr->memory);
    g_free(expr);
}

Node *node_new(Expr *expr, NodeKind kind, const Node *const *operands, size_t count)
{
    const Node **copy = arena_array(&expr->memory, const Node *, count);
    for (size_t i = 0; i < count; i++)
        copy[i] = operands[i];
    Node *node = arena_array(&expr->memory, Node, 1);
    *node = (Node){.kind = kind, .operands = copy, .count = count};
    return node;
}

Node *node_new_constant(Expr *expr, Value constant)
{
    Node *node = node_new(expr, NODE_CONSTANT, NULL, 0);
    node->constant = constant;
    if (value_has_bytes(constant))
        node->constant.text = arena_copy(&expr->memory, value_bytes(constant));
    return node;
}

void node_set_column(Expr *expr, Node *node, int column)
{
    guint known = 0;
    while (known < expr->columns->len && g_array_index(expr->columns, int, known) != column)
        known++;
    if (known == expr->columns->len)
        g_array_append_val(expr->columns, column);
    node->column = column;
}

static int compare_values(const void *left, const void *right)
{
    return value_compare(*(const Value *)left, *(const Value *)right);
}

void node_sort_list(Expr *expr, Node *node)
{
    const Node *const *list = node->operands + 1;
    size_t count = node->count - 1;
    bool of_text = list[0]->constant.type == VALUE_TEXT;
    Value *sorted = arena_array(&expr->memory, Value, count);
    for (size_t i = 0; i < count; i++) {
        sorted[i] = list[i]->constant;
        if (list[i]->kind != NODE_CONSTANT || !(of_text ? sorted[i].type == VALUE_TEXT : value_is_number(sorted[i])))
            return;
    }
    qsort(sorted, count, sizeof *sorted, compare_values);
    node->sorted = sorted;
}

static void put_node(Buffer *out, const Node *node)
{
    put_unsigned(out, node->kind);
    put_value(out, node->constant);
    put_signed(out, node->column);
    put_unsigned(out, node->accepts);
    put_bytes(out, bytes_of(node->signs ? node->signs : ""));
    put_bytes(out, bytes_of(node->function ? node->function->name : ""));
    put_unsigned(out, node->count);
    for (size_t i = 0; i < node->count; i++)
        put_node(out, node->operands[i]);
}

void expr_put_signature(Buffer *out, const Expr *expr)
{
    put_unsigned(out, expr != NULL);
    if (expr)
        put_node(out, expr->root);
}
