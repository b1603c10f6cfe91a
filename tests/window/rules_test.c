#include "tests/window/player.h"

#include <criterion/criterion.h>

#define assert_lines(actual, expected) check_lines(actual, expected, __LINE__)

static void check_lines(const char *actual, const char *expected, int line)
{
    cr_assert_str_eq(actual, expected, "line %d gave:\n%s", line, actual);
}

static WindowShape tumbling(Millis size)
{
    return (WindowShape){.type = WINDOW_TUMBLING, .size.millis = size};
}

static WindowShape sliding(Millis size, Millis slide)
{
    return (WindowShape){.type = WINDOW_SLIDING, .size.millis = size, .slide.millis = slide};
}

static WindowShape session(Millis gap, Millis max_size)
{
    return (WindowShape){.type = WINDOW_SESSION, .gap = gap, .max_size = max_size};
}

static WindowShape counted(uint64_t size, uint64_t slide)
{
    return (WindowShape){.type = WINDOW_COUNT, .count_size = size, .count_slide = slide};
}

Test(fixed, fires_then_takes_stragglers_then_closes)
{
    g_autoptr(Player) player = player_new((WindowRules){.shape = tumbling(10), .allowed_lateness = 5}, false);
    assert_lines(add_events(player, AT(-1), AT(0), AT(9)), "");
    cr_assert_eq(windows_next_due(player->windows), -1);
    cr_assert_eq(windows_closing_watermark(player->windows), 14);
    cr_assert_eq(windows_earliest_time(player->windows), -10);
    assert_lines(player_advance(player, 8), "a [-10,0) on_time final 1 1 1\n");
    assert_lines(player_advance(player, 9), "a [0,10) on_time 2 2 1\n");
    assert_lines(add_events(player, AT(3), AT(4), AT(-2)),
                 "a [0,10) late 3 3 1 replaces [0,10)\na [0,10) late 4 4 1 replaces [0,10)\nlate -2\n");
    assert_lines(player_advance(player, 13), "");
    assert_lines(player_advance(player, 14), "closed a [0,10)\n");
    assert_lines(add_events(player, AT(9)), "late 9\n");
}

Test(fixed, an_event_between_windows_is_late_only_behind_the_watermark)
{
    g_autoptr(Player) player = player_new((WindowRules){.shape = sliding(2, 10)}, false);
    player_advance(player, 5);
    assert_lines(add_events(player, AT(5), AT(6)), "late 5\n");
    cr_assert_eq(windows_open_count(player->windows), 0);
}

Test(fixed, final_only_fires_once_as_the_window_closes)
{
    g_autoptr(Player) player =
        player_new((WindowRules){.shape = tumbling(10), .allowed_lateness = 5, .final_only = true}, false);
    add_events(player, AT(1));
    assert_lines(player_advance(player, 13), "");
    assert_lines(add_events(player, AT(2)), "");
    assert_lines(player_fire(player), "");
    assert_lines(player_advance(player, 14), "a [0,10) on_time final 2 2 1\n");
}

Test(fixed, a_purged_window_fires_again_only_with_new_events)
{
    g_autoptr(Player) player =
        player_new((WindowRules){.shape = tumbling(10), .trigger_count = 2, .purge = true}, false);
    assert_lines(add_events(player, AT(1), AT(2), AT(11), AT(12), AT(13)),
                 "a [0,10) early final 2 2 1\na [10,20) early final 2 2 1\n");
    assert_lines(player_advance(player, 19), "a [10,20) on_time final 1 1 1\n");
}

Test(fixed, a_signal_fires_only_what_changed)
{
    g_autoptr(Player) player = player_new((WindowRules){.shape = sliding(20, 10)}, false);
    add_events(player, AT(1));
    player_fire(player);
    assert_lines(player_fire(player), "");
    add_events(player, AT(11));
    assert_lines(player_fire(player), "a [0,20) early 2 2 1 replaces [0,20)\na [10,30) early 1 1 1 replaces [10,30)\n");
}

Test(fixed, fill_fires_empty_windows_for_a_while_after_an_event)
{
    WindowRules rules = {.shape = tumbling(10)};
    rules.shape.fill = 15;
    g_autoptr(Player) player = player_new(rules, false);
    add_events(player, AT(1), AT(25), AT(1000));
    assert_lines(player_advance(player, 30),
                 "a [0,10) on_time final 1 1 1\na [10,20) on_time final 0 null null\na [20,30) on_time final 1 1 1\n");
    assert_lines(player_advance(player, 999),
                 "a [30,40) on_time final 0 null null\na [40,50) on_time final 0 null null\n");
}

Test(fixed, a_day_sliding_by_ten_seconds_is_one_slice)
{
    g_autoptr(Player) player = player_new((WindowRules){.shape = sliding(DAY, 10 * SECOND)}, false);
    add_events(player, AT(1));
    cr_assert_eq(windows_open_count(player->windows), 8640);
    size_t results = 0;
    for (const char *text = player_advance(player, TIME_NEVER); *text; text++)
        results += *text == '\n';
    cr_assert_eq(results, 8640);
    cr_assert_lt(player->peak_bytes, 2000);
    cr_assert_lt(player->largest_call, 1000);
}

