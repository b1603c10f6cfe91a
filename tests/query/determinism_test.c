/* A query's output depends on its inputs alone: not on extra ticks, snapshots or being looked at. */
#include "tests/support/query_samples.h"

#include <criterion/criterion.h>

enum {
    SEEDS = 25,
    INPUTS = 80
};

static void disturb(QueryDriver *driver, GRand *random)
{
    if (g_rand_boolean(random))
        driver_reload(driver);
    if (g_rand_boolean(random)) {
        driver_windows(driver);
        cr_assert(g_str_has_suffix(driver_status(driver).waiting_for, "."));
        query_oldest_open_arrival(driver->query);
    }
}

/* Whatever a tick brings must have been announced, or the runtime would never have written it. */
static void wait_in_steps(QueryDriver *driver, GRand *random, Millis pause)
{
    while (pause > 0) {
        Millis step = g_rand_int_range(random, 1, (int)pause + 1);
        Stamp deadline = query_next_deadline(driver->query);
        driver_wait(driver, step);
        cr_assert(!driver->outcome.results || deadline.wall <= driver->now.wall ||
                  deadline.service <= driver->now.service);
        deadline = query_next_deadline(driver->query);
        cr_assert(deadline.wall > driver->now.wall && deadline.service > driver->now.service);
        disturb(driver, random);
        pause -= step;
    }
}

static void expect_same(const char *plain, const char *disturbed, size_t number, unsigned seed)
{
    cr_assert(strcmp(plain, disturbed) == 0, "query %zu, seed %u:\n%s\nbut when disturbed:\n%s", number, seed, plain,
              disturbed);
}

static uint64_t compare_runs(size_t number, unsigned seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    QueryDriver *plain = sample_query(number), *disturbed = sample_query(number);
    Millis time = -10 * SECOND;
    for (int i = 0; i < INPUTS; i++) {
        SampleInput sample = sample_input(random, plain->plan, &time);
        sample.input.kind = i == INPUTS - 1 ? INPUT_END : sample.input.kind;
        wait_in_steps(disturbed, random, sample.pause);
        disturbed->now.wall += sample.downtime;
        plain->now = disturbed->now;
        sample_apply(plain, &sample);
        sample_apply(disturbed, &sample);
        disturb(disturbed, random);
        for (FeedKind feed = 0; feed < FEED_COUNT; feed++)
            expect_same(driver_take(plain, feed), driver_take(disturbed, feed), number, seed);
        expect_same(driver_take_into(plain), driver_take_into(disturbed), number, seed);
        cr_assert_eq(plain->outcome.watermark, disturbed->outcome.watermark, "query %zu, seed %u", number, seed);
    }
    uint64_t results = plain->next[FEED_RESULTS] - 1;
    driver_free(plain);
    driver_free(disturbed);
    return results;
}

Test(determinism, ticks_snapshots_and_inspection_change_nothing)
{
    for (size_t number = 0; number < sample_query_count(); number++) {
        uint64_t results = 0;
        for (unsigned seed = 1; seed <= SEEDS; seed++)
            results += compare_runs(number, seed);
        cr_expect_gt(results, 10 * SEEDS, "query %zu hardly fires", number);
    }
}

Test(determinism, a_snapshot_cut_short_is_refused)
{
    for (size_t number = 0; number < sample_query_count(); number++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(1);
        QueryDriver *driver = sample_query(number);
        Millis time = 0;
        for (int i = 0; i < 10; i++) {
            SampleInput sample = sample_input(random, driver->plan, &time);
            sample_apply(driver, &sample);
        }
        Buffer saved = {};
        query_save(driver->query, &saved);
        for (size_t length = 0; length < saved.length; length++)
            cr_assert_null(query_load(driver->plan, (Bytes){saved.data, length}));
        buffer_free(&saved);
        driver_free(driver);
    }
}
