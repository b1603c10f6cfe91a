#include "engine/window/grid.h"

#include <criterion/criterion.h>
#include <glib.h>

static Millis utc(int year, int month, int day, int hour)
{
    return days_from_date(year, month, day) * DAY + hour * HOUR;
}

typedef struct {
    size_t count;
    Interval first, last;
} Found;

static Found windows_at(WindowShape shape, const char *zone_name, Millis time)
{
    Error error;
    Zone *zone = zone_name ? zone_open(zone_name, &error) : nullptr;
    Grid grid = grid_of(&shape, zone);
    cr_assert(grid_check(&grid, &error), "%s", error.detail);
    Slice slice = grid_slice_at(&grid, time);
    Found found = {};
    for (int64_t number = slice.first; number <= slice.last; number++) {
        if (!grid_has_window(&grid, number))
            continue;
        found.last = grid_window(&grid, number);
        if (!found.count++)
            found.first = found.last;
    }
    if (zone)
        zone_close(zone);
    return found;
}

static void assert_tumbles(Period size, const char *zone, Millis time, Millis start, Millis end)
{
    Found found = windows_at((WindowShape){.type = WINDOW_TUMBLING, .size = size}, zone, time);
    cr_assert(found.count == 1 && found.first.start == start && found.first.end == end, "%s to %s",
              time_text(found.first.start).text, time_text(found.first.end).text);
}

Test(calendar, days_follow_the_clocks)
{
    Period day = {.days = 1};
    assert_tumbles(day, "America/New_York", utc(2024, 3, 10, 4), utc(2024, 3, 9, 5), utc(2024, 3, 10, 5));
    assert_tumbles(day, "America/New_York", utc(2024, 3, 11, 3), utc(2024, 3, 10, 5), utc(2024, 3, 11, 4));
    assert_tumbles(day, "America/New_York", utc(2024, 11, 4, 4), utc(2024, 11, 3, 4), utc(2024, 11, 4, 5));
    /* Havana skips midnight, and Samoa once skipped a day. */
    assert_tumbles(day, "America/Havana", utc(2024, 3, 10, 5), utc(2024, 3, 10, 5), utc(2024, 3, 11, 4));
    assert_tumbles(day, "Pacific/Apia", utc(2011, 12, 30, 10), utc(2011, 12, 30, 10), utc(2011, 12, 31, 10));
}

Test(calendar, weeks_months_and_years)
{
    assert_tumbles((Period){.weeks = 1}, "UTC", utc(2024, 3, 10, 4), utc(2024, 3, 4, 0), utc(2024, 3, 11, 0));
    assert_tumbles((Period){.months = 1}, nullptr, utc(2024, 2, 29, 23), utc(2024, 2, 1, 0), utc(2024, 3, 1, 0));
    assert_tumbles((Period){.months = 3}, nullptr, utc(1969, 11, 5, 0), utc(1969, 10, 1, 0), utc(1970, 1, 1, 0));
    assert_tumbles((Period){.months = 12}, "Asia/Tokyo", utc(2023, 12, 31, 15), utc(2023, 12, 31, 15),
                   utc(2024, 12, 31, 15));
}

Test(calendar, a_period_has_as_many_steps_as_fit)
{
    WindowShape hourly = {.type = WINDOW_CUMULATING, .size.days = 1, .slide.millis = HOUR};
    cr_assert_eq(windows_at(hourly, "America/New_York", utc(2024, 3, 10, 5)).count, 23);
    cr_assert_eq(windows_at(hourly, "America/New_York", utc(2024, 11, 3, 4)).count, 25);
    WindowShape daily = {.type = WINDOW_CUMULATING, .size.months = 1, .slide.days = 1};
    Found february = windows_at(daily, nullptr, utc(2024, 2, 1, 0));
    cr_assert(february.count == 29 && february.first.end == utc(2024, 2, 2, 0) &&
              february.last.end == utc(2024, 3, 1, 0));
}

static bool holds(const Grid *grid, int64_t number, Millis time)
{
    Interval window = grid_window(grid, number);
    return window.start <= time && time < window.end;
}

static bool slice_is_right(const Grid *grid, Millis time)
{
    Slice slice = grid_slice_at(grid, time);
    bool right =
        slice.span.start <= time && time < slice.span.end && slice.last - slice.first < grid_widest_slice(grid);
    for (int64_t number = slice.first - 2; number <= slice.last + 2; number++) {
        bool inside = number >= slice.first && number <= slice.last;
        right &= holds(grid, number, slice.span.start) == inside && holds(grid, number, slice.span.end - 1) == inside;
    }
    return right;
}

Test(calendar, a_slice_names_exactly_the_windows_that_hold_it)
{
    static const char *const ZONES[] = {"America/New_York", "Pacific/Apia", "Australia/Lord_Howe"};
    static const WindowShape SHAPES[] = {
        {.type = WINDOW_TUMBLING, .size.days = 1, .offset = 2 * HOUR + 30 * MINUTE},
        {.type = WINDOW_SLIDING, .size.days = 1, .slide.millis = HOUR},
        {.type = WINDOW_SLIDING, .size.months = 1, .slide.days = 1, .offset = -5 * HOUR},
        {.type = WINDOW_SLIDING, .size.weeks = 1, .slide.months = 1},
        {.type = WINDOW_SLIDING, .size.millis = 2 * HOUR, .slide.days = 1, .offset = HOUR},
        {.type = WINDOW_CUMULATING, .size.weeks = 1, .slide.millis = 6 * HOUR},
        {.type = WINDOW_CUMULATING, .size.months = 12, .slide.months = 3, .offset = 30 * DAY},
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t z = 0; z < G_N_ELEMENTS(ZONES); z++) {
        Zone *zone = zone_open(ZONES[z], &(Error){});
        for (size_t s = 0; s < G_N_ELEMENTS(SHAPES); s++) {
            Grid grid = grid_of(&SHAPES[s], zone);
            bool right = slice_is_right(&grid, TIME_MIN) && slice_is_right(&grid, TIME_MAX);
            Millis time = utc(2011, 9, 1, 0);
            for (; right && time < utc(2012, 5, 1, 0); time += g_rand_int_range(random, 1, 48) * HOUR / 2)
                right = slice_is_right(&grid, time);
            cr_assert(right, "shape %zu in %s, just before %s", s, ZONES[z], time_text(time).text);
        }
        zone_close(zone);
    }
}
