#include "tests/expr/one_row.h"

const char *one_row_result(OneRow *row, const char *text)
{
    Error error;
    Expr *expr = expr_compile(text, &TABLE_SCOPE, nullptr, &error);
    if (!expr)
        return arena_copy(&row->arena, bytes_of(error.detail));
    const Value *columns[TABLE_COLUMNS];
    for (size_t i = 0; i < TABLE_COLUMNS; i++)
        columns[i] = &row->fields[i];
    row->not_numbers = (NotNumbers){};
    Rows rows = {1, columns, &(Millis){1500}, &row->arena, &row->not_numbers};
    const char *json = value_to_json(expr_evaluate(expr, &rows)[0], &row->arena);
    expr_free(expr);
    return json;
}

void one_row_check(OneRow *row, const char *const cases[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *result = one_row_result(row, cases[i][0]);
        cr_expect_str_eq(result, cases[i][1], "%.80s gave %.200s, not %s", cases[i][0], result, cases[i][1]);
    }
}

const char *one_row_repeat(OneRow *row, const char *before, const char *repeated, size_t times, const char *after)
{
    g_autoptr(GString) text = g_string_new(before);
    for (size_t i = 0; i < times; i++)
        g_string_append(text, repeated);
    return arena_copy(&row->arena, bytes_of(g_string_append(text, after)->str));
}
