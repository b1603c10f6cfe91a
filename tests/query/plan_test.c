#include "tests/query/story.h"

#include <glib.h>

TestSuite(plan, .fini = end_story);

#define JOIN(on) "'join': {'stream': 'r', 'on': ['" on "'], 'within': ['0s', '1s']}"
#define WINDOW_JOIN(window) "'join': {'stream': 'r', 'on': ['k'], 'window': {" window "}}"
#define TOP "'top': {'n': 1, 'by': 'n'}, "
#define PER_KEY WATERMARK(", 'scope': 'key'")

static const struct {
    const char *members, *pointer, *part;
} REFUSED[] = {
    {COUNT, "/window", "need a window"},
    {ORDERED TUMBLING "'key_by': []", "/aggregates", "count(*)"},
    {ORDERED TUMBLING "'select': {'a': 'b'}", "/select", "aggregates"},
    {"'trigger': {'count': 1}", "/trigger", "Add a window"},
    {ORDERED TUMBLING "'emit': 'final', 'trigger': {'every': '1s'}, " COUNT, "/emit", "trigger.every"},
    {ORDERED TUMBLING "'emit': 'changes', " COUNT, "/emit", "having"},
    {"'time': {'field': 'a b'}", "/time/field", ""},
    {"'where': 'a +'", "/where", "character"},
    {"'key_by': ['a', 'b AS a']", "/key_by/1", "Two keys"},
    {ORDERED TUMBLING "'aggregates': {'a/b': 'summ(v)'}", "/aggregates/a~1b", "sum"},
    {ORDERED TUMBLING "'aggregates': {'views': 'count(*)'}, 'having': 'view > 1'", "/having", "did you mean 'views'"},
    {ORDERED TUMBLING "'trigger': {'when': 'price > 1'}, " COUNT, "/trigger/when", "use 'where'"},
    {ORDERED "'window': {'type': 'tumbling', 'size': '1d', 'zone': 'Mars/Olympus'}, " COUNT, "/window/zone", "Mars"},
    {"'dedupe': {'by': ['('], 'within': '1s'}", "/dedupe/by/0", ""},
    {JOIN("k") ", 'where': 'v > 1'", "/where", "left.v or right.v"},
    {JOIN("left.a = left.b"), "/join/on/0", "each side"},
    {JOIN("left.a < right.b"), "/join/on/0", "go in 'where'"},
    {JOIN("left.a"), "/join/on/0", "each side"},
    {ORDERED "'allowed_lateness': '1s', " JOIN("k"), "/allowed_lateness", "watermark.delay"},
    {ORDERED WINDOW_JOIN("'type': 'session', 'gap': '1s'"), "/join/window/type", "within"},
    {ORDERED WINDOW_JOIN("'type': 'sliding', 'size': '7d', 'slide': '1s'"), "/join/window/slide", "limit"},
    {ORDERED TOP TUMBLING COUNT, "/top", "key_by"},
    {ORDERED TOP BY_K "'window': {'type': 'session', 'gap': '1s'}, " COUNT, "/top", "share a window"},
    {ORDERED "'top': {'n': 1, 'by': 'm'}, " BY_K TUMBLING COUNT, "/top/by", "No output or key"},
    {ORDERED "'top': {'n': 1, 'by': 'n', 'per': ['n']}, " BY_K TUMBLING COUNT, "/top/per/0", "key_by"},
    {ORDERED TOP BY_K TUMBLING "'trigger': {'count': 2, 'purge': true}, " COUNT, "/trigger/purge", "one by one"},
    {ORDERED TOP BY_K TUMBLING "'aggregates': {'n': 'count(*)', 'rank': 'max(v)'}", "/aggregates/rank", "another name"},
    {"'into': 's'", "/into", "cycle"},
    {"'into': 't', 'window': {'type': 'global'}, " COUNT, "/into", "window's end"},
    {ORDERED "'into': 't', 'key_by': ['ts'], " TUMBLING COUNT, "/key_by/0", "another name"},
    {ORDERED "'into': 't', 'key_by': ['n'], " TUMBLING COUNT, "/aggregates/n", "A key is named"},
    {PER_KEY TUMBLING COUNT, "/watermark/scope", "key_by"},
    {PER_KEY TOP BY_K TUMBLING COUNT, "/watermark/scope", "top"},
    {PER_KEY JOIN("k"), "/watermark/scope", "join"},
    {PER_KEY "'into': 't', " BY_K TUMBLING COUNT, "/watermark/scope", "into"},
    {PER_KEY BY_K "'window': {'type': 'tumbling', 'size': '1s', 'fill': '1s'}, " COUNT, "/watermark/scope", "fill"},
};

