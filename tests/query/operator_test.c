#include "tests/query/story.h"

TestSuite(operators, .fini = end_story);

#define SUM "'aggregates': {'total': 'sum(v)'}"
#define JOIN(members) "'join': {'stream': 'r', 'on': ['k'], " members "}, "
#define TIMES "'select': {'l': 'left.ts', 'r': 'right.ts'}"
#define TOP_TWO "'top': {'n': 2, 'by': 'total'}, "

Test(operators, dedupe_remembers_until_the_watermark_passes)
{
    begin(ORDERED "'dedupe': {'by': ['v'], 'within': '20s'}, " TUMBLING COUNT);
    send_events("1=7 2=7 3=8 4 5 12=9");
    expect_results("[0,10)=4");
    promise("default", 0, 21);
    send_events("2=7 22=7");
    expect_late("");
    promise("default", 0, 21.001);
    send_events("22=7 22=8");
    signal_query(INPUT_FLUSH);
    expect_results("[10,20)=1; [20,30)=1");
}

static size_t bytes_after_seconds(int from, int to)
{
    Buffer events = {};
    for (int second = from; second < to; second++) {
        events.length = 0;
        for (int i = 0; i < 200; i++)
            buffer_printf(&events, "{\"ts\": %d, \"k\": %d}", second, second * 200 + i);
        for (size_t stream = 0; stream < plan_streams(story->plan).count; stream++)
            driver_apply(story, (Input){.kind = INPUT_BATCH, .stream = stream}, buffer_text(&events));
        driver_take(story, FEED_RESULTS);
    }
    buffer_free(&events);
    return query_state_bytes(story->query);
}

Test(operators, memory_levels_off_on_an_endless_stream)
{
    const char *definitions[] = {ORDERED "'dedupe': {'by': ['k'], 'within': '10s'}, " TUMBLING COUNT,
                                 ORDERED JOIN("'type': 'left', 'within': ['-5s', '5s']") TUMBLING COUNT};
    for (size_t i = 0; i < 2; i++) {
        begin(definitions[i]);
        size_t early = bytes_after_seconds(0, 40);
        cr_expect_leq(bytes_after_seconds(40, 400), 2 * early);
        promise("default", 0, 1000);
        wait_for(MINUTE);
        cr_expect_lt(query_state_bytes(story->query), 5000);
    }
}

Test(operators, an_interval_join_pairs_within_both_bounds)
{
    begin(ORDERED JOIN("'within': ['-1s', '5s']") TIMES);
    send_right("a@8.999 a@9 b@10 10");
    send_events("a@10 10");
    send_right("a@15 a@15.001");
    expect_results("=10,9; =10,15");
    send_events("a@9.999");
    expect_late("late@9.999");
}

Test(operators, a_busy_key_is_matched_by_time_and_not_by_arrival)
{
    begin(ORDERED JOIN("'within': ['0s', '5s']") TIMES);
    send_right("a@14 a@11 a@10 a@13 a@12");
    send_events("a@11.5");
    expect_results("=11.5,12; =11.5,13; =11.5,14");

    begin(ORDERED JOIN("'type': 'anti', 'within': ['0s', '5s']") TIMES);
    send_events("a@14 a@11 a@10 a@13 a@12");
    send_right("a@11.5 a@18.5");
    signal_query(INPUT_FLUSH);
    expect_results("=12,null; =13,null");
}

Test(operators, unmatched_left_events_come_out_once_a_match_is_ruled_out)
{
    begin(ORDERED JOIN("'type': 'left', 'within': ['0s', '5s']") TIMES);
    send_events("a@1 b@2 3 c@30");
    send_right("a@4 z@7");
    expect_results("=1,4");
    expect_waiting_for("The next left event without a match comes out when the watermark reaches 1970-01-01T00:00:07");
    promise("default", 1, 8);
    expect_results("=2,null; =3,null");
}

Test(operators, an_anti_join_feeds_windows_without_making_its_events_late)
{
    begin(ORDERED
          "'join': {'stream': 'r', 'on': ['right.k = left.v'], 'type': 'anti', 'within': ['0s', '15s']}, " TUMBLING
              COUNT);
    send_events("1=1 2=2 9=3 100=4");
    send_right("{'ts': 16, 'k': 1} {'ts': 24, 'k': 0}");
    expect_results("");
    send_right("{'ts': 25, 'k': 0}");
    expect_results("[0,10)=2");
    signal_query(INPUT_FLUSH);
    expect_results("[100,110)=1");
    expect_late("");
}

