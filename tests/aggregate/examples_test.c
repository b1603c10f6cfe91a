#include "tests/aggregate/window_state.h"

/* `values` are JSON, separated by spaces; they become x at times 0, 1 and so on. */
static void add_values(WindowState *state, const char *values, Arena *arena)
{
    g_auto(GStrv) texts = g_strsplit(values, " ", 0);
    size_t count = g_strv_length(texts);
    TestEvent *events = arena_array(arena, TestEvent, count);
    for (size_t i = 0; i < count; i++)
        events[i] = (TestEvent){.x = value_from_json(texts[i], arena), .time = (Millis)i};
    state_add(state, events, 0, count);
}

Test(examples, each_aggregate_gives_its_value)
{
    const char *const cases[][3] = {
        {"count(*)", "1 null 2", "3"},
        {"count(x)", "1 null \"a\"", "2"},
        {"count(*) FILTER (WHERE x > 1)", "1 null 2 3", "2"},
        {"sum(x) / count(*)", "1 \"2\" null 3", "1.5"},
        {"sum(x)", "null \"a\" true", "null"},
        {"sum(x)", "9007199254740992 1", "9007199254740993"},
        {"sum(x)", "9223372036854775807 5 -6", "9223372036854775806"},
        {"sum(x) = 18446744073709551616", "9223372036854775807 9223372036854775807", "true"},
        {"sum(x) < -9223372036854775808", "-9223372036854775808 -4096", "true"},
        {"sum(x)", "1 0.5 2", "3.5"},
        {"sum(x)", "1e308 1e308", "null"},
        {"avg(x)", "9223372036854775807 9223372036854775805", "9223372036854775806"},
        {"avg(x)", "1 2 null", "1.5"},
        {"min(x)", "\"10\" \"9\" \"a\"", "9"},
        {"max(x)", "\"z\" 1 2.5 true", "2.5"},
        {"max(x)", "\"z\" \"é\" \"a\"", "\"é\""},
        {"max(x)", "1 18446744073709551615", "18446744073709551615"},
        {"variance(x)", "5", "null"},
        {"variance(x)", "1700000000000000001 1700000000000000002 1700000000000000003", "1"},
        {"stddev(x)", "1000000000.5 1000000002.5 1000000004.5", "2"},
        {"count_distinct(x)", "1 1.0 \"1\" null \"a-text-too-long-to-lie-in-a-key\"", "3"},
        {"COUNT(DISTINCT x)", "1 1 2", "2"},
        {"approx_count_distinct(x)", "1 1.0 \"1\" true null", "3"},
        {"first(x) || last(x)", "null \"a\" \"b\" \"c\" null", "\"ac\""},
        {"arg_max(event_time(), x)", "1 \"7\" 7 null", "1"},
        {"arg_min(x, -x)", "1 3 2", "3"},
        {"collect(x, 3)", "\"a\" null {\"b\":1} 2 3", "[\"a\",{\"b\":1},2]"},
        {"collect(x, 3)", "null", "null"},
        {"median(x)", "4 1 \"2\" 3", "2.5"},
        {"median(x)", "9007199254740993 1 9007199254740995", "9007199254740993"},
        {"median(x)", "-1.5e308 1.5e308", "0"},
        {"percentile(x, 0.75)", "10 20 30 40", "32.5"},
        {"approx_percentile(x, 0.5)", "1 100 7", "7"},
        {"approx_percentile(x, 1)", "1 1001", "1001"},
        {"approx_percentile(x, 0.5)", "null", "null"},
    };
    Arena arena = {};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Aggregates *aggregates = compile_outputs(cases[i][0]);
        WindowState state = state_new(aggregates);
        add_values(&state, cases[i][1], &arena);
        state_reload(&state);
        const char *result = value_to_json(state_output(&state, 0, &arena), &arena);
        cr_expect_str_eq(result, cases[i][2], "%s of %s gave %s", cases[i][0], cases[i][1], result);
        state_free(&state);
        aggregates_free(aggregates);
    }
    arena_free(&arena);
}

Test(examples, errors_name_the_fix_and_leave_nothing_behind)
{
    const char *const cases[][2] = {
        {"x + count(*)", "such as last(x)"},
        {"event_time()", "max(event_time())"},
        {"sum(max(x))", "inside another"},
        {"sum(*)", "as in sum(x)"},
        {"count()", "as in count(*)"},
        {"max(x, y)", "as in max(x)"},
        {"percentile(x)", "as in percentile(x, 0.99)"},
        {"percentile(x, 99)", "from 0 to 1"},
        {"collect(x, 0)", "from 1 to 100000"},
        {"sum(DISTINCT x)", "count(DISTINCT x)"},
        {"sum(x) FILTER (x > 1)", "expected \"WHERE\""},
        {"stdev(x)", "did you mean stddev?"},
    };
    Aggregates *aggregates = aggregates_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Error error;
        cr_assert_not(aggregates_add_output(aggregates, cases[i][0], &TABLE_SCOPE, &error), "%s", cases[i][0]);
        cr_expect(strstr(error.detail, cases[i][1]), "%s gave: %s", cases[i][0], error.detail);
    }
    cr_expect_eq(aggregates_state_size(aggregates), 0);
    aggregates_free(aggregates);
}

