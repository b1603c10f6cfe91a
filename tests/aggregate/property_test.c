/* Seeded events, spread over states that are merged, saved and finished at random, against naive computations. */
#include "tests/aggregate/window_state.h"

#include <math.h>

enum {
    MOST_EVENTS = 600,
    PIECES = 4
};

static const char OUTPUTS[] =
    "count(x); sum(x); avg(x); variance(x); min(x); max(x); count_distinct(x); percentile(x, 0.3);"
    "first(y); last(y); arg_min(y, x); arg_max(y, x); collect(y, 5);"
    "approx_count_distinct(x); approx_percentile(x, 0.9)";

enum {
    COUNT,
    SUM,
    AVG,
    VARIANCE,
    MINIMUM,
    MAXIMUM,
    DISTINCT,
    PERCENTILE,
    FIRST,
    LAST,
    ARG_MIN,
    ARG_MAX,
    COLLECT,
    APPROX_DISTINCT,
    APPROX_PERCENTILE,
    OUTPUT_COUNT
};

/* x is null, an integer or a float; y is text that starts with the event's arrival. */
static size_t make_events(GRand *dice, TestEvent *events, Arena *arena)
{
    size_t count = (size_t)g_rand_int_range(dice, 8, g_rand_boolean(dice) ? 20 : MOST_EVENTS);
    int spread = g_rand_boolean(dice) ? 5 : 100000;
    for (size_t i = 0; i < count; i++) {
        int number = g_rand_int_range(dice, -spread, spread), form = g_rand_int_range(dice, i < 2, 8);
        g_autofree char *name = g_strdup_printf("%04zu%*s", i, g_rand_int_range(dice, 0, 70), "");
        events[i] = (TestEvent){.x = form > 2 ? value_int(number) : value_float(number / 4.0),
                                .y = value_text(bytes_of(arena_copy(arena, bytes_of(name)))),
                                .time = g_rand_int_range(dice, -10, 10)};
        if (form == 0)
            events[i].x = value_null();
    }
    return count;
}

static WindowState aggregate_in_pieces(GRand *dice, const Aggregates *aggregates, const TestEvent *events, size_t count,
                                       Arena *arena)
{
    WindowState pieces[PIECES];
    for (size_t i = 0; i < PIECES; i++)
        pieces[i] = state_new(aggregates);
    for (size_t done = 0, step; done < count; done += step) {
        WindowState *piece = &pieces[g_rand_int_range(dice, 0, PIECES)];
        step = (size_t)g_rand_int_range(dice, 1, (int)(count - done) / 2 + 2);
        state_add(piece, events, done, step);
        if (g_rand_boolean(dice))
            state_output(piece, 0, arena);
        if (g_rand_boolean(dice))
            state_reload(piece);
    }
    for (int i = PIECES - 1; i > 0; i--) {
        WindowState *into = &pieces[g_rand_int_range(dice, 0, i)];
        aggregates_merge(aggregates, into->bytes, pieces[i].bytes, &into->heap_bytes);
        state_free(&pieces[i]);
    }
    return pieces[0];
}

static int by_time(const void *left, const void *right)
{
    const TestEvent *first = left, *second = right;
    return first->time != second->time ? (int)(first->time - second->time) : value_compare(first->y, second->y);
}

static int by_x(const void *left, const void *right)
{
    const TestEvent *first = left, *second = right;
    int order = value_compare(first->x, second->x);
    return order ? order : value_compare(first->y, second->y);
}

static void expect_by_time(TestEvent *events, size_t count, Value *expected, Arena *arena)
{
    qsort(events, count, sizeof *events, by_time);
    expected[FIRST] = events[0].y;
    expected[LAST] = events[count - 1].y;
    g_autofree char *json = g_strdup_printf("[\"%s\",\"%s\",\"%s\",\"%s\",\"%s\"]", events[0].y.text, events[1].y.text,
                                            events[2].y.text, events[3].y.text, events[4].y.text);
    expected[COLLECT] = value_of_bytes(VALUE_JSON, bytes_of(arena_copy(arena, bytes_of(json))));
}

static void expect_by_x(TestEvent *events, size_t count, Value *expected)
{
    qsort(events, count, sizeof *events, by_x);
    for (; events->x.type == VALUE_NULL; events++)
        count--;
    double sum = 0, squares = 0;
    int64_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        sum += value_to_double(events[i].x);
        if (i == 0 || value_compare(events[i - 1].x, events[i].x) != 0) {
            distinct++;
            expected[ARG_MAX] = events[i].y;
        }
    }
    for (size_t i = 0; i < count; i++)
        squares += pow(value_to_double(events[i].x) - sum / count, 2);
    double place = 0.3 * (count - 1), lower = value_to_double(events[(size_t)place].x);
    expected[PERCENTILE] = value_float(lower + fmod(place, 1) * (value_to_double(events[(size_t)place + 1].x) - lower));
    expected[COUNT] = value_int((int64_t)count);
    expected[SUM] = value_float(sum);
    expected[AVG] = value_float(sum / count);
    expected[VARIANCE] = value_float(squares / (count - 1));
    expected[MINIMUM] = events[0].x;
    expected[MAXIMUM] = events[count - 1].x;
    expected[DISTINCT] = value_int(distinct);
    expected[ARG_MIN] = events[0].y;
}

static bool agree(Value actual, Value expected, double tolerance)
{
    if (!value_is_number(actual) || !value_is_number(expected))
        return value_compare(actual, expected) == 0;
    return fabs(value_to_double(actual) - value_to_double(expected)) <= tolerance * fabs(value_to_double(expected));
}