Test(operators, a_window_join_pairs_events_that_share_a_window)
{
    begin(ORDERED JOIN("'type': 'left', 'window': {'type': 'tumbling', 'size': '10s'}") TUMBLING
          "'aggregates': {'n': 'count(*)', 'matched': 'count(right.k)'}");
    send_events("a@0 a@9 b@9 c@10");
    send_right("a@5 b@10");
    expect_results("[0,10)=3,2");

    begin(ORDERED JOIN("'window': {'type': 'sliding', 'size': '10s', 'slide': '5s'}") TIMES);
    send_events("a@7");
    send_right("a@-1 a@0 a@8 a@14 a@15");
    expect_results("=7,0; =7,8; =7,14");
}

Test(operators, a_stream_joins_itself_and_whole_events_come_in_pairs)
{
    begin(ORDERED "'join': {'stream': 's', 'on': ['k'], 'within': ['0s', '5s']}, 'where': 'left.v < right.v'");
    send_events("a@2=2 a@1=1 b@3=3");
    expect_results("={'k':'a','v':1,'ts':1},{'k':'a','v':2,'ts':2}");
}

Test(operators, top_keeps_the_best_keys_of_each_window)
{
    begin(ORDERED TOP_TWO BY_K TUMBLING SUM);
    send_events("d@1=5 a@1=1 c@1=5 b@1=5 e@1 e@11 f@11=-1 x@20");
    expect_results("b[0,10)=5,1; c[0,10)=5,2; f[10,20)=-1,1; e[10,20)=null,2");

    begin(ORDERED "'top': {'n': 1, 'by': 'n', 'order': 'asc', 'per': ['k']}, 'key_by': ['v', 'k'], " TUMBLING COUNT);
    send_events("a@1=1 a@1=1 a@1=2 b@1=3 x@10");
    expect_results("2,a[0,10)=1,1; 3,b[0,10)=1,1");
}

Test(operators, a_correction_reorders_the_top)
{
    begin(ORDERED "'allowed_lateness': '1m', 'having': 'total > 0', " TOP_TWO BY_K TUMBLING SUM);
    send_events("a@1=3 b@1=2 c@1=1 x@10");
    expect_results("a[0,10)=3,1 open; b[0,10)=2,2 open");
    send_events("c@2=9");
    expect_results("b[0,10) withdrawn late open replaces 2; c[0,10)=10,1 late open; a[0,10)=3,2 late open replaces 1");
    send_events("d@2=1 a@2=-3");
    expect_results("a[0,10) withdrawn late open replaces 5; b[0,10)=2,2 late open");
}

Test(operators, a_correction_reports_only_the_ranks_between_its_two_places)
{
    begin(ORDERED "'allowed_lateness': '1m', 'top': {'n': 5, 'by': 'total'}, " BY_K TUMBLING SUM);
    send_events("a@1=60 b@1=50 c@1=40 d@1=30 e@1=20 f@1=10 x@10");
    told(FEED_RESULTS);
    send_events("f@2=1 d@2=21");
    expect_results("d[0,10)=51,2 late open replaces 4; b[0,10)=50,3 late open replaces 2; "
                   "c[0,10)=40,4 late open replaces 3");
    send_events("c@2=-40");
    expect_results("c[0,10) withdrawn late open replaces 8; e[0,10)=20,4 late open replaces 5; "
                   "f[0,10)=11,5 late open");
}

Test(operators, an_alert_fires_once_and_says_when_it_is_over)
{
    begin(ORDERED "'emit': 'changes', 'having': 'total > 5', 'allowed_lateness': '1m', " BY_K TUMBLING SUM);
    send_events("a@1=1 a@11=9 a@21=9 b@21=1 x@30");
    expect_results("a[10,20)=9 open passing");
    send_events("a@2=1");
    expect_results("");
    send_events("a@31=0 a@41=0 x@50");
    expect_results("a[30,40)=0 open over");
}

#define WINDOW_0_10 "'window_start':'1970-01-01T00:00:00.000Z','window_end':'1970-01-01T00:00:10.000Z',"

Test(operators, into_writes_a_windows_last_value_when_it_closes)
{
    begin(ORDERED "'into': 'next', 'allowed_lateness': '5s', " BY_K TUMBLING COUNT);
    send_events("a@1 x@10");
    send_events("a@2");
    expect_into("");
    cr_expect_eq(story->into_watermark, 5 * SECOND - 1);
    send_events("x@15");
    expect_into("{'k':'a','n':2," WINDOW_0_10 "'ts':'1970-01-01T00:00:09.999Z'}\n");
    cr_expect_eq(story->into_watermark, 10 * SECOND - 1);
}

Test(operators, into_stamps_only_events_without_a_ts)
{
    begin("'into': 'next', 'key_by': ['k', 'v + 1 AS w']");
    send_events("a@5=1");
    send_events("{}");
    expect_into("{'k':'a','v':1,'ts':5,'w':2}\n{'w':null,'ts':'2026-01-01T00:00:00.000Z'}\n");
    wait_for(10 * MINUTE);
    cr_expect_eq(story->into_watermark, TIME_NONE);
}

