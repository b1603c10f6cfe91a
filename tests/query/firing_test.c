#include "tests/query/story.h"

#include <glib.h>

TestSuite(firing, .fini = end_story);

#define SESSION "'window': {'type': 'session', 'gap': '5s'}, "
#define SUM "'aggregates': {'total': 'sum(v)'}"

Test(firing, a_straggler_joins_two_sessions_and_replaces_both)
{
    begin(ORDERED "'allowed_lateness': '60s', " SESSION COUNT);
    send_events("0 8");
    promise("default", 0, 20);
    expect_results("[0,5)=1 open; [8,13)=1 open");
    send_events("4");
    expect_results("[0,13)=3 late open replaces 1,2");
}

Test(firing, a_session_replaces_its_early_result_however_long_it_grows)
{
    begin(ORDERED SESSION COUNT);
    send_events("0");
    signal_query(INPUT_FIRE);
    send_events("4 8 12 16");
    send_events("30");
    expect_results("[0,5)=1 early open; [0,21)=5 replaces 1");
}

Test(firing, a_day_sliding_by_ten_seconds_stores_one_slice)
{
    begin(ORDERED "'window': {'type': 'sliding', 'size': '1d', 'slide': '10s'}, " COUNT);
    send_events("1");
    cr_expect_lt(query_state_bytes(story->query), 16 * 1024);
    signal_query(INPUT_FLUSH);
    cr_expect_eq(story->outcome.results, 8640);
}

Test(firing, large_keys_stay_apart_and_print_exactly)
{
    begin(ORDERED BY_K TUMBLING COUNT);
    send_events(
        "{'k': 9007199254740992, 'ts': 1} {'k': 9007199254740993, 'ts': 1} {'k': 1, 'ts': 1} {'k': 1.0, 'ts': 1}");
    signal_query(INPUT_END);
    const char *results = driver_take(story, FEED_RESULTS);
    cr_expect_eq(story->outcome.results, 3);
    expect_part(results, "{'k':9007199254740992}", __LINE__);
    expect_part(results, "{'k':9007199254740993}", __LINE__);
}

Test(firing, a_result_that_stops_passing_is_withdrawn)
{
    begin(ORDERED "'allowed_lateness': '20s', 'having': 'total > 0', " BY_K TUMBLING SUM);
    send_events("a@1=5 b@1=0 c@10=0");
    send_events("a@2=-5 b@2=0 a@3=-1 a@4=9");
    expect_results("a[0,10)=5 open; a[0,10) withdrawn late open replaces 1; a[0,10)=8 late open");
}

Test(firing, closed_windows_leave_no_standing_results)
{
    begin(ORDERED "'allowed_lateness': '20s', 'key_by': ['v'], " TUMBLING COUNT);
    for (int key = 0; key < 2000; key++) {
        Buffer event = {};
        buffer_printf(&event, "{\"ts\": %d, \"v\": %d}", key / 100, key);
        driver_send(story, buffer_text(&event));
        buffer_free(&event);
    }
    cr_expect_gt(query_state_bytes(story->query), 50000);
    promise("default", 0, 100);
    cr_expect_lt(query_state_bytes(story->query), 5000);
}

Test(firing, a_flush_spares_live_windows)
{
    begin(TIME "'watermark': {'delay': '5s'}, " TUMBLING COUNT);
    send_events("1 %ld", START - 1);
    signal_query(INPUT_FLUSH);
    expect_results("[0,10)=1; [-10,+0)=1 early open");
    send_events("%ld", START - 5);
    signal_query(INPUT_END);
    expect_results("[-10,+0)=2 replaces 2");
}

Test(firing, a_flush_goes_no_further_than_it_must)
{
    begin(ORDERED TUMBLING COUNT);
    send_events("1");
    signal_query(INPUT_FLUSH);
    cr_expect_eq(story->outcome.watermark, 10 * SECOND - 1);

    begin("'window': {'type': 'count', 'size': 3}, " COUNT);
    send_events("1 2 3 4");
    signal_query(INPUT_FLUSH);
    expect_results("=3; =1");
}

Test(firing, the_servers_clock_closes_windows)
{
    begin("'time': 'processing', " TUMBLING COUNT);
    send_events("{} {}");
    wait_for(10 * SECOND - 1);
    send_events("{}");
    expect_results("");
    expect_waiting_for("server's clock reaches 2026-01-01T00:00:10.000Z, in 1s");
    wait_for(1);
    expect_results("[+0,+10)=3");
    cr_expect_eq(query_next_deadline(story->query).wall, TIME_NEVER);
}

