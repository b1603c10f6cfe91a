/* The state budget, back-pressure and a full disk. */
#include "tests/runtime/fixture.h"

TestSuite(limits, .init = set_up, .fini = tear_down);

static void restart_with_state_limit(uint64_t limit)
{
    rig->options.max_state = limit;
    restart();
}

Test(limits, the_largest_query_pauses_and_resumes_with_nothing_lost)
{
    restart_with_state_limit(MIB);
    cr_assert(rig_define(rig, COUNTING("large", ORDERED ",'key_by':['k']"), false));
    cr_assert(rig_define(rig, COUNTING("small", ORDERED), false));
    for (int batch = 0; batch < 10; batch++)
        post_keys("s", 1, batch * 5000, 5000);
    cr_assert_eq(post_keys("s", 12, 0, 1).first_query.state, QUERY_PAUSED);
    cr_assert(strstr(rig_query(rig, "large").pause_reason, "--max-state"));
    cr_assert_eq(rig_signal(rig, "large", INPUT_FLUSH).error.kind, ERROR_CONFLICT);
    cr_assert_eq(results_of("small"), 1);

    cr_assert(runtime_set_retention(rig->runtime, "s", (Retention){DAY, 64 * KIB}, &rig->error));
    rig_wait(rig, SECOND);
    rig_wait(rig, SECOND);
    Answer refused = post_keys("s", 12, 0, 1);
    expect_error(&refused.error, ERROR_FULL, "\"large\"");

    restart_with_state_limit(GIB);
    cr_assert_eq(rig_query(rig, "large").state, QUERY_RUNNING);
    cr_assert_eq(results_of("large"), 50000);
}

Test(limits, a_paused_query_resumes_when_memory_frees)
{
    cr_assert(rig_define(rig, COUNTING("large", ORDERED ",'key_by':['k']"), false));
    cr_assert(rig_define(rig,
                         "{'name':'other','stream':'o','key_by':['k'],'window':{'type':'global'},"
                         "'aggregates':{'n':'count(*)'}}",
                         false));
    post_keys("s", 1, 0, 40000);
    post_keys("o", 1, 0, 10000);
    restart_with_state_limit(runtime_stats(rig->runtime).state_bytes - 1);
    cr_assert_eq(rig_query(rig, "large").state, QUERY_PAUSED);
    post_keys("s", 12, 0, 1);
    cr_assert(runtime_delete_query(rig->runtime, "other", &rig->error));
    rig_settle(rig);
    cr_assert_eq(results_of("large"), 40000);
}

Test(limits, senders_slow_down_and_are_then_refused)
{
    rig->options.max_pending = 256 * KIB;
    restart();
    cr_assert(rig_define(rig, COUNTING("q", ORDERED), false));
    static Answer answers[2000];
    size_t accepted = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(answers); i++)
        rig_submit(rig, (BatchOptions){.stream = "s"}, "{'t':1}", &answers[i]);
    runtime_step(rig->runtime);
    cr_assert_not(answers[0].given);
    expect_error(&answers[G_N_ELEMENTS(answers) - 1].error, ERROR_BUSY, "send it again");
    for (size_t i = 0; i < G_N_ELEMENTS(answers); i++)
        accepted += rig_await(rig, &answers[i]);
    rig_settle(rig);
    cr_assert_eq(rig_query(rig, "q").status.events, accepted);
    cr_assert_eq(runtime_stats(rig->runtime).pending_bytes, 0);
}

static size_t fill_the_disk()
{
    memory_disk_set_capacity(rig->disk, memory_disk_used(rig->disk) + 300 * KIB);
    size_t accepted = 0;
    for (int count = 200; count > 0; count /= 4)
        while (post_keys("s", 1, 0, count).error.kind == ERROR_NONE)
            accepted += (size_t)count;
    cr_assert_eq(rig->error.kind, ERROR_FULL);
    return accepted;
}

Test(limits, writes_resume_when_the_disk_has_room_again)
{
    cr_assert(rig_define(rig, ECHO("q", ""), false));
    size_t accepted = fill_the_disk();
    cr_assert_gt(results_of("q"), 0);
    memory_disk_set_capacity(rig->disk, UINT64_MAX);
    rig_wait(rig, SECOND);
    cr_assert_not(runtime_stats(rig->runtime).disk_full);
    cr_assert_eq(results_of("q"), accepted);
}

