#include "tests/expr/one_row.h"

static OneRow row = {.fields = {{.integer = 1, .type = VALUE_INT}}};

static void tear_down()
{
    arena_free(&row.arena);
}

TestSuite(limits, .fini = tear_down);

static void set_text(const char *repeated, size_t times, const char *after)
{
    row.fields['s' - 'a'] = value_text(bytes_of(one_row_repeat(&row, "", repeated, times, after)));
}

Test(limits, chains_may_be_as_long_as_a_definition)
{
    const char *const cases[][2] = {
        {one_row_repeat(&row, "a", "+a", 131000, ""), "131001"},
        {one_row_repeat(&row, "", "a=2 OR ", 37000, "a=1"), "true"},
        {one_row_repeat(&row, "a IN (", "2,", 131000, "1)"), "true"},
        {one_row_repeat(&row, "a IN (", "b,", 131000, "a)"), "true"},
        {one_row_repeat(&row, "CASE a ", "WHEN 2 THEN 3 ", 18000, "ELSE 4 END"), "4"},
        {one_row_repeat(&row, "length(a", "||a", 3000, ")"), "3001"},
    };
    one_row_check(&row, cases, G_N_ELEMENTS(cases));
}

Test(limits, nesting_stops_at_256)
{
    const char *const forms[][2] = {
        {"(", ")"}, {"abs(", ")"}, {"- ", ""}, {"NOT ", ""}, {"CASE WHEN t THEN ", " END"}, {"a IN (", ")"}};
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        for (size_t depth = 256; depth <= 257; depth++) {
            const char *closing = one_row_repeat(&row, "a", forms[i][1], depth, "");
            const char *result = one_row_result(&row, one_row_repeat(&row, "", forms[i][0], depth, closing));
            cr_expect_eq(strstr(result, "nested more than 256") != nullptr, depth == 257, "%s: %s", forms[i][0],
                         result);
        }
    }
}

Test(limits, what_would_run_away_is_null_and_counted)
{
    set_text("a", 200000, "!@");
    const char *runaways[] = {
        "regexp_like(s, '^(a+)+$')",
        "regexp_like(s, 'a\\w*[@#]')",
        one_row_repeat(&row, "s LIKE '%", "a_", 1000, "b%'"),
        "replace(s, 'a', s)",
        one_row_repeat(&row, "s", "||s", 1000, ""),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(runaways); i++) {
        cr_expect_str_eq(one_row_result(&row, runaways[i]), "null", "%.40s", runaways[i]);
        cr_expect_eq(row.not_numbers.too_costly, 1, "%.40s", runaways[i]);
    }
}

Test(limits, ordinary_work_on_long_text_is_within_them)
{
    set_text("Some words. ", 20000, "id=42");
    const char *const cases[][2] = {
        {"regexp_extract(s, '(\\w+)=(\\d+)', 2)", "\"42\""},
        {"regexp_like(s, '.*missing.*')", "false"},
        {"s LIKE '%w_rds%id=_2'", "true"},
        {"length(replace(upper(s), ' ', '  ') || s)", "520010"},
        {one_row_repeat(&row, "", "lower(s) LIKE '%x%' OR ", 40, "false"), "false"},
    };
    one_row_check(&row, cases, G_N_ELEMENTS(cases));
}
