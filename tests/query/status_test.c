#include "tests/query/story.h"

TestSuite(status, .fini = end_story);

Test(status, counts_what_has_happened)
{
    begin(ORDERED "'allowed_lateness': '1s', " BY_K TUMBLING COUNT);
    send_events("a@1 a@12 b@13 null");
    send_events("a@2 a@%ld", START + 86400);
    QueryStatus status = driver_status(story);
    cr_expect(status.events == 6 && status.results == 1 && status.open_windows == 2);
    cr_expect(status.late == 1 && status.future == 1 && status.invalid == 1);
    cr_expect_eq(status.watermark, 13 * SECOND - 1);
    cr_expect_eq(status.closed_through, 12 * SECOND);
}

Test(status, names_the_source_the_timestamp_and_the_setting)
{
    begin(TIME "'watermark': {'delay': '5s'}, " TUMBLING COUNT);
    send_from("slow", "8");
    send_from("quick", "50");
    wait_for(20 * SECOND);
    expect_waiting_for("The next window fires when the watermark reaches 1970-01-01T00:00:09.999Z. It is at "
                       "1970-01-01T00:00:02.999Z, held by source 'slow', which must send an event stamped "
                       "1970-01-01T00:00:15.000Z or later, which allows for the watermark.delay of 5s. If it stays "
                       "silent, watermark.idle_timeout leaves it out in 40s.");
}

Test(status, says_why_a_query_has_nothing_to_work_on)
{
    begin(ORDERED "'where': 'v > 1', " TUMBLING COUNT);
    expect_waiting_for("No event has arrived on stream 's' yet.");
    send_events("{'time': 1, 'v': 2}");
    expect_waiting_for("all are in the late feed. The event has no 'ts'.");

    begin(ORDERED "'where': 'v > 1', 'having': 'n > 5', " TUMBLING COUNT);
    send_events("1=0 2=0");
    expect_waiting_for("'where' has dropped the 2 events so far");
    send_events("3=2 10=0");
    expect_waiting_for("No window is open");
    expect_waiting_for("'having' has withheld the 1 result so far.");
}

Test(status, explains_windows_without_time)
{
    begin("'window': {'type': 'count', 'size': 5, 'slide': 2}, " COUNT);
    send_events("1");
    expect_waiting_for("after every 2 events of its key");
    begin("'window': {'type': 'global'}, " COUNT);
    send_events("1");
    expect_waiting_for("add a trigger");
    begin("'join': {'stream': 'r', 'on': ['v'], 'within': ['0s', '1s']}");
    send_events("1=1");
    send_right("1='1'");
    expect_waiting_for("no pair among 1 left and 1 right events");
}

Test(status, warns_of_a_misspelt_field_until_an_event_has_it)
{
    begin("'select': {'p': 'item.prize * 2', 'q': 'colour'}");
    send_events("{'item': {'price': 1}}");
    expect_warning("No event has had a value for 'item.prize'; did you mean 'item.price'?");
    expect_warning("for 'colour'. A recent one had");
    send_events("{'item': {'prize': 1}, 'colour': 1}");
    expect_text(all_warnings(), "", __LINE__);
}

Test(status, warns_of_values_that_are_no_numbers_only_in_kept_events)
{
    begin(ORDERED "'where': 'k IS NULL', " TUMBLING "'aggregates': {'total': 'sum(v)'}");
    send_events("dropped@1='x' 1='n/a' 2='7'");
    expect_warning("1 value was not a number");
    expect_warning("'n/a' in sum(v)");
}

static double share_behind(const Lateness *lateness, Millis delay)
{
    for (size_t i = 0; i < lateness->advice_count; i++)
        if (lateness->advice[i].delay == delay)
            return lateness->advice[i].share_behind;
    return -1;
}

