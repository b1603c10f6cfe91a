#include "tests/expr/one_row.h"

static OneRow row;

static void set_up()
{
    const char *const fields[][2] = {{"a", "7"},
                                     {"b", "18446744073709551615"},
                                     {"e", "3"},
                                     {"f", "2.5"},
                                     {"j", "[1,\"a,b\",[2,3]]"},
                                     {"q", "\"12\""},
                                     {"s", "\"Grüße\""},
                                     {"t", "true"},
                                     {"z", "\"a\\u0000B\""}};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        row.fields[fields[i][0][0] - 'a'] = value_from_json(fields[i][1], &row.arena);
}

static void tear_down()
{
    arena_free(&row.arena);
}

TestSuite(results, .init = set_up, .fini = tear_down);

Test(results, arithmetic_is_exact_where_it_can_be)
{
    const char *const cases[][2] = {
        {"1 + 2 * 3 - 4 - 1", "2"},
        {"(1 + 2) * -a", "-21"},
        {"a / 2", "3.5"},
        {"a / 0", "null"},
        {"f % 0", "null"},
        {"-7 % 3", "-1"},
        {"f % 1", "0.5"},
        {"9007199254740993 * 3 / 3", "9007199254740993"},
        {"9223372036854775807 + 1 > 9223372036854775807", "true"},
        {"-9223372036854775808", "-9223372036854775808"},
        {"-9223372036854775808 / -1 = 9223372036854775808", "true"},
        {"-9223372036854775808 % -1", "0"},
        {"1e308 * 10", "null"},
        {".5 + 1. + 1e1", "11.5"},
        {"q + 1", "13"},
        {"+q", "12"},
        {"s + 1", "null"},
        {"t + 1", "null"},
        {"n + 1", "null"},
        {"b", "18446744073709551615"},
        {"b / 1e19 > 1.8", "true"},
    };
    one_row_check(&row, cases, G_N_ELEMENTS(cases));
}

Test(results, comparisons_follow_the_types)
{
    const char *const cases[][2] = {
        {"a = 7.0", "true"},
        {"a <> 7", "false"},
        {"a != f", "true"},
        {"9007199254740993 > 9007199254740992.0", "true"},
        {"b > 18446744073709551614", "true"},
        {"q > 9", "true"},
        {"q > '9'", "false"},
        {"s > 9", "null"},
        {"s = 'grüße'", "false"},
        {"'z' < 'é'", "true"},
        {"t = true", "true"},
        {"t = 'true'", "true"},
        {"t = 1", "null"},
        {"n = n", "null"},
        {"a = NULL", "null"},
        {"a BETWEEN 7 AND 8 AND t", "true"},
        {"a NOT BETWEEN 1 AND 6", "true"},
        {"a BETWEEN n AND 6", "false"},
        {"a BETWEEN n AND 8", "null"},
        {"a IN (1, 7)", "true"},
        {"a IN ('1', '7')", "true"},
        {"q IN (12.0, 'x')", "true"},
        {"q IN ('12.0')", "false"},
        {"a NOT IN (1, NULL)", "null"},
        {"a IN (f, e + 4)", "true"},
        {"n IN (1)", "null"},
    };
    one_row_check(&row, cases, G_N_ELEMENTS(cases));
}

Test(results, logic_has_three_values)
{
    const char *const cases[][2] = {
        {"n AND false", "false"},
        {"n AND t", "null"},
        {"t AND n AND t", "null"},
        {"n OR t", "true"},
        {"n OR false", "null"},
        {"NOT n", "null"},
        {"NOT a = 8", "true"},
        {"false AND false OR true", "true"},
        {"a AND t", "null"},
        {"n IS NULL", "true"},
        {"a is not null", "true"},
        {"n IS NOT TRUE", "true"},
        {"false IS FALSE", "true"},
        {"CASE WHEN n THEN 1 WHEN a > 1 THEN 2 ELSE 3 END", "2"},
        {"CASE WHEN a < 1 THEN 1 END", "null"},
        {"CASE a + 1 WHEN 7 THEN 'x' WHEN 8 THEN 'y' END", "\"y\""},
        {"coalesce(n, NULL, f, 1)", "2.5"},
    };
    one_row_check(&row, cases, G_N_ELEMENTS(cases));
}

