#include "engine/runtime/records.h"
#include "tests/runtime/fixture.h"

TestSuite(runtime, .init = set_up, .fini = tear_down);

static Answer post_keyed(const char *source, const char *key, const char *events)
{
    Answer answer;
    rig_submit(rig, (BatchOptions){"s", source, key, .wait = true}, events, &answer);
    rig_await(rig, &answer);
    return answer;
}

Test(runtime, a_receipt_counts_results_that_are_readable)
{
    cr_assert(rig_define(rig, COUNTING("q", ORDERED), false));
    Answer answer = rig_post(rig, "s", "{'t':1} {'t':12}");
    cr_assert_eq(answer.receipt.accepted, 2);
    cr_assert_eq(answer.receipt.batch, 1);
    cr_assert_eq(answer.first_query.outcome.results, 1);
    cr_assert_eq(results_of("q"), 1);
}

Test(runtime, a_window_is_not_fired_again_after_a_crash)
{
    cr_assert(rig_define(rig, COUNTING("q", ORDERED), false));
    rig_post(rig, "s", "{'t':1} {'t':12}");
    restart();
    cr_assert_eq(rig_post(rig, "s", "{'t':3}").first_query.outcome.late, 1);
    cr_assert_eq(results_of("q"), 1);
}

Test(runtime, a_refused_batch_creates_no_stream)
{
    cr_assert_eq(rig_post(rig, "s", "{'t':").error.kind, ERROR_INVALID);
    cr_assert_eq(runtime_stats(rig->runtime).streams, 0);
    rig_post(rig, "s", "{}");
    rig_post(rig, "s", "[1]");
    cr_assert_eq(rig_stream(rig, "s").refused, 1);
    cr_assert_eq(rig_stream(rig, "s").batches, 1);
}

Test(runtime, time_while_down_is_not_silence)
{
    cr_assert(rig_define(rig, COUNTING("q", ",'watermark':{'delay':'0s','sources':['default','mute']}"), false));
    rig_post(rig, "s", "{'t':1} {'t':12}");
    rig_kill(rig);
    rig->now = (Stamp){rig->now.wall + DAY, rig->now.service + DAY};
    cr_assert(rig_open(rig));
    rig_wait(rig, 59 * SECOND);
    cr_assert_eq(results_of("q"), 0);
    rig_wait(rig, 2 * SECOND);
    cr_assert_eq(results_of("q"), 1);
}

Test(runtime, a_query_at_rest_writes_nothing)
{
    cr_assert(rig_define(rig, COUNTING("q", ORDERED), false));
    rig_post(rig, "s", "{'t':1}");
    rig_wait(rig, HOUR);
    uint64_t commits = runtime_stats(rig->runtime).commits;
    for (int hour = 0; hour < 10; hour++)
        rig_wait(rig, HOUR);
    cr_assert_eq(runtime_stats(rig->runtime).commits, commits);
}

Test(runtime, a_key_counts_once_for_its_source_and_body)
{
    Answer first, concurrent;
    rig_submit(rig, (BatchOptions){"s", .idempotency_key = "k"}, "{}", &first);
    rig_submit(rig, (BatchOptions){"s", .idempotency_key = "k"}, "{}", &concurrent);
    cr_assert(rig_await(rig, &concurrent) && concurrent.receipt.duplicate && !first.receipt.duplicate);
    restart();
    cr_assert(post_keyed("default", "k", "{}").receipt.duplicate);
    cr_assert_eq(post_keyed("default", "k", "{'a':1}").error.kind, ERROR_KEY_REUSED);
    cr_assert_not(post_keyed("other", "k", "{}").receipt.duplicate);
    cr_assert_eq(rig_stream(rig, "s").events, 2);
}

Test(runtime, keys_are_kept_for_a_day_or_up_to_the_limit)
{
    post_keyed("default", "old", "{}");
    rig_wait(rig, DAY - MINUTE);
    cr_assert(post_keyed("default", "old", "{}").receipt.duplicate);
    rig_wait(rig, HOUR);
    cr_assert_not(post_keyed("default", "old", "{}").receipt.duplicate);
    for (int i = 0; i < 1200; i++)
        post_keyed("default", duration_text(i).text, "{}");
    rig_close(rig);
    cr_assert(rig_open(rig));
    cr_assert(post_keyed("default", duration_text(200).text, "{}").receipt.duplicate);
    cr_assert_not(post_keyed("default", duration_text(0).text, "{}").receipt.duplicate);
    cr_assert_gt(rig_stream(rig, "s").keys_since, RIG_START.wall + DAY);
}

Test(runtime, a_signal_waits_for_a_backfill)
{
    for (int time = 0; time < 50; time++)
        post_keys("s", time, 0, 1);
    cr_assert(rig_define(rig, COUNTING("q", ORDERED), false));
    cr_assert_eq(rig_query(rig, "q").state, QUERY_CATCHING_UP);
    cr_assert_eq(rig_signal(rig, "q", INPUT_FLUSH).first_query.outcome.results, 1);
    cr_assert_eq(results_of("q"), 5);
}

