#include "engine/base/json_write.h"
#include "engine/event/batch.h"

#include <criterion/criterion.h>
#include <glib.h>

#define LITERAL(text) ((Bytes){text, sizeof(text) - 1})

/* The column of `path` as JSON values with spaces between, or the error. */
static char *read_column(Bytes body, const char *path, Error *error)
{
    FieldSet *fields = field_set_new();
    cr_assert_eq(field_set_add(fields, bytes_of(path), error), 0);
    char *padded = memcpy(g_malloc0(body.length + BATCH_PADDING), body.data, body.length);
    Batch *batch = batch_parse((Bytes){padded, body.length}, fields, error);
    Buffer column = {};
    for (size_t row = 0; batch && row < batch->count; row++) {
        buffer_append_text(&column, row ? " " : "");
        json_write_value(&column, batch->columns[0][row]);
    }
    char *text = g_strdup(batch ? buffer_text(&column) : error->detail);
    buffer_free(&column);
    batch_free(batch);
    g_free(padded);
    field_set_unref(fields);
    return text;
}

static void expect_column(const char *body, const char *path, const char *expected)
{
    char *column = read_column(bytes_of(body), path, &(Error){});
    cr_expect_str_eq(column, expected, "%s gave %s", body, column);
    g_free(column);
}

static void expect_refusal(Bytes body, size_t line, const char *cause)
{
    Error error = {};
    g_free(read_column(body, "a", &error));
    cr_expect(error.kind == ERROR_INVALID && error.line == line && strstr(error.detail, cause),
              "expected \"%s\" on line %zu, got: %s", cause, line, error.detail);
}

Test(batch, every_body_form_gives_the_same_events)
{
    const char *bodies[] = {
        "{\"a\":1}\n{\"a\":2}\n",
        "{\"a\":1}{\"a\":2}",
        "[{\"a\":1},{\"a\":2}]",
        "\xef\xbb\xbf\r\n{\"a\": 1}\r\n\r\n\t{\"a\" : 2}\r\n",
        "[\n  {\n    \"a\": 1\n  },\n  {\n    \"a\": 2\n  }\n]\n",
        "\xef\xbb\xbf[{\"a\":1}]\n\xef\xbb\xbf[{\"a\":2}]",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(bodies); i++)
        expect_column(bodies[i], "a", "1 2");
    const char *empty[] = {"", " \r\n", "[]", "[ ]\n", "\xef\xbb\xbf"};
    for (size_t i = 0; i < G_N_ELEMENTS(empty); i++)
        expect_column(empty[i], "a", "");
}

Test(batch, numbers_stay_exact)
{
    expect_column("{\"a\":9007199254740993}{\"a\":-9223372036854775808}{\"a\":9223372036854775808}", "a",
                  "9007199254740993 -9223372036854775808 9223372036854775808");
    expect_column("{\"a\":-123456789012345678901234567890}", "a", "-123456789012345678901234567890");
    expect_column("{\"a\":0.1}{\"a\":-1.005}{\"a\":25E-1}{\"a\":0.30000000000000004}", "a",
                  "0.1 -1.005 2.5 0.30000000000000004");
    expect_column("{\"a\":1e999}{\"a\":1e-999}{\"b\":-1e999,\"a\":3}", "a", "null 0 3");
}

Test(batch, strings_are_unescaped)
{
    expect_column("{\"a\":\"\\u00e9\\/\\ud83d\\ude00\\u0000\\t\"}", "a", "\"é/😀\\u0000\\t\"");
    expect_column("{\"a\":\"cut \\ud83d\"}{\"a\":\"\\ude00\\ud83d\\u0041\"}", "a", "\"cut \uFFFD\" \"\uFFFD\uFFFDA\"");
}

Test(batch, paths_reach_into_objects_and_arrays)
{
    const char *body =
        "{\"u\": {\"id\": 7, \"t\": [1, {\"k\": \"a b\"}, 1.50]}, \"u.id\": true} {\"u\": 5} {\"u\": []}";
    expect_column(body, "u.id", "7 null null");
    expect_column(body, "`u.id`", "true null null");
    expect_column(body, "u.t[1].k", "\"a b\" null null");
    expect_column(body, "u.t[3]", "null null null");
    expect_column(body, "u.t", "[1,{\"k\":\"a b\"},1.50] null null");
}

Test(batch, escaped_names_match_and_the_last_duplicate_wins)
{
    expect_column("{\"\\u0061\":1}{\"a\":1,\"a\":2}{\"a\":1,\"\\u0061\":null}", "a", "1 2 null");
    expect_column("{\"u\":{\"id\":1},\"u\":{}}{\"u\":{\"id\":1},\"u\":3}", "u.id", "null null");
}

Test(batch, columns_grow_when_events_shrink)
{
    GString *body = g_string_new(nullptr), *expected = g_string_new(nullptr);
    for (int i = 0; i < 3000; i++) {
        g_string_append_printf(body, "{\"a\":%d%*s}", i, i < 10 ? 2000 : 0, "");
        g_string_append_printf(expected, "%s%d", i ? " " : "", i);
    }
    expect_column(body->str, "a", expected->str);
    g_string_free(body, true);
    g_string_free(expected, true);
}

