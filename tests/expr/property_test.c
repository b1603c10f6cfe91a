/* Seeded comparisons of each quick path with a plainer way to say the same. */
#include "tests/support/table.h"

#include <criterion/criterion.h>
#include <glib.h>

enum {
    ROW_COUNT = 64,
    FIELD_COUNT = 3
};

#define PICK(choices) ((choices)[g_rand_int_range(dice, 0, G_N_ELEMENTS(choices))])

static GRand *dice;
static Arena arena;
static Value table[FIELD_COUNT][ROW_COUNT];

static void set_up()
{
    static const char *const values[] = {"null",
                                         "true",
                                         "false",
                                         "0",
                                         "1",
                                         "2",
                                         "-1",
                                         "1.0",
                                         "2.5",
                                         "\"1\"",
                                         "\"2.5\"",
                                         "\"x\"",
                                         "\"Xé\"",
                                         "\"\"",
                                         "[1]",
                                         "9223372036854775807",
                                         "9223372036854775808"};
    dice = g_rand_new_with_seed(1);
    for (size_t field = 0; field < FIELD_COUNT; field++)
        for (size_t row = 0; row < ROW_COUNT; row++)
            table[field][row] = value_from_json(PICK(values), &arena);
}

static void tear_down()
{
    g_rand_free(dice);
    arena_free(&arena);
}

TestSuite(properties, .init = set_up, .fini = tear_down);

static const char *const LITERALS[] = {"0",      "1",   "2.5", "-1",     "3",     "4",    "'1'",
                                       "'2.50'", "'x'", "''",  "'true'", "'[1]'", "NULL", "9223372036854775808"};

static void append_expression(GString *text, int depth)
{
    static const char *const leaves[] = {"a", "b", "c", "a", "b", "c", "true", "event_time()"};
    static const char *const forms[] = {"(# + # - #)",
                                        "(# * # / #)",
                                        "(# % #)",
                                        "(# || # || #)",
                                        "(# < #)",
                                        "(# = #)",
                                        "(# AND # AND #)",
                                        "(# OR #)",
                                        "(NOT #)",
                                        "(# IS NULL)",
                                        "(# BETWEEN # AND #)",
                                        "(# IN (#, #))",
                                        "(# LIKE #)",
                                        "CASE WHEN # THEN # WHEN # THEN # END",
                                        "CASE # WHEN # THEN # WHEN # THEN # ELSE # END",
                                        "coalesce(#, #, #)",
                                        "lower(#)",
                                        "substr(#, #, #)",
                                        "round(#, #)",
                                        "replace(#, #, #)",
                                        "length(#)"};
    if (depth == 0 || g_rand_int_range(dice, 0, 4) == 0) {
        g_string_append(text, g_rand_int_range(dice, 0, 3) ? PICK(leaves) : PICK(LITERALS));
        return;
    }
    for (const char *at = PICK(forms); *at; at++) {
        if (*at == '#')
            append_expression(text, depth - 1);
        else
            g_string_append_c(text, *at);
    }
}

/* The results as lines of JSON, evaluated `step` rows at a time. */
static char *results_of(const char *text, size_t step, NotNumbers *not_numbers)
{
    Error error;
    Expr *expr = expr_compile(text, &TABLE_SCOPE, nullptr, &error);
    cr_assert(expr, "%s: %s", text, error.detail);
    GString *lines = g_string_new("");
    Arena scratch = {};
    for (size_t first = 0; first < ROW_COUNT; first += step) {
        const Value *columns[] = {table[0] + first, table[1] + first, table[2] + first};
        const Value *values = expr_evaluate(expr, &(Rows){step, columns, nullptr, &scratch, not_numbers});
        for (size_t row = 0; row < step; row++)
            g_string_append_printf(lines, "%s\n", value_to_json(values[row], &scratch));
    }
    arena_free(&scratch);
    expr_free(expr);
    return g_string_free(lines, false);
}

Test(properties, batching_changes_neither_results_nor_warnings)
{
    for (int round = 0; round < 1500; round++) {
        g_autoptr(GString) text = g_string_new("");
        append_expression(text, 3);
        NotNumbers together = {}, apart = {};
        g_autofree char *by_column = results_of(text->str, ROW_COUNT, &together);
        g_autofree char *by_row = results_of(text->str, 1, &apart);
        cr_assert(strcmp(by_column, by_row) == 0 && together.count == apart.count, "%s", text->str);
    }
}