Test(fixed, a_jump_skips_empty_time)
{
    g_autoptr(Player) player = player_new((WindowRules){.shape = sliding(2, 1)}, false);
    add_events(player, AT(TIME_MIN), AT(TIME_MAX));
    assert_lines(player_advance(player, TIME_NEVER), "a [-62135596800001,-62135596799999) on_time final 1 1 1\n"
                                                     "a [-62135596800000,-62135596799998) on_time final 1 1 1\n"
                                                     "a [253402300799998,253402300800000) on_time final 1 1 1\n"
                                                     "a [253402300799999,253402300800001) on_time final 1 1 1\n");
}

Test(session, a_straggler_replaces_the_sessions_it_joins)
{
    g_autoptr(Player) player = player_new((WindowRules){.shape = session(5, 0), .allowed_lateness = 60}, false);
    add_events(player, AT(0), AT(8));
    assert_lines(player_advance(player, 20), "a [0,5) on_time 1 1 1\na [8,13) on_time 1 1 1\n");
    assert_lines(add_events(player, AT(4)), "a [0,13) late 3 3 1 replaces [8,13) [0,5)\n");
    assert_lines(add_events(player, {"a", 13, 1, 20}), "");
    assert_lines(player_advance(player, 32), "a [0,33) on_time 4 4 1 replaces [0,13)\n");
    assert_lines(player_advance(player, 92), "closed a [0,33)\n");
}

Test(session, lateness_is_judged_after_merging)
{
    g_autoptr(Player) player = player_new((WindowRules){.shape = session(5, 0)}, false);
    add_events(player, AT(10));
    player_advance(player, 12);
    assert_lines(add_events(player, AT(4), AT(5), AT(4)), "late 4\n");
    assert_lines(player_advance(player, 14), "a [4,15) on_time final 3 3 1\n");
}

Test(session, an_event_whose_window_equals_a_merged_one_joins_it)
{
    g_autoptr(Player) player = player_new((WindowRules){.shape = session(0, 0)}, false);
    add_events(player, {"a", 0, 1, 3}, {"a", 2, 1, 3}, {"a", 0, 1, 5});
    assert_lines(player_advance(player, 4), "a [0,5) on_time final 3 3 1\n");
}

Test(session, max_size_ends_it)
{
    g_autoptr(Player) player = player_new((WindowRules){.shape = session(5, 10)}, false);
    add_events(player, AT(0), AT(4), AT(8), AT(10), AT(9), AT(-2));
    assert_lines(player_advance(player, 100),
                 "a [-2,0) on_time final 1 1 1\na [0,10) on_time final 4 4 1\na [10,15) on_time final 1 1 1\n");
}

Test(count, slides_over_the_last_events)
{
    g_autoptr(Player) player = player_new((WindowRules){.shape = counted(3, 2)}, false);
    assert_lines(add_events(player, {"a", 0, 1, 0}, {"a", 0, 2, 0}, {"a", 0, 4, 0}, {"a", 0, 8, 0}, {"a", 0, 16, 0}),
                 "a - on_time final 2 3 2\na - on_time final 3 14 8\n");
    assert_lines(player_close_partial(player), "a - on_time final 2 24 16\n");
    cr_assert_eq(windows_open_count(player->windows), 0);
}

Test(count, a_slide_above_the_size_skips_events)
{
    g_autoptr(Player) player = player_new((WindowRules){.shape = counted(1, 2)}, false);
    assert_lines(add_events(player, {"a", 0, 1, 0}, {"a", 0, 2, 0}, {"a", 0, 4, 0}), "a - on_time final 1 2 2\n");
    assert_lines(player_close_partial(player), "");
}

Test(global, each_firing_replaces_the_last)
{
    g_autoptr(Player) player = player_new((WindowRules){.shape.type = WINDOW_GLOBAL, .trigger_when = true}, false);
    assert_lines(add_events(player, AT(0), AT(0), AT(0), AT(0)), "a - on_time 3 3 1 replaces -\n");
    assert_lines(player_close_partial(player), "");
    assert_lines(player_fire(player), "a - on_time 4 4 1 replaces -\n");
}

static void assert_refused(WindowRules rules, const char *pointer)
{
    Error error;
    cr_assert_not(window_rules_check(&rules, &error));
    cr_assert_str_eq(error.pointer, pointer);
}

Test(rules, what_cannot_work_is_refused)
{
    Error error;
    cr_assert(window_rules_check(&(WindowRules){.shape = sliding(MAX_WINDOWS_PER_EVENT, 1)}, &error));
    assert_refused((WindowRules){.shape = sliding(MAX_WINDOWS_PER_EVENT + 1, 1)}, "/window/slide");
    assert_refused((WindowRules){.shape = {.type = WINDOW_TUMBLING, .size.millis = 1, .fill = MAX_FILLED_WINDOWS + 1}},
                   "/window/fill");
    assert_refused((WindowRules){.shape = counted(MAX_WINDOWS_PER_EVENT + 1, 1)}, "/window/slide");
    assert_refused((WindowRules){.shape = {.type = WINDOW_CUMULATING, .size.millis = 10, .slide.millis = 3}},
                   "/window/step");
    assert_refused((WindowRules){.shape = {.type = WINDOW_CUMULATING, .size.months = 1, .slide.weeks = 1}},
                   "/window/step");
    assert_refused((WindowRules){.shape.type = WINDOW_GLOBAL, .final_only = true}, "/emit");
    assert_refused((WindowRules){.shape = tumbling(10), .final_only = true, .trigger_count = 1}, "/emit");
}
