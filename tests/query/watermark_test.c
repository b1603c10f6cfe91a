#include "tests/query/story.h"

#include <glib.h>

TestSuite(watermark, .fini = end_story);

Test(watermark, silence_alone_fires_nothing)
{
    begin(ORDERED TUMBLING COUNT);
    send_events("1 2 3");
    cr_expect_eq(query_next_deadline(story->query).service, TIME_NEVER);
    driver_wait(story, DAY);
    expect_results("");
    expect_waiting_for("an event stamped 1970-01-01T00:00:10.000Z or later");
    expect_waiting_for("watermark.quiet_after");
}

Test(watermark, a_quiet_stream_moves_on_with_the_clock)
{
    begin(WATERMARK(", 'quiet_after': '2s'") TUMBLING COUNT);
    send_events("1 2 3");
    wait_for(7 * SECOND - 1);
    expect_results("");
    wait_for(1);
    expect_results("[0,10)=3");
    wait_for(DAY);
    send_events("4");
    expect_results("");
    expect_late("late@4");
}

Test(watermark, downtime_is_not_silence)
{
    begin(WATERMARK(", 'quiet_after': '2s', 'sources': ['a', 'b']") TUMBLING COUNT);
    send_from("a", "1 12");
    story->now.wall += DAY;
    driver_wait(story, SECOND);
    expect_results("");
}

Test(watermark, an_event_dated_tomorrow_moves_nothing)
{
    begin(ORDERED TUMBLING COUNT);
    send_events("%ld %ld %ld", START - 9, START + 86400, START - 8);
    cr_expect_eq(story->outcome.future, 1);
    expect_part(story->outcome.detail, "1d ahead of the server's clock", __LINE__);
    expect_late("future@+86400");
    send_events("%ld %ld", START - 7, START);
    expect_results("[-10,+0)=3");
}

Test(watermark, a_fast_clock_makes_nobody_late)
{
    begin(ORDERED TUMBLING COUNT);
    send_events("%ld", START + 240);
    wait_for(SECOND);
    send_events("%ld", START + 1);
    expect_late("");
    cr_expect_eq(story->outcome.watermark, story->now.wall - 1);

    begin(WATERMARK(", 'max_future': 'never'") TUMBLING COUNT);
    send_events("%ld %ld", START, START + 86400);
    expect_results("[+0,+10)=1");
}

Test(watermark, a_listed_source_is_waited_for_until_idle)
{
    begin(WATERMARK(", 'sources': ['a', 'b']") TUMBLING COUNT);
    wait_for(30 * SECOND);
    send_from("a", "1 12");
    wait_for(30 * SECOND - 1);
    expect_results("");
    expect_waiting_for("held by source 'b', which has sent nothing usable yet");
    wait_for(1);
    expect_results("[0,10)=1");
    cr_expect(driver_status(story).sources[1].idle && !driver_status(story).sources[0].idle);
}

Test(watermark, a_source_that_returns_holds_it_but_cannot_lower_it)
{
    begin(ORDERED TUMBLING COUNT);
    send_from("a", "1");
    send_from("b", "25");
    wait_for(MINUTE);
    expect_results("[0,10)=1");
    send_from("a", "2");
    expect_late("late@2");
    send_from("b", "45");
    expect_results("");
    promise("a", 0, 29.999);
    expect_results("[20,30)=1");
}

Test(watermark, advances_by_batch_event_or_period)
{
    begin(ORDERED TUMBLING COUNT);
    send_events("1 12 2");
    expect_results("[0,10)=2");

    begin(WATERMARK(", 'advance': 'event'") TUMBLING COUNT);
    send_events("1 12 2 null 3");
    expect_results("[0,10)=1");
    expect_late("late@2; invalid; late@3");

    begin(WATERMARK(", 'advance': '200ms'") TUMBLING COUNT);
    send_events("1 12");
    expect_waiting_for("every 200ms (watermark.advance)");
    wait_for(199);
    send_events("2");
    wait_for(1);
    expect_results("[0,10)=2");
}

Test(watermark, comes_from_a_field)
{
    begin(TIME "'watermark': {'field': 'v'}, " TUMBLING COUNT);
    send_events("1 500");
    expect_waiting_for("an event whose 'v' (watermark.field) is 1970-01-01T00:00:09.999Z or later");
    send_events("2=%ld", START + 86400);
    expect_results("");
    send_events("3=10");
    expect_results("[0,10)=3");
}

Test(watermark, a_hold_lets_a_backfill_come_in_any_order)
{
    begin(WATERMARK(", 'advance': 'event', 'quiet_after': '1s'") TUMBLING COUNT);
    send_held("a", "25 1");
    send_from("b", "50");
    wait_for(HOUR - 1);
    expect_waiting_for("hold=true");
    send_held("a", "2");
    expect_results("");
    send_from("a", "26 3");
    expect_results("[0,10)=3");
    expect_late("");

    begin(ORDERED TUMBLING COUNT);
    send_held("a", "25 1");
    send_from("a", "[]");
    expect_results("[0,10)=1");
}