Test(properties, in_and_between_are_their_comparisons)
{
    for (int round = 0; round < 1000; round++) {
        g_autoptr(GString) in = g_string_new("a IN (");
        g_autoptr(GString) equalities = g_string_new("false");
        for (int left = g_rand_int_range(dice, 1, round % 2 ? 5 : 30); left > 0; left--) {
            const char *item = round % 5 == 0 && left == 1 ? "b" : PICK(LITERALS);
            g_string_append_printf(in, "%s%s", item, left > 1 ? ", " : ")");
            g_string_append_printf(equalities, " OR a = %s", item);
        }
        g_autofree char *actual = results_of(in->str, ROW_COUNT, nullptr);
        g_autofree char *expected = results_of(equalities->str, ROW_COUNT, nullptr);
        cr_assert_str_eq(actual, expected, "%s", in->str);
    }
    g_autofree char *between = results_of("a BETWEEN b AND c", ROW_COUNT, nullptr);
    g_autofree char *comparisons = results_of("a >= b AND a <= c", ROW_COUNT, nullptr);
    cr_assert_str_eq(between, comparisons);
}

static bool naive_like(const char *text, const char *pattern)
{
    if (*pattern == '%')
        return naive_like(text, pattern + 1) || (*text && naive_like(g_utf8_next_char(text), pattern));
    if (!*text || !*pattern)
        return !*text && !*pattern;
    return (*pattern == '_' || g_utf8_get_char(pattern) == g_utf8_get_char(text)) &&
           naive_like(g_utf8_next_char(text), g_utf8_next_char(pattern));
}

static const char *random_text(int alphabet_size, int length_limit)
{
    static const char *const alphabet[] = {"a", "b", "é", "_", "%", "%"};
    g_autoptr(GString) text = g_string_new("");
    for (int left = g_rand_int_range(dice, 0, length_limit); left > 0; left--)
        g_string_append(text, alphabet[g_rand_int_range(dice, 0, alphabet_size)]);
    return arena_copy(&arena, bytes_of(text->str));
}

Test(properties, like_agrees_with_backtracking)
{
    Value texts[ROW_COUNT];
    for (size_t row = 0; row < ROW_COUNT; row++)
        texts[row] = value_text(bytes_of(random_text(3, row < ROW_COUNT / 2 ? 5 : 24)));
    for (int round = 0; round < 3000; round++) {
        const char *pattern = random_text(6, 7);
        g_autofree char *like = g_strdup_printf("a LIKE '%s'", pattern);
        Expr *expr = expr_compile(like, &TABLE_SCOPE, nullptr, &(Error){});
        const Value *found =
            expr_evaluate(expr, &(Rows){ROW_COUNT, (const Value *[]){texts}, nullptr, &arena, nullptr});
        for (size_t row = 0; row < ROW_COUNT; row++)
            if (value_compare(found[row], value_bool(naive_like(texts[row].text, pattern))) != 0)
                cr_assert_fail("%s, where a is '%s'", like, texts[row].text);
        expr_free(expr);
    }
}

Test(properties, a_field_is_its_column_and_a_chain_reuses_its_memory)
{
    Error error;
    Arena scratch = {};
    const Value *columns[] = {table[0]};
    Rows rows = {ROW_COUNT, columns, nullptr, &scratch, nullptr};
    g_autoptr(GString) chain = g_string_new("a");
    Expr *field = expr_compile(chain->str, &TABLE_SCOPE, nullptr, &error);
    cr_assert_eq(expr_evaluate(field, &rows), table[0]);
    cr_assert_eq(scratch.bytes, 0);
    for (int i = 0; i < 1000; i++)
        g_string_append(chain, " + a * (a - 1)");
    Expr *sum = expr_compile(chain->str, &TABLE_SCOPE, nullptr, &error);
    expr_evaluate(sum, &rows);
    cr_assert_lt(scratch.bytes, 16 * sizeof table[0]);
    expr_free(field);
    expr_free(sum);
    arena_free(&scratch);
}