Test(limits, deleting_frees_a_full_disk)
{
    cr_assert(rig_define(rig, ECHO("q", ""), false));
    fill_the_disk();
    cr_assert(runtime_delete_query(rig->runtime, "q", &rig->error), "%s", rig->error.detail);
    cr_assert(runtime_delete_stream(rig->runtime, "s", &rig->error), "%s", rig->error.detail);
    rig_wait(rig, SECOND);
    rig_wait(rig, SECOND);
    cr_assert_eq(post_keys("s", 1, 0, 2000).error.kind, ERROR_NONE);
}

Test(limits, lowering_retention_frees_a_full_disk)
{
    cr_assert(rig_define(rig, COUNTING("q", ORDERED), false));
    size_t accepted = fill_the_disk();
    cr_assert(runtime_set_retention(rig->runtime, "s", (Retention){DAY, 16 * KIB}, &rig->error));
    for (int second = 0; second < 5; second++)
        rig_wait(rig, SECOND);
    cr_assert_eq(post_keys("s", 1, 0, 2000).error.kind, ERROR_NONE);
    restart();
    cr_assert_eq(rig_query(rig, "q").status.events, accepted + 2000);
}

Test(limits, lowering_retention_frees_a_full_disk_on_which_results_wait)
{
    cr_assert(rig_define(rig, ECHO("q", ",'where':'k < 0'"), false));
    for (int batch = 0; batch < 40; batch++)
        post_keys("s", 1, 0, 2000);
    g_autofree char *wide = g_strdup_printf("{'k':-1,'note':'%20000s'}", "");
    Answer answer;
    rig_submit(rig, (BatchOptions){.stream = "s", .wait = true}, wide, &answer);
    runtime_step(rig->runtime);
    memory_disk_set_capacity(rig->disk, memory_disk_used(rig->disk));
    cr_assert(rig_await(rig, &answer));
    cr_assert(strstr(rig_query(rig, "q").status.waiting_for, "The disk is full"));
    cr_assert(runtime_set_retention(rig->runtime, "s", (Retention){DAY, 16 * KIB}, &rig->error));
    for (int second = 0; second < 5; second++)
        rig_wait(rig, SECOND);
    cr_assert_not(runtime_stats(rig->runtime).disk_full);
    cr_assert_eq(results_of("q"), 1);
}

Test(limits, a_full_disk_leaves_no_sender_waiting_behind_the_results_of_another_query)
{
    cr_assert(rig_define(rig, ECHO("first", ""), false) && rig_define(rig, ECHO("second", ""), false));
    rig_settle(rig);
    g_autofree char *larger_than_a_commit = g_strdup_printf("{'note':'%*s'}", 17 << 20, "");
    Answer answer;
    rig_submit(rig, (BatchOptions){.stream = "s", .wait = true}, larger_than_a_commit, &answer);
    runtime_step(rig->runtime);
    memory_disk_set_capacity(rig->disk, memory_disk_used(rig->disk));
    rig_wait(rig, SECOND);
    rig_wait(rig, SECOND);
    cr_assert(answer.given && answer.receipt.accepted == 1);
}

/* Sends batches at one time until one is refused. */
static void fill_behind_paused_query(const char *stream)
{
    cr_assert(runtime_set_retention(rig->runtime, stream, (Retention){DAY, 256 * KIB}, &rig->error));
    for (int batch = 0; post_keys("s", 1, batch * 2000, 2000).error.kind == ERROR_NONE; batch++) {
        cr_assert_lt(batch, 100);
        for (int round = 0; round < 5; round++)
            rig_wait(rig, 100);
    }
    expect_error(&rig->error, ERROR_FULL, "\"large\"");
}

Test(limits, a_paused_query_holds_back_the_senders_upstream_of_it)
{
    restart_with_state_limit(256 * KIB);
    cr_assert(rig_define(rig, ECHO("first", ",'into':'t'"), false));
    cr_assert(rig_define(rig, "{'name':'second','stream':'t','into':'u'}", false));
    cr_assert(rig_define(
        rig, "{'name':'large','stream':'u','key_by':['k'],'window':{'type':'global'},'aggregates':{'n':'count(*)'}}",
        false));
    fill_behind_paused_query("u");
    cr_assert(runtime_delete_query(rig->runtime, "large", &rig->error));
    cr_assert_eq(post_keys("s", 1, 0, 1).error.kind, ERROR_NONE);
}