Test(watermark, an_abandoned_hold_ends_after_an_hour)
{
    begin(ORDERED TUMBLING COUNT);
    send_held("a", "1");
    send_from("b", "12");
    wait_for(HOUR - 1);
    expect_results("");
    wait_for(1);
    expect_results("[0,10)=1");
}

Test(watermark, dropped_events_move_it_and_are_never_late)
{
    begin(ORDERED "'where': 'v > 0', " TUMBLING COUNT);
    send_events("1=1 2=0 12=0");
    expect_results("[0,10)=1");
    send_events("3=0 null=0 4=1 null=1");
    expect_late("late@4; invalid");
}

Test(watermark, the_longest_idle_of_too_many_sources_is_forgotten)
{
    begin(ORDERED TUMBLING COUNT);
    for (int i = 0; i < 10005; i++) {
        g_autofree char *name = g_strdup_printf("%05d", i);
        promise(name, 0, i);
    }
    QueryStatus status = driver_status(story);
    cr_expect_eq(status.source_count, 10000);
    cr_expect_str_eq(status.sources[0].name, "00005");
    cr_expect_eq(status.watermark, 5 * SECOND);
}

Test(watermark, a_union_waits_for_each_stream)
{
    begin("'stream': ['a', 'b'], " ORDERED TUMBLING COUNT);
    send_events("1 12");
    expect_waiting_for("held by stream 'b'");
    send_right("2 11");
    expect_results("[0,10)=2");

    begin("'stream': ['a', 'b'], " ORDERED TUMBLING COUNT);
    send_events("1 12");
    wait_for(MINUTE);
    expect_results("[0,10)=1");
}

Test(watermark, a_device_that_uploads_hours_later_loses_nothing)
{
    begin(WATERMARK(", 'scope': 'key'") BY_K TUMBLING COUNT);
    send_events("a@1 a@10800");
    expect_results("a[0,10)=1");
    wait_for(3 * HOUR);
    send_events("b@1 b@2 a@3");
    expect_late("late@3");
    expect_waiting_for("when that of {'k':'b'} reaches 1970-01-01T00:00:09.999Z");
    send_events("b@10800");
    expect_results("b[0,10)=2");
    signal_query(INPUT_FLUSH);
    expect_results("a[10800,10810)=1; b[10800,10810)=1");
}

Test(watermark, each_key_falls_quiet_and_is_held_by_itself)
{
    begin(WATERMARK(", 'scope': 'key', 'quiet_after': '20s'") "'where': 'v IS NULL', " BY_K TUMBLING COUNT);
    send_events("a@1 b@1 c@1");
    send_held("late", "d@15 d@1");
    wait_for(10 * SECOND);
    send_events("b@2 c@12=0");
    expect_results("c[0,10)=1");
    wait_for(10 * SECOND);
    expect_results("a[0,10)=1");
    wait_for(10 * SECOND);
    expect_results("b[0,10)=2");
    send_from("late", "d@2");
    expect_results("d[0,10)=2");
}

Test(watermark, a_promise_is_a_floor_under_every_key)
{
    begin(WATERMARK(", 'scope': 'key'") BY_K TUMBLING COUNT);
    send_events("a@1 b@2");
    promise("default", 0, 10);
    expect_results("a[0,10)=1; b[0,10)=1");
    send_events("c@3");
    expect_late("late@3");
}

Test(watermark, a_release_frees_only_the_keys_that_its_source_held_last)
{
    for (int reloads = 0; reloads <= 1; reloads++) {
        begin(WATERMARK(", 'scope': 'key'") BY_K TUMBLING COUNT);
        send_held("one", "a@1 a@10 b@1 b@10 c@1 c@10");
        send_held("two", "d@1 d@10 a@2");
        send_held("three", "e@1 e@10");
        send_held("two", "e@2");
        if (reloads)
            driver_reload(story);
        send_from("three", "x@1");
        expect_results("");
        send_from("one", "x@1");
        expect_results("c[0,10)=1; b[0,10)=1");
        send_from("two", "x@1");
        expect_results("d[0,10)=1; a[0,10)=2; e[0,10)=2");
    }
}

Test(watermark, a_period_passes_over_held_keys)
{
    begin(WATERMARK(", 'scope': 'key', 'advance': '1s'") BY_K TUMBLING COUNT);
    send_events("a@1 a@10 b@1 b@10");
    send_held("backfill", "a@2");
    wait_for(SECOND);
    expect_results("b[0,10)=1");
    send_from("backfill", "a@3");
    expect_results("");
    wait_for(SECOND);
    expect_results("a[0,10)=3");
}