Test(batch, a_refusal_names_the_line_and_the_cause)
{
    expect_refusal(LITERAL("{\"a\":1}\n\n7\n"), 3, "must be a JSON object");
    expect_refusal(LITERAL("[{\"a\":1},\n[]]"), 2, "must be a JSON object");
    expect_refusal(LITERAL("\"{\\\"a\\\":1}\""), 1, "encode it only once");
    expect_refusal(LITERAL("{\"a\":1},\n{\"a\":2}"), 1, "comma outside an array");
    expect_refusal(LITERAL("{\"a\":1}\n{\"a\":2}}"), 2, "closes nothing");
    expect_refusal(LITERAL("[{},\n,{}]"), 2, "nothing comes before this comma");
    expect_refusal(LITERAL("[{\"a\":1},\n]"), 2, "remove the comma");
    expect_refusal(LITERAL("[{\"a\":1}\n{\"a\":2}]"), 2, "expected a comma");
    expect_refusal(LITERAL("{\r\n\"a\":1,\r\n}"), 3, "remove the comma");
    expect_refusal(LITERAL("{\"a\":1}\n{\"a\":2\n{\"a\":3}\n"), 2, "not closed");
    expect_refusal(LITERAL("{\"a\":1}\n{\"a\":\n{\"a\":3}\n{\"a\":4}\n"), 2, "not closed");
    expect_refusal(LITERAL("{\"a\":1}\n{\"a\":\"x\n{\"a\":3}\n"), 2, "string is still open");
    expect_refusal(LITERAL("{\"a\":1}\n{\"a\":"), 2, "cut off");
    expect_refusal(LITERAL("[\n{\"a\":1}\n"), 1, "cut off");
    expect_refusal(LITERAL("{\n'a':1}"), 2, "double quotes");
    expect_refusal(LITERAL("{a:1}"), 1, "double quotes");
    expect_refusal(LITERAL("{\"a\":True}"), 1, "expected a value");
    expect_refusal(LITERAL("{\"a\":NaN}"), 1, "no NaN");
    expect_refusal(LITERAL("{\"a\":007}"), 1, "not a JSON number");
    expect_refusal(LITERAL("{\"a\":1 // one\n}"), 1, "no comments");
    expect_refusal(LITERAL("{\"a\":\"C:\\data\"}"), 1, "not a JSON escape");
    expect_refusal(LITERAL("{\"a\":\"\t\"}"), 1, "control character");
    expect_refusal(LITERAL("{}\n{\"a\":\"caf\xe9\"}"), 2, "0xE9 is not valid UTF-8");
}

Test(batch, other_formats_are_recognised)
{
    expect_refusal(LITERAL("\xff\xfe{\0}\0"), 1, "UTF-16");
    expect_refusal(LITERAL("{\0}\0"), 1, "UTF-16");
    expect_refusal(LITERAL("\0{\0}"), 1, "UTF-16");
    expect_refusal(LITERAL("\x1f\x8b\x08\0"), 1, "Content-Encoding: gzip");
    expect_refusal(LITERAL("\x28\xb5\x2f\xfd\0"), 1, "Content-Encoding: zstd");
    expect_refusal(LITERAL("ts,page\r\n1,/a\r\n"), 1, "CSV");
    expect_refusal(LITERAL("\xef\xbb\xbf\"ts\";\"page\"\n"), 1, "CSV");
}

static char *nested_event(size_t depth)
{
    GString *event = g_string_new("{\"a\":1,\"deep\":");
    for (size_t i = 0; i < 2 * (depth - 1); i++)
        g_string_append_c(event, i < depth - 1 ? '[' : ']');
    return g_string_free(g_string_append_c(event, '}'), false);
}

Test(batch, nesting_stops_at_the_limit)
{
    char *deepest = nested_event(MAX_NESTING), *deeper = nested_event(MAX_NESTING + 1), *vast = nested_event(1000000);
    expect_column(deepest, "a", "1");
    expect_refusal(bytes_of(deeper), 1, "limit of 256");
    expect_refusal(bytes_of(vast), 1, "limit of 256");
    g_free(deepest);
    g_free(deeper);
    g_free(vast);
}

Test(batch, minifying_keeps_the_spaces_in_strings)
{
    Buffer out = {};
    event_write_minified(&out, bytes_of("{\r\n \"a b\" : [ 1.50, \"\\\" \\\\\" ]\n}"));
    cr_assert_str_eq(buffer_text(&out), "{\"a b\":[1.50,\"\\\" \\\\\"]}");
    buffer_free(&out);
}

Test(batch, field_names_are_listed_as_paths)
{
    Bytes event =
        bytes_of("{\"ts\": 1, \"u\": {\"first name\": \"}\"}, \"items\": [{\"sku\": 1}, 2], \"\\u0061\": {}}");
    Arena arena = {};
    const char *names[16] = {};
    cr_assert_eq(event_field_names(event, &arena, names, 2), 2);
    cr_assert_eq(event_field_names(event, &arena, names, 15), 7);
    char *joined = g_strjoinv(" ", (char **)names);
    cr_assert_str_eq(joined, "ts u u.`first name` items items[0] items[0].sku a");
    g_free(joined);
    arena_free(&arena);
}