Test(status, advises_on_delay)
{
    begin(TIME "'watermark': {'delay': '3s'}, " TUMBLING COUNT);
    for (int i = 0; i < 100; i++)
        send_events("%d", i % 10 == 9 ? 100 - 4 : i == 50 ? 100 - 8 : 100);
    Lateness lateness = driver_status(story).lateness;
    cr_expect(lateness.p50 == 0 && lateness.p99 == 4 * SECOND && lateness.max == 8 * SECOND);
    cr_expect_float_eq(share_behind(&lateness, 0), 0.11, 1e-9);
    cr_expect_float_eq(share_behind(&lateness, 3 * SECOND), 0.11, 1e-9);
    cr_expect_float_eq(share_behind(&lateness, 5 * SECOND), 0.01, 1e-9);
    cr_expect_float_eq(share_behind(&lateness, 10 * SECOND), 0, 1e-9);
}

Test(status, advice_stays_true_once_it_is_sampled)
{
    begin(WATERMARK(", 'advance': 'event'") "'window': {'type': 'global'}, " COUNT);
    Buffer events = {};
    for (int i = 0; i < 1000; i++)
        buffer_printf(&events, "{\"ts\": %d}", i % 4 == 3 ? 97 : 100);
    for (int i = 0; i < 500; i++)
        driver_send(story, buffer_text(&events));
    buffer_free(&events);
    Lateness lateness = driver_status(story).lateness;
    cr_expect_float_eq(share_behind(&lateness, 2 * SECOND), 0.25, 0.02);
}

Test(status, the_oldest_input_under_a_watermark_per_key_errs_early)
{
    begin(WATERMARK(", 'scope': 'key'") BY_K TUMBLING COUNT);
    for (int second = 0; second < 205; second++, wait_for(MINUTE))
        send_events("a@%d b@%d", second, second);
    Millis oldest = query_oldest_open_arrival(story->query);
    cr_expect_leq(oldest, DRIVER_START.wall + 200 * MINUTE);
    driver_send(story, "{\"k\": \"a\", \"ts\": 205}");
    oldest = query_oldest_open_arrival(story->query);
    cr_expect(oldest <= DRIVER_START.wall + 200 * MINUTE && oldest >= DRIVER_START.wall + 180 * MINUTE);
}

Test(status, knows_how_old_the_input_of_open_windows_is)
{
    const char *definitions[] = {ORDERED TUMBLING COUNT, ORDERED "'window': {'type': 'session', 'gap': '2s'}, " COUNT};
    for (size_t i = 0; i < 2; i++) {
        begin(definitions[i]);
        cr_expect_eq(query_oldest_open_arrival(story->query), TIME_NEVER);
        for (int second = 0; second < 205; second++, wait_for(MINUTE))
            send_events("%d", second < 200 ? second / 10 * 10 : second);
        Millis first_in_window = DRIVER_START.wall + 200 * MINUTE, oldest = query_oldest_open_arrival(story->query);
        cr_expect(oldest <= first_in_window && oldest >= first_in_window - 20 * MINUTE);
        signal_query(INPUT_FLUSH);
        cr_expect_eq(query_oldest_open_arrival(story->query), TIME_NEVER);
    }
}

Test(status, a_zone_that_the_size_ignores_is_pointed_out)
{
    begin(ORDERED "'window': {'type': 'tumbling', 'size': '24h', 'zone': 'Asia/Tokyo'}, " COUNT);
    expect_warning("window.zone has no effect");
    begin(ORDERED "'window': {'type': 'tumbling', 'size': '1d', 'zone': 'Asia/Tokyo'}, " COUNT);
    expect_text(all_warnings(), "", __LINE__);
}

Test(status, a_flush_is_not_advised_where_it_cannot_close_the_window)
{
    begin(TIME TUMBLING COUNT);
    send_events("%d", (int)START);
    expect_waiting_for("a flush cannot close it yet");
    wait_for(40 * SECOND);
    expect_waiting_for("flush the query");
}

Test(status, finds_the_open_windows_among_keys_that_have_none)
{
    begin(WATERMARK(", 'scope': 'key'") BY_K TUMBLING COUNT);
    send_events("a@1 b@1 c@21 d@1 e@31");
    promise("default", 0, 10);
    cr_expect_eq(driver_status(story).open_windows, 2);
    expect_waiting_for("when that of {\"k\":\"c\"} reaches");
    send_events("a@11");
    cr_expect_eq(driver_status(story).open_windows, 3);
    expect_waiting_for("when that of {\"k\":\"a\"} reaches");
    signal_query(INPUT_FLUSH);
    expect_waiting_for("No window is open");
}