Test(operators, a_watermark_on_the_clock_is_passed_on_promptly_long_after_the_last_event)
{
    begin("'time': 'processing', 'into': 'next', " TUMBLING COUNT);
    send_events("1");
    wait_for(5 * MINUTE);
    cr_expect_eq(query_next_deadline(story->query).wall, story->now.wall + SECOND);
    wait_for(HOUR);
    cr_expect_eq(query_next_deadline(story->query).wall, story->now.wall + 5 * SECOND);
    wait_for(2 * HOUR);
    cr_expect_eq(query_next_deadline(story->query).wall, story->now.wall + MINUTE);
    cr_expect_eq(story->into_watermark, story->now.wall - 1);
}

#define DEDUPE(by) "'dedupe': {'by': [" by "], 'within': '1m'}, "

Test(operators, duplicates_are_dropped_before_a_join)
{
    begin(ORDERED JOIN("'within': ['0s', '5s']") DEDUPE("'v'") TIMES);
    send_events("a@1=1 a@2=1");
    send_right("a@3=1 a@4=1 a@5=2");
    expect_results("=1,3; =1,5");
    send_events("a@1=1 a@1=9");
    expect_late("late@1");

    begin(ORDERED JOIN("'within': ['0s', '5s']") DEDUPE("'left.v'") TIMES);
    send_events("a@1=1 a@2=1");
    send_right("a@3=1 a@4=1");
    expect_results("=1,3; =1,4");

    Error error;
    cr_expect_str_eq(refusal(ORDERED JOIN("'within': ['0s', '5s']") DEDUPE("'left.v + right.v'") TIMES, &error),
                     "/dedupe/by/0");
}

Test(operators, a_resent_order_that_was_paid_is_not_reported_as_unpaid)
{
    begin(ORDERED JOIN("'type': 'anti', 'within': ['0s', '5s']") DEDUPE("'left.k'") TIMES);
    send_events("a@1 b@2 a@4");
    send_right("a@3");
    signal_query(INPUT_FLUSH);
    expect_results("=2,null");
}

Test(operators, top_ranks_quoted_numbers_as_numbers)
{
    begin(ORDERED TOP_TWO BY_K TUMBLING "'aggregates': {'total': 'last(v)'}");
    send_events(
        "{'ts': 1, 'k': 'a', 'v': '9'} {'ts': 1, 'k': 'b', 'v': '10'} {'ts': 1, 'k': 'c', 'v': 100} {'ts': 10}");
    expect_results("c[0,10)=100,1; b[0,10)=10,2");
}

Test(operators, early_firings_do_not_make_an_alert_flap)
{
    begin(
        TIME
        "'watermark': {'delay': '5s'}, 'emit': 'changes', 'having': 'n > 1', 'trigger': {'count': 1}, " TUMBLING COUNT);
    send_events("1 11 12");
    expect_results("[10,20)=2 early open passing");
    send_events("16 21 22 26 31");
    send_events("36");
    expect_results("");
    send_events("46");
    expect_results("");
    send_events("56");
    expect_results("[40,50)=1 over");
}

Test(operators, an_upstream_query_is_never_idle_and_exempt_from_delay)
{
    begin(TIME "'watermark': {'quiet_after': '1s'}, " TUMBLING COUNT);
    driver_apply(story, (Input){.kind = INPUT_UPSTREAM_JOINS, .source = "slow"}, nullptr);
    feed((Input){.kind = INPUT_BATCH, .source = "quick", .from_upstream = true, .watermark = 20000}, "1 15 99");
    wait_for(DAY);
    expect_waiting_for("held by query 'slow'");
    feed((Input){.kind = INPUT_BATCH, .source = "slow", .from_upstream = true, .watermark = 9999}, "2");
    expect_results("[0,10)=2");
    driver_apply(story, (Input){.kind = INPUT_UPSTREAM_LEAVES, .source = "slow"}, nullptr);
    expect_results("[10,20)=1");
}

Test(operators, a_hold_that_brought_no_time_leaves_nobody_waiting)
{
    begin(WATERMARK(", 'idle_timeout': 'never'") TUMBLING COUNT);
    send_held("archive", "{}");
    send_events("1 12");
    expect_results("");
    send_from("archive", "{}");
    expect_results("[0,10)=1");
}

Test(operators, a_floor_reaches_keys_that_had_nothing_due)
{
    begin(WATERMARK(", 'scope': 'key'") BY_K TUMBLING COUNT);
    send_events("a@21 b@1 c@41");
    promise("default", 0, 30);
    expect_results("b[0,10)=1; a[20,30)=1");
    promise("default", 0, 35);
    send_events("b@25 b@36 d@29");
    expect_late("late@25; late@29");
    promise("default", 0, 50);
    expect_results("b[30,40)=1; c[40,50)=1");
}
