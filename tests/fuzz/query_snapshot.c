/* Damages a real snapshot, so that the fuzzer starts deep in the format, and then uses whatever loads.
 *
 * The input is a byte that picks the query, a byte that seeds its history, and edits of three bytes each: where (two),
 * and what to put there. */
#include "tests/support/query_samples.h"

enum {
    HISTORY_INPUTS = 12,
    EDIT_BYTES = 3
};

static void play(QueryDriver *driver, GRand *random, Millis *time, int inputs)
{
    for (int i = 0; i < inputs; i++) {
        SampleInput sample = sample_input(random, driver->plan, time);
        driver->now.wall += sample.pause;
        driver->now.service += sample.pause;
        sample_apply(driver, &sample);
    }
}

/* Damaged keys make entries that cannot be shown, which the driver would take for a fault. */
static void discard_block([[maybe_unused]] void *context, [[maybe_unused]] FeedKind feed,
                          [[maybe_unused]] Buffer *block, [[maybe_unused]] uint32_t count)
{
}

static void discard_events([[maybe_unused]] void *context, [[maybe_unused]] Buffer *events,
                           [[maybe_unused]] uint64_t next_number, [[maybe_unused]] Millis watermark)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    QueryDriver *driver = sample_query(data[0] % sample_query_count());
    g_autoptr(GRand) random = g_rand_new_with_seed(data[1]);
    Millis time = 0;
    play(driver, random, &time, HISTORY_INPUTS);

    Buffer saved = {};
    query_save(driver->query, &saved);
    for (const uint8_t *edit = data + 2; edit + EDIT_BYTES <= data + size; edit += EDIT_BYTES)
        saved.data[(size_t)(edit[0] | edit[1] << 8) % saved.length] = (char)edit[2];
    Query *loaded = query_load(driver->plan, buffer_bytes(&saved));
    if (loaded) {
        query_free(driver->query);
        driver->query = loaded;
        driver->output = (QueryOutput){.block = discard_block, .into = discard_events};
        driver_status(driver);
        driver_windows(driver);
        query_oldest_open_arrival(loaded);
        play(driver, random, &time, 3);
        driver_apply(driver, (Input){.kind = INPUT_END}, nullptr);
    }
    buffer_free(&saved);
    driver_free(driver);
    return 0;
}