Test(examples, states_are_small_and_shared)
{
    const struct {
        const char *outputs;
        size_t size;
        bool is_bounded;
    } cases[] = {
        {"sum(x); count(*); max(x)", 32, true},
        {"sum(x+1); SUM( x + 1 ) / count(*); count(*)", 24, true},
        {"sum(x + 1); sum(x - 1)", 24, true},
        {"count(*); count(*) FILTER (WHERE x)", 16, true},
        {"median(x); percentile(x, 0.9); percentile(x, 0.99)", 32, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Aggregates *aggregates = compile_outputs(cases[i].outputs);
        cr_expect_eq(aggregates_state_size(aggregates), cases[i].size, "%s", cases[i].outputs);
        cr_expect_eq(aggregates_are_bounded(aggregates), cases[i].is_bounded, "%s", cases[i].outputs);
        aggregates_free(aggregates);
    }
}

Test(examples, a_condition_costs_only_the_outputs_that_it_reads)
{
    Aggregates *aggregates = compile_outputs("collect(x, 1000); sum(x) / count(*); count(*)");
    Expr *on_second_output = expr_compile("b > 1", &TABLE_SCOPE, nullptr, &(Error){});
    aggregates_note_condition(aggregates, on_second_output);
    WindowState state = state_new(aggregates);
    Arena input = {}, for_condition = {}, for_result = {};
    for (int i = 0; i < 500; i++)
        add_values(&state, "1000000 2000000", &input);
    const Value *const *outputs = aggregates_finish_for_condition(aggregates, state.bytes, &for_condition);
    cr_expect_str_eq(value_to_json(outputs[1][0], &input), "1500000");
    cr_expect(!outputs[0] && !outputs[2]);
    cr_expect_eq(state_output(&state, 2, &for_result).integer, 1000);
    cr_expect_lt(2 * for_condition.bytes, for_result.bytes);
    state_free(&state);
    expr_free(on_second_output);
    aggregates_free(aggregates);
    arena_free(&input);
    arena_free(&for_condition);
    arena_free(&for_result);
}

Test(examples, a_value_that_is_no_number_counts_once_unless_filtered_out)
{
    Aggregates *aggregates = compile_outputs("sum(x); avg(x); max(x); sum(x * 2) FILTER (WHERE x <> 'n/a')");
    WindowState state = state_new(aggregates);
    Arena arena = {};
    add_values(&state, "\"1\" \"n/a\" null", &arena);
    cr_expect_eq(state.not_numbers.count, 1);
    cr_expect_str_eq(state.not_numbers.first, "\"n/a\" in sum(x)");
    state_free(&state);
    aggregates_free(aggregates);
    arena_free(&arena);
}

static int64_t estimate_afresh(const Aggregates *aggregates, const TestEvent *events, size_t count, Arena *arena)
{
    WindowState state = state_new(aggregates);
    state_add(&state, events, 0, count);
    int64_t estimate = state_output(&state, 0, arena).integer;
    state_free(&state);
    return estimate;
}

Test(examples, a_distinct_estimate_does_not_depend_on_how_often_it_is_asked_for)
{
    enum {
        ADDED = 9000,
        EVENTS = 2 * ADDED
    };
    static TestEvent events[EVENTS];
    for (int i = 0; i < EVENTS; i++)
        events[i].x = value_int(i);
    Aggregates *aggregates = compile_outputs("approx_count_distinct(x)");
    WindowState state = state_new(aggregates), other = state_new(aggregates);
    Arena arena = {};
    for (size_t added = 0; added < ADDED; added += 500) {
        state_add(&state, events, added, 500);
        cr_assert_eq(state_output(&state, 0, &arena).integer, estimate_afresh(aggregates, events, added + 500, &arena));
    }
    state_add(&other, events, ADDED, EVENTS - ADDED);
    aggregates_merge(aggregates, state.bytes, other.bytes, &state.heap_bytes);
    cr_expect_eq(state_output(&state, 0, &arena).integer, estimate_afresh(aggregates, events, EVENTS, &arena));
    state_free(&state);
    state_free(&other);
    aggregates_free(aggregates);
    arena_free(&arena);
}

Test(examples, percentiles_do_not_depend_on_how_often_they_are_asked_for)
{
    enum {
        EVENTS = 3000
    };
    static TestEvent events[EVENTS];
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < EVENTS; i++) {
        int number = g_rand_int_range(random, -200, 200) + (i > EVENTS / 2 ? i : 0);
        events[i].x = i % 3 ? value_int(number) : value_float(number / 2.0);
    }
    Arena arena = {};
    Aggregates *aggregates = compile_outputs("percentile(x, 0); median(x); percentile(x, 0.99); percentile(x, 1)");
    WindowState often = state_new(aggregates);
    for (size_t done = 0, step; done < EVENTS - 100; done += step) {
        step = g_rand_int_range(random, 0, 50) ? (size_t)g_rand_int_range(random, 1, 4) : 100;
        state_add(&often, events, done, step);
        WindowState once = state_new(aggregates);
        state_add(&once, events, 0, done + step);
        for (size_t output = 0; output < 4; output++)
            cr_assert_eq(value_compare(state_output(&often, output, &arena), state_output(&once, output, &arena)), 0);
        state_free(&once);
        arena_reset(&arena);
    }
    state_free(&often);
    aggregates_free(aggregates);
    arena_free(&arena);
}
