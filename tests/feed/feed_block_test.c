#include "engine/query/feed_block.h"

#include <criterion/criterion.h>
#include <glib.h>
#include <inttypes.h>

#define LITERAL(text) {text, sizeof(text) - 1}

static const Bytes KEY_NAMES[] = {LITERAL("page"), LITERAL("a \"long\" name that takes several steps to copy")};
static const Bytes VALUE_NAMES[] = {LITERAL("n"), LITERAL("mean")};
static const ResultLayout ONE_KEY = {KEY_NAMES, VALUE_NAMES, .key_count = 1, .value_count = 2, .generation = 1};

static void expect_json(const FeedBlockWriter *writer, FeedKind feed, uint32_t skip, const char *expected)
{
    Buffer out = {};
    FeedSpan span = {feed, buffer_bytes(&writer->bytes), .block_seq = 9, .skip = skip, .count = writer->count - skip};
    cr_assert(feed_span_write_json(&span, '\n', &out));
    cr_assert_str_eq(g_strdelimit((char *)buffer_text(&out), "\"", '\''), expected, "%s", out.data);
    buffer_free(&out);
}

static FeedBlockWriter three_results()
{
    FeedBlockWriter writer = {};
    Buffer key = {};
    put_value(&key, value_text(bytes_of("/a\n")));
    Value values[] = {value_int(9007199254740993), value_float(0.1)};
    Result result = {buffer_bytes(&key), {-1000, 0}, values, .timing = TIMING_EARLY};
    feed_block_add_result(&writer, &ONE_KEY, &result);
    result = (Result){buffer_bytes(&key), {0, MINUTE}, values, TIMING_ON_TIME, .final = true};
    feed_block_add_result(&writer, &ONE_KEY, &result);
    result = (Result){buffer_bytes(&key), {0, MINUTE}, nullptr, TIMING_LATE, .replaces = (uint64_t[]){3, 10}, 2};
    feed_block_add_result(&writer, &ONE_KEY, &result);
    buffer_free(&key);
    return writer;
}

#define FIRST                                                                                                  \
    "{'seq':9,'key':{'page':'/a\\n'},'window':{'start':'1969-12-31T23:59:59.000Z','end':'1970-01-01T00:00:00." \
    "000Z'},'values':{'n':9007199254740993,'mean':0.1},'timing':'early','final':false}\n"
#define SHARED "'key':{'page':'/a\\n'},'window':{'start':'1970-01-01T00:00:00.000Z','end':'1970-01-01T00:01:00.000Z'}"
#define SECOND_RESULT \
    "{'seq':10," SHARED ",'values':{'n':9007199254740993,'mean':0.1},'timing':'on_time','final':true}\n"
#define THIRD "{'seq':11," SHARED ",'values':null,'timing':'late','final':false,'replaces':[3,10]}\n"

Test(feed_block, any_span_of_results_renders_alike)
{
    FeedBlockWriter writer = three_results();
    expect_json(&writer, FEED_RESULTS, 0, FIRST SECOND_RESULT THIRD);
    expect_json(&writer, FEED_RESULTS, 2, THIRD);
    buffer_free(&writer.bytes);
}

Test(feed_block, a_whole_event_stands_for_the_values)
{
    FeedBlockWriter writer = {};
    Buffer key = {};
    put_value(&key, value_null());
    put_value(&key, value_bool(true));
    Value event = value_of_bytes(VALUE_JSON, bytes_of("{\"a\":[1]}"));
    ResultLayout layout = {KEY_NAMES, .key_count = 2, .whole_event = true, .generation = 2};
    Result result = {buffer_bytes(&key),        {TIME_NONE, TIME_NONE}, &event, TIMING_ON_TIME, true,
                     .passing = PASSING_STOPPED};
    feed_block_add_result(&writer, &layout, &result);
    expect_json(&writer, FEED_RESULTS, 0,
                "{'seq':9,'key':{'page':null,'a \\'long\\' name that takes several steps to copy':true},'window':null,"
                "'values':{'a':[1]},'timing':'on_time','final':true,'passing':false,'generation':2}\n");
    buffer_free(&key);
    buffer_free(&writer.bytes);
}

