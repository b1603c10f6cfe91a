/* Mostly what cJSON would let through, or get wrong, by itself. */
#include "api/json_read.h"

#include <criterion/criterion.h>
#include <glib.h>

static void expect_unreadable(Bytes text, const char *advice)
{
    Error error = {};
    cr_assert_null(json_parse(text, &error), "%.*s", (int)text.length, text.data);
    cr_expect(strstr(error.detail, advice), "%.*s: %s", (int)text.length, text.data, error.detail);
}

Test(json_read, refuses_what_is_not_one_whole_document)
{
    const char *cases[][2] = {
        {"", "nothing to read"},
        {"\xEF\xBB\xBF \r\n", "nothing to read"},
        {"{} {}", "column 4: more follows"},
        {"{\"a\":1}x", "more follows"},
        {"{\n \"\xC3\xA9\": oops}", "line 2, column 7"},
        {"{\"a\":1,}", "extra comma"},
        {"{\"a\":\"\xFF\"}", "not UTF-8"},
        {"{\"a\":\"\xED\xA0\x80\"}", "not UTF-8"},
        {"{\"a\":\"x\\u0000y\"}", "four hex digits"},
        {"{\"a\":\"x\\u00g0y\"}", "four hex digits"},
        {"{\"a\":\"\\u12", "four hex digits"},
        {"{\"a\":\"\\ud800\"}", "cannot be read"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_unreadable(bytes_of(cases[i][0]), cases[i][1]);
    expect_unreadable((Bytes){"{}\0{}", 5}, "column 3");
}

Test(json_read, an_escaped_backslash_starts_no_escape)
{
    Error error = {};
    cJSON *document = json_parse(bytes_of("\"\\\\u0000\""), &error);
    cr_assert_str_eq(cJSON_GetStringValue(document), "\\u0000");
    cJSON_Delete(document);
}

Test(json_read, nesting_is_limited)
{
    char text[2 * (JSON_MAX_NESTING + 1)];
    memset(text, '[', sizeof text / 2);
    memset(text + sizeof text / 2, ']', sizeof text / 2);
    expect_unreadable((Bytes){text, sizeof text}, "256 levels");
    Error error = {};
    cJSON *document = json_parse((Bytes){text + 1, sizeof text - 2}, &error);
    cr_assert(document, "%s", error.detail);
    cJSON_Delete(document);
}

Test(json_read, integers_are_exact_or_refused)
{
    Error error = {};
    cJSON *document = json_parse(bytes_of("{\"a~/\":[9007199254740991,9007199254740993]}"), &error);
    JsonPlace root = json_root(document);
    JsonPlace list = json_member(&root, "a~/");
    JsonPlace exact = json_first(&list);
    JsonPlace rounded = json_next(&exact);
    int64_t number = 0;
    cr_assert(json_read_integer(&exact, 0, INT64_MAX, &number, &error));
    cr_assert_not(json_read_integer(&rounded, 0, INT64_MAX, &number, &error));
    cr_assert_eq(number, 9007199254740991);
    cr_assert_str_eq(error.pointer, "/a~0~1/1");
    cr_assert_null(json_member(&root, "A~/").node);
    cJSON_Delete(document);
}
