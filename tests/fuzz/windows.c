/* The first byte chooses the rules. The rest is refused as saved windows, or gives windows that work and save again. */
#include "engine/window/windows.h"

#include <glib.h>

static const WindowShape SHAPES[] = {
    {.type = WINDOW_TUMBLING, .size.millis = 10, .fill = 30},
    {.type = WINDOW_SLIDING, .size.millis = 25, .slide.millis = 4, .fill = 30},
    {.type = WINDOW_CUMULATING, .size.millis = 20, .slide.millis = 5},
    {.type = WINDOW_CUMULATING, .size.months = 1, .slide.days = 1},
    {.type = WINDOW_SESSION, .gap = 5, .max_size = 20},
    {.type = WINDOW_COUNT, .count_size = 5, .count_slide = 2},
    {.type = WINDOW_COUNT, .count_size = 2, .count_slide = 3},
    {.type = WINDOW_GLOBAL},
};

static void check_firings(void *context [[maybe_unused]], const Firing *firings, void *const *states [[maybe_unused]],
                          size_t count)
{
    for (size_t i = 0; i < count; i++)
        g_assert_true(firings[i].window.start < firings[i].window.end || firings[i].window.start == TIME_NONE);
}

static void ignore_late(void *context [[maybe_unused]], uint32_t row [[maybe_unused]])
{
}

static void use(Windows *windows, const WindowRules *rules)
{
    static const Key KEYS[3] = {};
    static const Millis TIMES[] = {1, 9, 4};
    static const uint32_t ROWS[] = {0, 1, 2};
    WindowSink sink = {.fired = check_firings, .late = ignore_late};
    Arena scratch = {};
    Rows rows = {.count = G_N_ELEMENTS(ROWS), .times = TIMES, .scratch = &scratch};
    WindowEvents events = {.keys = KEYS, .times = TIMES, .input = aggregates_prepare(rules->aggregates, &rows, 0)};
    windows_list(windows, windows_open_count(windows), &sink);
    windows_add(windows, &events, ROWS, rows.count, &sink);
    windows_fire_changed(windows, &sink);
    windows_close_partial(windows, &sink);
    if (windows_next_due(windows) <= TIME_MAX)
        windows_advance(windows, windows_next_due(windows) + 100, &sink);
    arena_free(&scratch);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    if (length == 0)
        return 0;
    Aggregates *aggregates = aggregates_new();
    g_assert_true(aggregates_add_output(aggregates, "count(*)", &(ExprScope){}, &(Error){}));
    WindowRules rules = {.shape = SHAPES[data[0] % G_N_ELEMENTS(SHAPES)],
                         .aggregates = aggregates,
                         .allowed_lateness = data[0] & 0x10 ? 7 : 0,
                         .trigger_count = data[0] & 0x20 ? 2 : 0,
                         .purge = data[0] & 0x40};
    Reader reader = reader_of((Bytes){(const char *)data + 1, length - 1});
    Windows *windows = windows_load(&rules, &reader);
    g_assert_true(reader.failed == !windows);
    if (windows) {
        use(windows, &rules);
        Buffer saved = {};
        windows_save(windows, &saved);
        buffer_free(&saved);
    }
    windows_free(windows);
    aggregates_free(aggregates);
    return 0;
}