Test(feed_block, integers_and_windows_of_every_size_print_as_printf_does)
{
    FeedBlockWriter writer = {};
    GString *expected = g_string_new(nullptr);
    ResultLayout layout = {.value_names = VALUE_NAMES, .value_count = 2};
    for (int64_t power = 1, row = 0; row < 19; power *= ++row < 19 ? 10 : 1) {
        Value values[] = {value_int(power - 1), value_int(row == 18 ? INT64_MIN : row % 2 ? power : -power)};
        Interval window = {power / 1000 - 7, power / 1000 + 59 * SECOND};
        feed_block_add_result(&writer, &layout, &(Result){.window = window, .values = values});
        g_string_append_printf(expected,
                               "{'seq':%" PRId64 ",'key':{},'window':{'start':'%s','end':'%s'},'values':{'n':%" PRId64
                               ",'mean':%" PRId64 "},'timing':'early','final':false}\n",
                               9 + row, time_text(window.start).text, time_text(window.end).text, values[0].integer,
                               values[1].integer);
    }
    expect_json(&writer, FEED_RESULTS, 0, expected->str);
    g_string_free(expected, true);
    buffer_free(&writer.bytes);
}

Test(feed_block, texts_of_every_length_print_with_and_without_an_escape)
{
    FeedBlockWriter writer = {};
    GString *expected = g_string_new(nullptr);
    ResultLayout layout = {.value_names = VALUE_NAMES, .value_count = 2};
    for (size_t length = 0; length < 100; length++) {
        g_autofree char *plain = g_strnfill(length, 'x'), *tabbed = g_strconcat(plain, "\t", nullptr);
        Value values[] = {value_text(bytes_of(plain)), value_text(bytes_of(tabbed))};
        feed_block_add_result(&writer, &layout, &(Result){.window = {TIME_NONE, TIME_NONE}, .values = values});
        g_string_append_printf(expected,
                               "{'seq':%zu,'key':{},'window':null,'values':{'n':'%s','mean':'%s\\t'},'timing':'early',"
                               "'final':false}\n",
                               9 + length, plain, plain);
    }
    expect_json(&writer, FEED_RESULTS, 0, expected->str);
    g_string_free(expected, true);
    buffer_free(&writer.bytes);
}

Test(feed_block, a_late_entry_is_one_line)
{
    FeedBlockWriter writer = {};
    LateEntry entry = {LATE_INVALID, bytes_of("no \"ts\""),         bytes_of("a"), TIME_NONE,
                       999,          bytes_of("{\n \"b\": 1.50\n}")};
    feed_block_add_late(&writer, &entry);
    feed_block_add_late(&writer, &entry);
    expect_json(
        &writer, FEED_LATE, 1,
        "{'seq':10,'reason':'invalid','detail':'no \\'ts\\'','time':null,'watermark':'1970-01-01T00:00:00.999Z',"
        "'source':'a','event':{'b':1.50}}\n");
    buffer_free(&writer.bytes);
}

Test(feed_block, a_short_block_or_one_of_another_kind_or_version_is_refused)
{
    FeedBlockWriter writer = three_results();
    Buffer out = {};
    FeedSpan span = {FEED_RESULTS, {writer.bytes.data, 0}, .block_seq = 1, .count = 3};
    for (; span.block.length < writer.bytes.length; span.block.length++)
        cr_assert_not(feed_span_write_json(&span, ',', &out));
    cr_assert(feed_span_write_json(&span, ',', &out));
    span.feed = FEED_LATE;
    cr_assert_not(feed_span_write_json(&span, ',', &out));
    span.feed = FEED_RESULTS;
    writer.bytes.data[0]++;
    cr_assert_not(feed_span_write_json(&span, ',', &out));
    buffer_free(&out);
    buffer_free(&writer.bytes);
}
