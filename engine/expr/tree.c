#include "engine/expr/tree.h"

#include "engine/expr/aggregate_call.h"
#include "engine/expr/functions.h"
#include "engine/expr/pattern.h"

Expr *expr_new()
{
    Expr *expr = g_new0(Expr, 1);
    expr->regexes = g_ptr_array_new_with_free_func((GDestroyNotify)regex_free);
    expr->inputs = g_ptr_array_new_with_free_func((GDestroyNotify)expr_free);
    expr->columns = g_hash_table_new(g_int_hash, g_int_equal);
    return expr;
}

void expr_free(Expr *expr)
{
    if (!expr)
        return;
    g_ptr_array_unref(expr->regexes);
    g_ptr_array_unref(expr->inputs);
    g_hash_table_unref(expr->columns);
    arena_free(&expr->memory);
    g_free(expr);
}

bool expr_reads_column(const Expr *expr, int column)
{
    return g_hash_table_contains(expr->columns, &column);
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
    Node *node = node_new(expr, NODE_CONSTANT, nullptr, 0);
    node->constant = constant;
    if (value_has_bytes(constant))
        node->constant.text = arena_copy(&expr->memory, value_bytes(constant));
    return node;
}

void node_set_column(Expr *expr, Node *node, int column)
{
    node->column = column;
    g_hash_table_add(expr->columns, &node->column);
}

static int compare_values(const void *left, const void *right)
{
    return value_compare(*(const Value *)left, *(const Value *)right);
}

static void list_add(LiteralList *list, Value item)
{
    Value number = value_as_number(item);
    SortedValues *numbers = item.type == VALUE_TEXT ? &list->quoted_numbers : &list->numbers;
    if (item.type == VALUE_TEXT)
        list->texts.items[list->texts.count++] = item;
    if (number.type != VALUE_NULL)
        numbers->items[numbers->count++] = number;
    else if (item.type == VALUE_TEXT)
        list->not_number = item;
    else
        list->has_null = true;
}

void node_sort_list(Expr *expr, Node *node)
{
    for (size_t i = 1; i < node->count; i++)
        if (node->operands[i]->kind != NODE_CONSTANT || node->operands[i]->constant.type == VALUE_BOOL)
            return;
    LiteralList *list = arena_array(&expr->memory, LiteralList, 1);
    *list = (LiteralList){};
    SortedValues *parts[] = {&list->texts, &list->numbers, &list->quoted_numbers};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        parts[i]->items = arena_array(&expr->memory, Value, node->count);
    for (size_t i = 1; i < node->count; i++)
        list_add(list, node->operands[i]->constant);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        qsort(parts[i]->items, parts[i]->count, sizeof(Value), compare_values);
    node->list = list;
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
    put_unsigned(out, expr != nullptr);
    if (expr)
        put_node(out, expr->root);
}