Test(firing, triggers_by_clock_and_condition)
{
    begin(
        "'window': {'type': 'global'}, 'trigger': {'every': '5s', 'when': 'total >= 10 AND k IS NOT NULL'}, " BY_K SUM);
    send_events("a@0=1 b@0=10");
    expect_results("b=10 open");
    wait_for(5 * SECOND);
    expect_results("a=1 open");
    cr_expect_eq(query_next_deadline(story->query).wall, TIME_NEVER);
    send_events("a@0=9");
    expect_results("a=10 open replaces 2");
}

Test(firing, a_condition_on_one_output_fires_them_all)
{
    begin("'window': {'type': 'global'}, 'trigger': {'when': 'mean > 2'}, " BY_K
          "'aggregates': {'most': 'max(v)', 'mean': 'sum(v) / count(*)', 'n': 'count(*)'}");
    send_events("a@0=1 a@0=3 a@0=5");
    expect_results("a=5,3,3 open");
}

Test(firing, an_event_without_a_gap_is_invalid)
{
    begin(ORDERED "'window': {'type': 'session', 'gap_by': 'v'}, " COUNT);
    send_events("1=2000 2=0 3=1000 9=1");
    expect_results("[1,4)=2");
    expect_late("invalid@2");
}

Test(firing, without_a_window_events_are_filtered_and_mapped)
{
    begin("'where': 'v > 1', 'select': {'twice': 'v * 2'}, 'having': 'twice < 8', " BY_K "'start': 'latest'");
    send_events("a@0=1 b@0=2 c@0=4");
    expect_results("b=4");

    begin(ORDERED "'start': 'latest'");
    send_events("{'ts': 50, 'deep': {'list': [1, 2]}}");
    send_events("1");
    expect_results("=50,{'list':[1,2]}; =1");
}

Test(firing, empty_windows_are_filled)
{
    begin(ORDERED "'window': {'type': 'tumbling', 'size': '10s', 'fill': '1m'}, " COUNT);
    send_events("1 25");
    promise("default", 0, 30);
    expect_results("[0,10)=1; [10,20)=0; [20,30)=1");
}

static void expect_calendar(const char *window, const char *times, const char *expected)
{
    Buffer members = {};
    buffer_printf(&members, ORDERED "'window': {'type': 'tumbling', %s}, " COUNT, window);
    begin(buffer_text(&members));
    buffer_free(&members);
    send_events("%s", times);
    expect_text(driver_windows(story), double_quoted(expected), __LINE__);
}

#define OPEN(start, end, n) \
    "{'key':{},'window':{'start':'" start ":00:00.000Z','end':'" end ":00:00.000Z'},'values':{'n':" #n "}}"

Test(firing, days_follow_a_zone)
{
    begin(ORDERED "'window': {'type': 'tumbling', 'size': '1d', 'zone': 'America/New_York'}, " COUNT);
    send_events("'2024-03-10T04:30Z' '2024-03-10T05:30Z' '2024-03-11T03:30Z' '2024-03-11T04:30Z'");
    signal_query(INPUT_FLUSH);
    expect_results("[1709960400,1710046800)=1; [1710046800,1710129600)=2; [1710129600,1710216000)=1");
    expect_calendar("'size': '1d', 'zone': 'America/New_York'", "{'ts': '2024-11-03T12:00Z'}",
                    "[" OPEN("2024-11-03T04", "2024-11-04T05", 1) "]");
    expect_calendar("'size': '1d', 'zone': 'America/Sao_Paulo'", "{'ts': '2018-11-04T12:00Z'}",
                    "[" OPEN("2018-11-04T03", "2018-11-05T02", 1) "]");
    expect_calendar("'size': '1mo'", "{'ts': '2024-02-29T12:00Z'}", "[" OPEN("2024-02-01T00", "2024-03-01T00", 1) "]");
}

static void count_entries(void *context, FeedKind kind, Buffer *block, uint32_t count)
{
    cr_expect(kind == FEED_RESULTS && block->length < 70000);
    *(uint64_t *)context += count;
}