Test(results, functions_on_numbers)
{
    const char *const cases[][2] = {
        {"ABS(-a)", "7"},
        {"abs('-2.5')", "2.5"},
        {"abs(-9223372036854775808) > 0", "true"},
        {"round(f)", "3"},
        {"round(-f)", "-3"},
        {"round(-0.2)", "0"},
        {"round(1.005, 2)", "1.01"},
        {"round(1.0049, 2)", "1"},
        {"round(-1250, -2)", "-1300"},
        {"round(1234.5, -2)", "1200"},
        {"round(9007199254740993)", "9007199254740993"},
        {"round(f, 999)", "2.5"},
        {"round(f, -999)", "0"},
        {"round(a, -999)", "0"},
        {"round(f, n)", "null"},
        {"floor(-f)", "-3"},
        {"ceil(f)", "3"},
        {"event_time() / 1000", "1.5"},
    };
    one_row_check(&row, cases, G_N_ELEMENTS(cases));
}

Test(results, functions_on_text)
{
    const char *const cases[][2] = {
        {"'it''s'", "\"it's\""},
        {"s || ' ' || a || f || t || ''", "\"Grüße 72.5true\""},
        {"'' || ''", "\"\""},
        {"s || n", "null"},
        {"'n' || a + 1", "\"n8\""},
        {"lower('ÀB')", "\"àb\""},
        {"lower('Ⱥ')", "\"ⱥ\""},
        {"upper('az@[`{')", "\"AZ@[`{\""},
        {"lower(z)", "\"a\\u0000b\""},
        {"trim('  a b ')", "\"a b\""},
        {"length(s)", "5"},
        {"length(j)", "3"},
        {"length(-12)", "3"},
        {"substr(s, 3, 2)", "\"üß\""},
        {"substr(s, -2)", "\"ße\""},
        {"substr(s, 0, 2)", "\"G\""},
        {"substr(s, 9)", "\"\""},
        {"substr(s, 2, -1)", "\"\""},
        {"substr(s, 2, 1e300)", "\"rüße\""},
        {"substr(404, 1, 1)", "\"4\""},
        {"split_part('a, b, c', ', ', 2)", "\"b\""},
        {"split_part('a/b/c', '/', -1)", "\"c\""},
        {"split_part('a/b', '/', 3)", "\"\""},
        {"split_part('a/b', '/', -3)", "\"\""},
        {"split_part('a/b', '', 1)", "\"a/b\""},
        {"replace('aaa', 'aa', 'b')", "\"ba\""},
        {"replace(s, 'ü', '')", "\"Grße\""},
        {"replace(s, '', 'x')", "\"Grüße\""},
    };
    one_row_check(&row, cases, G_N_ELEMENTS(cases));
}

Test(results, patterns)
{
    const char *const cases[][2] = {
        {"s LIKE 'Gr__e'", "true"},
        {"s NOT LIKE 'g%'", "true"},
        {"404 LIKE '4%'", "true"},
        {"'50%' LIKE '%!%' ESCAPE '!'", "true"},
        {"'50' LIKE '%!%' ESCAPE '!'", "false"},
        {"n LIKE '%'", "null"},
        {"regexp_like(s, '(?i)^gr.ß')", "true"},
        {"regexp_like('', '')", "true"},
        {"regexp_like(z, 'B$')", "true"},
        {"regexp_extract('id=42;', '\\d+')", "\"42\""},
        {"regexp_extract('id=42;', '(\\w+)=(\\d+)', 2)", "\"42\""},
        {"regexp_extract('b', '(a)|(b)', 1)", "null"},
        {"regexp_extract(s, 'x')", "null"},
    };
    one_row_check(&row, cases, G_N_ELEMENTS(cases));
}

Test(results, keywords_and_functions_can_name_fields)
{
    const char *const cases[][2] = {
        {"end + abs", "10"},
        {"CASE WHEN end > 1 THEN end ELSE as END", "3"},
        {"case IS NULL AND not IS NULL", "true"},
        {"first * 2", "5"},
        {"`a b`.c[0]", "7"},
    };
    one_row_check(&row, cases, G_N_ELEMENTS(cases));
}

Test(results, only_rows_that_needed_a_number_are_counted)
{
    const struct {
        const char *text;
        uint64_t count;
    } cases[] = {{"s + 1", 1},
                 {"n + 1", 0},
                 {"q + 1", 0},
                 {"s BETWEEN 1 AND 2", 1},
                 {"s IN (1, 2, 3)", 1},
                 {"s IN (1, 'Grüße')", 0},
                 {"a < 0 AND s > 1", 0},
                 {"t OR s > 1", 0},
                 {"coalesce(a, s * 2)", 0},
                 {"CASE WHEN t THEN 1 ELSE -s END", 0},
                 {"1 + abs(s)", 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        one_row_result(&row, cases[i].text);
        cr_expect_eq(row.not_numbers.count, cases[i].count, "%s", cases[i].text);
    }
    cr_expect_str_eq(row.not_numbers.first, "\"Grüße\" in abs(s)");
}