Test(limits, a_refused_sender_is_not_silent)
{
    restart_with_state_limit(256 * KIB);
    cr_assert(rig_define(rig, COUNTING("large", ORDERED ",'key_by':['k']"), false));
    cr_assert(rig_define(rig, COUNTING("q", ",'watermark':{'delay':'0s','quiet_after':'5s'}"), false));
    fill_behind_paused_query("s");
    uint64_t commits = runtime_stats(rig->runtime).commits, batches = rig_stream(rig, "s").batches;
    for (int minute = 0; minute < 180; minute++) {
        rig_wait(rig, MINUTE);
        cr_assert_eq(post_keys("s", 2, 0, 1).error.kind, ERROR_FULL);
    }
    cr_assert_lt(runtime_stats(rig->runtime).commits, commits + 30);
    cr_assert(runtime_delete_query(rig->runtime, "large", &rig->error));
    Answer retried = post_keys("s", 2, 0, 1);
    cr_assert(retried.receipt.batch == batches + 1 && retried.first_query.outcome.late == 0);
    cr_assert_eq(results_of("q"), 0);
    rig_wait(rig, MINUTE);
    cr_assert_eq(results_of("q"), 1);
}

/* Each event is in 1,000 windows, and a key's every 30th fires them all. */
static void play_spreading_batches(const char *definition, uint64_t max_state)
{
    restart_with_state_limit(max_state);
    cr_assert(rig_define(rig, definition, false));
    rig_post(rig, "s", "{'t':1,'k':-1} {'t':1,'k':-1}");
    GString *events = g_string_new(nullptr);
    for (int i = 0; i < 1500; i++)
        g_string_append_printf(events, "{'t':1,'k':%d}", i % 30 < 2 ? -1 : i);
    rig_post(rig, "s", events->str);
    g_string_free(events, true);
    rig_settle(rig);
}

#define SPREADING(scope)                                                                                          \
    "{'name':'q','stream':'s','time':{'field':'t','unit':'s'},'aggregates':{'n':'count(*)'},'key_by':['k'],"      \
    "'window':{'type':'sliding','size':'1000s','slide':'1s'},'trigger':{'count':30},'watermark':{'scope':'" scope \
    "'}}"

Test(limits, a_batch_that_opens_too_many_windows_is_stopped_midway_and_loses_nothing)
{
    play_spreading_batches(SPREADING("stream"), GIB);
    g_autofree char *undisturbed = g_strdup(rig_feed(rig, "q", FEED_RESULTS, 0));
    uint64_t whole = rig_query(rig, "q").status.state_bytes;
    tear_down();
    set_up();
    play_spreading_batches(SPREADING("stream"), MIB);
    for (int again = 0; again < 2; again++) {
        QueryView view = rig_query(rig, "q");
        cr_assert(view.state == QUERY_PAUSED && view.status.state_bytes < whole * 2 / 3);
        restart();
    }
    runtime_set_limits(rig->runtime, whole * 3 / 5, GIB);
    rig_settle(rig);
    cr_assert_eq(rig_query(rig, "q").state, QUERY_PAUSED);
    runtime_set_limits(rig->runtime, GIB, GIB);
    rig_settle(rig);
    cr_assert(count_lines(undisturbed) == 3000 && strcmp(rig_feed(rig, "q", FEED_RESULTS, 0), undisturbed) == 0);
}

Test(limits, windows_of_keys_with_their_own_watermarks_are_stopped_too)
{
    play_spreading_batches(SPREADING("key"), MIB);
    QueryView view = rig_query(rig, "q");
    cr_assert(view.state == QUERY_PAUSED && view.status.state_bytes < 100 * MIB);
}

Test(limits, receipts_count_as_pending)
{
    for (int i = 0; i < 50; i++) {
        g_autofree char *definition = g_strdup_printf(ECHO("q%d", ""), i);
        cr_assert(rig_define(rig, definition, false));
    }
    Answer answer;
    rig_submit(rig, (BatchOptions){.stream = "s"}, "{}", &answer);
    cr_assert_gt(runtime_stats(rig->runtime).pending_bytes, 50 * sizeof(QueryReceipt));
    cr_assert(rig_await(rig, &answer));
}

Test(limits, a_reader_that_an_upstream_query_outruns_turns_to_the_journal)
{
    rig->options.max_pending = 512 * KIB;
    restart();
    for (int batch = 0; batch < 40; batch++)
        post_keys("s", 1, 0, 2000);
    cr_assert(rig_define(rig, "{'name':'slow','stream':'t','where':'k = 7'}", false));
    cr_assert(rig_define(rig, ECHO("fast", ",'into':'t'"), false));
    bool fell_behind = false;
    while (runtime_step(rig->runtime)) {
        cr_assert_lt(runtime_stats(rig->runtime).pending_bytes, 512 * KIB);
        fell_behind |= rig_query(rig, "slow").state == QUERY_CATCHING_UP;
    }
    cr_assert(fell_behind && rig_query(rig, "slow").state == QUERY_RUNNING);
    cr_assert_eq(results_of("slow"), 40);
    cr_assert_eq(runtime_stats(rig->runtime).pending_bytes, 0);
}
