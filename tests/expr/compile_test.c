#include "tests/expr/one_row.h"

Test(compile, errors_name_the_place_and_the_fix)
{
    const char *const cases[][2] = {
        {"", "at character 1: expected a field, a number, 'text' or a function, but the expression ends"},
        {"'é' == 1", "at character 5: expected an operator or the end of the expression, but found \"==\": compare "
                     "with a single ="},
        {"a && b", "write AND"},
        {"a = 1 || b = 2", "join them with AND or OR"},
        {"a = \"x\"", "single quotes"},
        {"a = ‘x’", "plain single quotes"},
        {"a = 'x", "no closing quote"},
        {"`a", "closing backtick"},
        {"(a + 1", "at character 7: expected \")\""},
        {"a IN [1]", "a list is written (1, 2)"},
        {"a NOT 1", "IN, LIKE or BETWEEN"},
        {"a IS 1", "NULL, TRUE or FALSE"},
        {"a > 5m", "takes no unit"},
        {"1e999", "out of range"},
        {"lenght(a)", "did you mean length?"},
        {"xyzzy(a)", "there are coalesce, event_time"},
        {"substr(a)", "substr(text, start[, length])"},
        {"1 + count(*)", "at character 5: count is an aggregate"},
        {"regexp_like(a, '(')", "missing closing parenthesis"},
        {"regexp_like(a, b)", "written out in single quotes"},
        {"regexp_extract(a, '(x)', 2)", "from 0 (the whole match) to 1"},
        {"CASE WHEN a THEN 1", "expected \"END\""},
        {"a AS b", "only the expressions of key_by"},
        {"a + Z", "at character 5: no such field"},
    };
    OneRow row = {};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *detail = one_row_result(&row, cases[i][0]);
        cr_expect(strstr(detail, cases[i][1]), "%s gave: %s", cases[i][0], detail);
    }
    arena_free(&row.arena);
}

Test(compile, a_name_is_given_or_taken_from_the_text)
{
    const char *const cases[][2] = {{" user.id ", "user.id"},
                                    {"lower(a) as host", "host"},
                                    {"`a``b.c`", "a`b.c"},
                                    {"a AS `the key`", "the key"},
                                    {"`a` + `b`", "`a` + `b`"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Error error;
        g_autofree char *name = nullptr;
        expr_free(expr_compile(cases[i][0], &TABLE_SCOPE, &name, &error));
        cr_expect_str_eq(name, cases[i][1]);
    }
}

Test(compile, a_function_of_another_dialect_is_not_taken_for_a_typo)
{
    const char *const cases[][2] = {{"MEAN(a)", "write avg"}, {"cast(a AS int)", "+x"}, {"lowr(a)", "mean lower?"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Error error;
        cr_assert_null(expr_compile(cases[i][0], &TABLE_SCOPE, nullptr, &error));
        cr_expect(strstr(error.detail, cases[i][1]), "%s", error.detail);
    }
}