static bool count_repeats(void *repeats, const FeedSpan *span, const FeedOrigin *origin)
{
    *(size_t *)repeats += origin->repeated_by ? span->count : 0;
    return true;
}

Test(runtime, a_replacement_counts_on_and_does_not_repeat_itself_downstream)
{
    cr_assert(rig_define(rig, COUNTING("q", ORDERED ",'into':'out'"), false));
    rig_post(rig, "s", "{'t':1} {'t':12}");
    cr_assert_not(rig_define(rig, COUNTING("q", ORDERED ",'into':'out','having':'n > 0'"), false));
    expect_error(&rig->error, ERROR_CONFLICT, "PUT");
    cr_assert(rig_define(rig, COUNTING("q", ORDERED ",'into':'out','having':'n > 0'"), true));
    rig_settle(rig);
    rig_post(rig, "s", "{'t':25}");
    restart();
    cr_assert(strstr(rig_feed(rig, "q", FEED_RESULTS, 2), "\"generation\":2"));
    cr_assert_eq(results_of("q"), 3);
    cr_assert_eq(rig_stream(rig, "out").events, 2);
    size_t repeats = 0;
    FeedRead read = {"q", FEED_RESULTS, 0, 10, count_repeats, &repeats};
    cr_assert(runtime_read_feed(rig->runtime, &read, &(FeedPage){}, &rig->error));
    cr_assert_eq(repeats, 1);
}

Test(runtime, only_a_changed_definition_holds_input_back_and_that_wait_is_not_silence)
{
    cr_assert(rig_define(rig, ECHO("q", ""), false));
    rig_settle(rig);
    Answer first, queued;
    rig_submit(rig, (BatchOptions){.stream = "s", .wait = true}, "{}", &first);
    runtime_step(rig->runtime);
    rig_submit(rig, (BatchOptions){.stream = "s"}, "{}", &queued);
    rig->now = (Stamp){RIG_START.wall + MINUTE, RIG_START.service + MINUTE};
    cr_assert(rig_define(rig, ECHO("q", ""), true) && !first.given);
    cr_assert(rig_define(rig, ECHO("q", ",'where':'true'"), true) && first.given && !queued.given);
    cr_assert(rig_await(rig, &queued));
    cr_assert_eq(rig_stream(rig, "s").last_arrival, RIG_START.wall);
}

Test(runtime, cycles_and_streams_in_use_are_refused)
{
    cr_assert(rig_define(rig, ECHO("first", ",'into':'t'"), false));
    cr_assert(rig_define(rig, "{'name':'second','stream':'t','into':'u'}", false));
    cr_assert_not(rig_define(rig, "{'name':'third','stream':'u','into':'s'}", false));
    expect_error(&rig->error, ERROR_INVALID, "leads back");
    cr_assert_not(runtime_delete_stream(rig->runtime, "u", &rig->error));
    expect_error(&rig->error, ERROR_CONFLICT, "\"second\" writes into");
    cr_assert(runtime_delete_query(rig->runtime, "second", &rig->error));
    cr_assert(runtime_delete_stream(rig->runtime, "u", &rig->error));
    restart();
    cr_assert_eq(runtime_stats(rig->runtime).streams, 2);
}

Test(runtime, a_refused_replacement_advises_no_flush_for_a_window_that_never_closes)
{
    cr_assert(rig_define(rig, ECHO("q", ",'window':{'type':'global'},'aggregates':{'n':'count(*)'}"), false));
    cr_assert(runtime_set_retention(rig->runtime, "s", (Retention){DAY, 16 * KIB}, &rig->error));
    for (int batch = 0; batch < 50; batch++) {
        post_keys("s", 1, 0, 200);
        rig_wait(rig, 100);
    }
    rig_signal(rig, "q", INPUT_FLUSH);
    cr_assert_not(rig_define(rig, ECHO("q", ""), true));
    expect_error(&rig->error, ERROR_CONFLICT, "delete the query and define it again");
}

Test(runtime, retention_frees_the_disk_and_leaves_open_windows_whole)
{
    cr_assert(rig_define(rig, COUNTING("q", ORDERED), false));
    cr_assert(runtime_set_retention(rig->runtime, "s", (Retention){DAY, 16 * KIB}, &rig->error));
    for (int batch = 0; batch < 500; batch++) {
        post_keys("s", 1, 0, 200);
        rig_wait(rig, 100);
    }
    cr_assert_lt(rig_stream(rig, "s").kept_bytes, 32 * KIB);
    cr_assert_lt(memory_disk_used(rig->disk), 500 * KIB);
    restart();
    cr_assert_not(rig_define(rig, COUNTING("q", ""), true));
    expect_error(&rig->error, ERROR_CONFLICT, "no longer keeps");
    expect_error(&rig->error, ERROR_CONFLICT, "flush the query first");
    rig_signal(rig, "q", INPUT_FLUSH);
    cr_assert(strstr(rig_feed(rig, "q", FEED_RESULTS, 0), "\"n\":100000"));
    rig_wait(rig, 2 * DAY);
    rig_wait(rig, MINUTE);
    rig_wait(rig, MINUTE);
    cr_assert_eq(rig_stream(rig, "s").kept_batches, 0);
}