Test(plan, a_refusal_names_the_place_and_the_reason)
{
    for (size_t i = 0; i < G_N_ELEMENTS(REFUSED); i++) {
        Error error = {};
        const char *pointer = refusal(REFUSED[i].members, &error);
        cr_expect_str_eq(pointer, REFUSED[i].pointer, "%s: %s %s", REFUSED[i].members, pointer, error.detail);
        expect_part(error.detail, REFUSED[i].part, __LINE__);
    }
}

Test(plan, each_stream_is_read_for_its_own_fields)
{
    begin(ORDERED JOIN("left.id = right.order") ", 'select': {'paid': 'right.amount'}");
    cr_assert_eq(plan_streams(story->plan).count, 2);
    cr_expect_eq(field_set_count(plan_fields(story->plan, 0)), 2);
    cr_expect_eq(field_set_count(plan_fields(story->plan, 1)), 3);
    cr_expect_geq(field_set_find(plan_fields(story->plan, 1), "amount"), 0);
}

Test(plan, results_are_named_by_path_or_in_backticks)
{
    begin("'key_by': ['user.id'], 'select': {'the v': 'v'}, 'having': 'user.id = 1 AND `the v` = 2'");
    send_events("{'user': {'id': 1}, 'v': 2} {'user': {'id': 2}, 'v': 2}");
    expect_results("1=2");
}

/* Joins `count` terms, numbered from 0, by plus signs. */
static char *sum_of_terms(const char *before, const char *after, int count)
{
    GString *sum = g_string_new("0");
    for (int i = 0; i < count; i++)
        g_string_append_printf(sum, "+%s%d%s", before, i, after);
    return g_string_free(sum, false);
}

Test(plan, the_width_of_a_query_is_limited)
{
    Error error;
    for (int count = 2000; count <= 2001; count++) {
        g_autofree char *fields = sum_of_terms("f", "", count), *calls = sum_of_terms("sum(v+", ")", count);
        g_autofree char *reads = g_strdup_printf("'time': 'processing', 'where': '%s > f0'", fields);
        g_autofree char *computes = g_strdup_printf(ORDERED TUMBLING "'aggregates': {'n': '%s'}", calls);
        cr_expect_str_eq(refusal(reads, &error), count == 2000 ? "accepted" : "/where");
        cr_expect_str_eq(refusal(computes, &error), count == 2000 ? "accepted" : "/aggregates/n");
    }
    expect_part(error.detail, "at most 2000 different aggregates", __LINE__);
}

Test(plan, large_windows_reach_the_ceiling_within_a_batch_of_few_events)
{
    g_autofree char *calls = sum_of_terms("sum(v+", ")", 300);
    g_autofree char *members = g_strdup_printf(ORDERED BY_K TUMBLING "'aggregates': {'n': '%s'}", calls);
    g_autoptr(GString) events = g_string_new("");
    for (int key = 0; key < 10000; key++)
        g_string_append_printf(events, "{\"k\": %d, \"ts\": 1}", key);
    begin(members);
    story->output.state_ceiling = 1 << 20;
    driver_send(story, events->str);
    cr_expect_gt(story->outcome.outgrown_at, story->output.state_ceiling);
    cr_expect_lt(driver_status(story).open_windows, 5000);
}