Test(properties, any_grouping_gives_the_naive_result)
{
    Aggregates *aggregates = compile_outputs(OUTPUTS);
    for (guint32 seed = 0; seed < 300; seed++) {
        g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
        Arena arena = {};
        TestEvent events[MOST_EVENTS];
        size_t count = make_events(dice, events, &arena);
        WindowState merged = aggregate_in_pieces(dice, aggregates, events, count, &arena),
                    whole = state_new(aggregates);
        state_add(&whole, events, 0, count);
        Value expected[OUTPUT_COUNT] = {[APPROX_DISTINCT] = state_output(&whole, APPROX_DISTINCT, &arena),
                                        [APPROX_PERCENTILE] = state_output(&whole, APPROX_PERCENTILE, &arena)};
        expect_by_time(events, count, expected, &arena);
        expect_by_x(events, count, expected);
        for (size_t output = 0; output < OUTPUT_COUNT; output++) {
            Value actual = state_output(&merged, output, &arena);
            if (!agree(actual, expected[output], output == VARIANCE || output == PERCENTILE ? 1e-10 : 0))
                cr_assert_fail("seed %u, output %zu: %s, not %s", seed, output, value_to_json(actual, &arena),
                               value_to_json(expected[output], &arena));
        }
        state_free(&merged);
        state_free(&whole);
        arena_free(&arena);
    }
    aggregates_free(aggregates);
}

Test(properties, an_integer_sum_is_exact_in_any_grouping)
{
    Aggregates *aggregates = compile_outputs("sum(x)");
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    Arena arena = {};
    for (int round = 0; round < 500; round++) {
        TestEvent events[12] = {};
        __int128 total = 0;
        for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
            events[i].x = value_int((int64_t)((uint64_t)g_rand_int(dice) << 32 | 12345));
            total += events[i].x.integer;
        }
        WindowState merged = aggregate_in_pieces(dice, aggregates, events, G_N_ELEMENTS(events), &arena);
        Value expected = total == (int64_t)total ? value_int((int64_t)total) : value_float((double)total);
        Value actual = state_output(&merged, 0, &arena);
        cr_assert(actual.type == expected.type && value_compare(actual, expected) == 0, "round %d", round);
        state_free(&merged);
    }
    arena_free(&arena);
    aggregates_free(aggregates);
}

Test(properties, sketches_stay_small_and_within_two_percent)
{
    Aggregates *exact = compile_outputs("count_distinct(x); percentile(y, 0.01); median(y); percentile(y, 0.999)");
    Aggregates *sketches = compile_outputs(
        "approx_count_distinct(x); approx_percentile(y, 0.01); approx_percentile(y, 0.5); approx_percentile(y, 0.999)");
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (size_t count = 2; count < 400000; count += count / 2) {
        Arena arena = {};
        TestEvent *events = arena_array(&arena, TestEvent, count);
        for (size_t i = 0; i < count; i++)
            events[i] = (TestEvent){value_int((int64_t)(count * count + i)),
                                    value_float(exp(g_rand_double_range(dice, -5, 9))), 0};
        WindowState truth = state_new(exact), whole = state_new(sketches);
        state_add(&truth, events, 0, count);
        state_add(&whole, events, 0, count);
        WindowState merged = aggregate_in_pieces(dice, sketches, events, count, &arena);
        for (size_t output = 0; output < 4; output++) {
            Value estimate = state_output(&merged, output, &arena);
            cr_expect(agree(estimate, state_output(&truth, output, &arena), 0.02), "%zu of %zu", output, count);
            cr_expect(agree(estimate, state_output(&whole, output, &arena), 0), "%zu of %zu", output, count);
        }
        cr_expect_lt(whole.heap_bytes, MIN(150 * count, 52000), "%zu events take %zu", count, whole.heap_bytes);
        state_free(&truth);
        state_free(&whole);
        state_free(&merged);
        arena_free(&arena);
    }
    aggregates_free(exact);
    aggregates_free(sketches);
}

Test(properties, a_damaged_state_can_be_used_or_cleared)
{
    Aggregates *aggregates = compile_outputs(OUTPUTS);
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    Arena arena = {};
    TestEvent events[MOST_EVENTS];
    make_events(dice, events, &arena);
    WindowState sound = state_new(aggregates);
    state_add(&sound, events, 0, 8);
    Buffer saved = {};
    aggregates_save(aggregates, sound.bytes, &saved);
    for (int round = 0; round < 4000; round++) {
        size_t place = (size_t)g_rand_int_range(dice, 0, (int)saved.length);
        bool is_cut = round % 4 == 0;
        g_autofree char *bytes = g_memdup2(saved.data, saved.length);
        bytes[place] = (char)g_rand_int(dice);
        Reader reader = reader_of((Bytes){bytes, is_cut ? place : saved.length});
        WindowState state = state_new(aggregates);
        aggregates_load(aggregates, state.bytes, &reader, &state.heap_bytes);
        cr_assert(reader.failed || !is_cut);
        if (!reader.failed) {
            state_add(&state, events, 0, 8);
            aggregates_merge(aggregates, state.bytes, sound.bytes, &state.heap_bytes);
            state_output(&state, 0, &arena);
        }
        state_free(&state);
    }
    buffer_free(&saved);
    state_free(&sound);
    arena_free(&arena);
    aggregates_free(aggregates);
}