Test(runtime, a_subscription_keeps_entries_past_their_age)
{
    cr_assert(rig_define(rig, ECHO("q", ",'retention':{'age':'1m'}"), false));
    Subscription subscription = {.query = "q", .feed = FEED_RESULTS, .settings = "mine"};
    cr_assert(runtime_subscribe(rig->runtime, &subscription, false, &rig->error));
    post_keys("s", 1, 0, 3);
    rig_wait(rig, HOUR);
    cr_assert_eq(results_of("q"), 3);
    Answer answer;
    subscription.progress.delivered = 3;
    runtime_record_progress(rig->runtime, subscription.id, &subscription.progress, answer_into(&answer));
    cr_assert(rig_await(rig, &answer));
    restart();
    size_t count;
    const Subscription *stored = runtime_subscriptions(rig->runtime, nullptr, &rig->memory, &count);
    cr_assert(count == 1 && stored->progress.delivered == 3 && strcmp(stored->settings, "mine") == 0);
    rig_wait(rig, HOUR);
    cr_assert_null(rig_feed(rig, "q", FEED_RESULTS, 0));
    expect_error(&rig->error, ERROR_GONE, "after=3");
    cr_assert_null(rig_feed(rig, "q", FEED_RESULTS, 4));
    expect_error(&rig->error, ERROR_GONE, "past the end");
}

Test(runtime, a_missing_snapshot_is_never_passed_over)
{
    cr_assert(rig_define(rig, COUNTING("q", ORDERED), false));
    post_keys("s", 1, 0, 10000);
    rig_close(rig);
    char **names = memory_disk_names(rig->disk);
    for (char **name = names; *name; name++)
        if (strstr(*name, "query-"))
            memory_disk_put(rig->disk, *name, (Bytes){});
    g_strfreev(names);
    rig->options.threads = 1;
    cr_assert_not(rig_open(rig));
    expect_error(&rig->error, ERROR_IO, "query-");
}

static void expect_refusal_of_stream_record(const char *name, uint64_t id, Retention retention)
{
    cr_assert(rig_define(rig, ECHO("q", ""), false));
    rig_close(rig);
    Buffer head = {};
    put_bytes(&head, bytes_of(name));
    put_unsigned(&head, id);
    retention_put(&head, retention);
    Journal *journal = journal_open(memory_disk_open_tiny(rig->disk, &rig->error), &rig->error);
    Record record = {.type = RECORD_STREAM_SET, .at = rig->now, .head = buffer_bytes(&head), .body = bytes_of("")};
    record.body_hash = record_hash(record.body);
    cr_assert(journal_commit(journal, (Record *[]){&record}, 1, RESERVE_NONE, &rig->error));
    journal_close(journal);
    buffer_free(&head);
    cr_assert_not(rig_open(rig));
    expect_error(&rig->error, ERROR_IO, "cannot be understood");
}

Test(runtime, a_stored_stream_may_not_share_its_id)
{
    expect_refusal_of_stream_record("other", 2, DEFAULT_RETENTION);
}

Test(runtime, a_stored_retention_must_make_sense)
{
    expect_refusal_of_stream_record("s", 1, (Retention){INT64_MIN, GIB});
}

Test(runtime, the_newest_events_span_batches)
{
    for (int batch = 0; batch < 20; batch++)
        post_keys("s", 1, batch * 3, batch == 18 ? 0 : 3);
    Buffer out = {};
    cr_assert(runtime_newest_events(rig->runtime, "s", 4, &out, &rig->error));
    cr_assert_str_eq(buffer_text(&out),
                     "{\"t\":1,\"k\":53}\n{\"t\":1,\"k\":57}\n{\"t\":1,\"k\":58}\n{\"t\":1,\"k\":59}\n");
    out.length = 0;
    cr_assert(runtime_newest_events(rig->runtime, "s", 1000, &out, &rig->error));
    cr_assert_eq(count_lines(buffer_text(&out)), 57);
    buffer_free(&out);
}

static void count_wake(FeedWatch *watch)
{
    ++*(int *)watch->context;
}

Test(runtime, a_watch_wakes_once_for_an_entry_or_a_deletion)
{
    cr_assert(rig_define(rig, ECHO("q", ""), false));
    int wakes = 0;
    FeedWatch kept = {count_wake, .context = &wakes}, withdrawn = kept;
    cr_assert(runtime_watch_feed(rig->runtime, "q", FEED_RESULTS, 0, &withdrawn));
    cr_assert(runtime_watch_feed(rig->runtime, "q", FEED_RESULTS, 0, &kept));
    cr_assert(runtime_unwatch_feed(rig->runtime, &withdrawn));
    rig_post(rig, "s", "{}");
    rig_post(rig, "s", "{}");
    cr_assert_eq(wakes, 1);
    cr_assert_not(runtime_watch_feed(rig->runtime, "q", FEED_RESULTS, 1, &kept));
    cr_assert(runtime_watch_feed(rig->runtime, "q", FEED_RESULTS, 2, &kept));
    cr_assert(runtime_delete_query(rig->runtime, "q", &rig->error));
    cr_assert_eq(wakes, 2);
}