Test(firing, a_replay_hands_over_only_what_is_not_on_record)
{
    begin(ORDERED "'window': {'type': 'sliding', 'size': '1d', 'slide': '1s'}, " COUNT);
    send_events("1");
    uint64_t handed_over = 0;
    QueryOutput output = {.recorded.feeds[FEED_RESULTS] = 401, .block = count_entries, .context = &handed_over};
    query_apply(story->query, &(Input){.kind = INPUT_END, .at = story->now}, &output, &story->outcome);
    cr_expect_eq(story->outcome.results, 86400);
    cr_expect_eq(handed_over, 86000);
}

/* A state large enough for a firing to look only where events have gone since the one before. */
static void begin_with_many_fired_keys(const char *members)
{
    begin(members);
    Buffer events = {};
    for (int key = 0; key < 2000; key++)
        buffer_printf(&events, "{\"ts\": 1, \"k\": \"k%d\"}", key);
    buffer_append_byte(&events, '\0');
    driver_send(story, events.data);
    buffer_free(&events);
    signal_query(INPUT_FIRE);
    driver_take(story, FEED_RESULTS);
}

#define PATIENT "'time': {'field': 'ts', 'unit': 's'}, 'watermark': {'delay': '1h'}, "
#define PATIENT_BY_KEY "'time': {'field': 'ts', 'unit': 's'}, 'watermark': {'delay': '1h', 'scope': 'key'}, "

Test(firing, a_few_changes_in_a_large_state_fire_in_the_order_of_their_keys)
{
    static const struct {
        const char *members, *results;
    } CASES[] = {
        {BY_K "'window': {'type': 'global'}, " COUNT, "k3=2 open replaces 4; k7=3 open replaces 8"},
        {BY_K "'window': {'type': 'global'}, 'trigger': {'purge': true}, " COUNT, "k7=2; k3=1"},
        {PATIENT BY_K TUMBLING COUNT,
         "k3[0,10)=2 early open replaces 4; k7[0,10)=2 early open replaces 8; k7[20,30)=1 early open"},
        {PATIENT_BY_KEY BY_K TUMBLING COUNT,
         "k3[0,10)=2 early open replaces 4; k7[0,10)=2 early open replaces 8; k7[20,30)=1 early open"},
        {PATIENT BY_K SESSION COUNT,
         "k3[1,7)=2 early open replaces 4; k7[1,8)=2 early open replaces 8; k7[20,25)=1 early open"},
        {PATIENT BY_K "'window': {'type': 'sliding', 'size': '10s', 'slide': '10s'}, " COUNT,
         "k3[0,10)=2 early open replaces 1998; k7[0,10)=2 early open replaces 1994; k7[20,30)=1 early open"},
    };
    for (size_t i = 0; i < 2 * sizeof CASES / sizeof *CASES; i++) {
        begin_with_many_fired_keys(CASES[i / 2].members);
        send_events("k7@20 k7@3");
        if (i % 2)
            driver_reload(story);
        send_events("k3@2");
        signal_query(INPUT_FIRE);
        expect_results(CASES[i / 2].results);
        send_events("new@1");
        signal_query(INPUT_FIRE);
        cr_expect_eq(story->outcome.results, 1);
    }
}

Test(firing, an_early_sliding_window_counts_the_unchanged_slices_around_a_change)
{
    begin_with_many_fired_keys(PATIENT BY_K "'window': {'type': 'sliding', 'size': '30s', 'slide': '10s'}, " COUNT);
    send_events("a@100 a@110 a@120 a@130 a@140 a@150 a@160");
    signal_query(INPUT_FIRE);
    told(FEED_RESULTS);
    send_events("a@131");
    signal_query(INPUT_FIRE);
    expect_results("a[110,140)=4 early open replaces 6004; a[120,150)=4 early open replaces 6005; "
                   "a[130,160)=4 early open replaces 6006");
}

Test(firing, a_large_sketch_fires_alike_whether_it_is_copied_or_lent)
{
    begin("'window': {'type': 'global'}, 'aggregates': {'n': 'approx_count_distinct(v)', 'spread': 'stddev(v)'}");
    for (int value = 0; value < 5000; value++)
        send_events("0=%d", value);
    g_autofree char *copied = g_strdup(driver_windows(story));
    cr_expect_str_eq(driver_windows(story), copied);
    send_events("0=-1 0=-2 0=-3 0=-4");
    g_autofree char *lent = g_strdup(driver_windows(story));
    cr_expect_str_neq(lent, copied);
    driver_reload(story);
    cr_expect_str_eq(driver_windows(story), lent);
}
