#include "engine/base/json_write.h"
#include "engine/base/name.h"
#include "engine/base/size.h"

#include <criterion/criterion.h>
#include <glib.h>
#include <time.h>

/* A function, as Criterion's macro would keep a pointer into a returned struct past the end of its life. */
static void assert_reads(const char *text, const char *expected)
{
    cr_assert_str_eq(text, expected);
}

Test(duration, reads_every_unit_and_combination)
{
    const struct {
        const char *text;
        Millis millis;
    } cases[] = {{"250ms", 250},  {"10s", 10000},  {"1.5h", 5400000}, {"1h30m", 5400000}, {"1h 30m", 5400000},
                 {"7d", 7 * DAY}, {"1w", 7 * DAY}, {"-5m", -300000},  {"0s", 0},          {"1.005s", 1005}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Millis read = -1, again = -1;
        Error error;
        cr_assert(duration_parse(cases[i].text, &read, &error), "%s", cases[i].text);
        cr_assert_eq(read, cases[i].millis, "%s", cases[i].text);
        cr_assert(duration_parse(duration_text(read).text, &again, &error));
        cr_assert_eq(again, read);
    }
    assert_reads(duration_text(5400250).text, "1h30m250ms");
}

Test(duration, refusals_name_the_cause)
{
    const char *cases[][2] = {{"10", "needs a unit"},      {"", "not a duration"},
                              {"5 min", "not a duration"}, {"0.5ms", "whole number"},
                              {"99999w", "1,000 years"},   {"1M", "not a duration"},
                              {"1h-5m", "not a duration"}, {"99999999999999999999s", "1,000 years"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Millis read;
        Error error;
        cr_assert_not(duration_parse(cases[i][0], &read, &error), "%s", cases[i][0]);
        cr_assert(strstr(error.detail, cases[i][1]), "%s", error.detail);
    }
}

Test(size, reads_and_writes_binary_and_decimal_units)
{
    uint64_t size;
    Error error;
    cr_assert(size_parse("64MiB", &size, &error) && size == 64 * MIB);
    cr_assert(size_parse("1.5GB", &size, &error) && size == 1500000000);
    cr_assert_not(size_parse("64", &size, &error));
    cr_assert(strstr(error.detail, "needs a unit"));
    cr_assert_not(size_parse("1GB1", &size, &error));
    assert_reads(size_text(10 * GIB).text, "10GiB");
    assert_reads(size_text(1001).text, "1001B");
    assert_reads(size_text(0).text, "0B");
}

Test(time, dates_agree_with_the_c_library)
{
    for (int64_t days = TIME_MIN / DAY; days <= TIME_MAX / DAY; days += days > -800 && days < 50000 ? 1 : 97) {
        time_t seconds = days * 86400;
        struct tm expected;
        gmtime_r(&seconds, &expected);
        int64_t year;
        int month, day;
        date_from_days(days, &year, &month, &day);
        if (year != expected.tm_year + 1900 || month != expected.tm_mon + 1 || day != expected.tm_mday ||
            days_from_date(year, month, day) != days)
            cr_assert_fail("day %ld", days);
    }
    assert_reads(time_text(-1).text, "1969-12-31T23:59:59.999Z");
    assert_reads(time_text(TIME_MAX + 1).text, "+010000-01-01T00:00:00.000Z");
}

Test(name, allows_only_the_listed_characters)
{
    Error error;
    cr_assert(name_check("stream", "shop:orders-1.a_b", &error));
    const char *refused[] = {"", "-a", "a b", "a/b", "é"};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        cr_assert_not(name_check("stream", refused[i], &error));
    char *longest = g_strnfill(NAME_MAX_LENGTH + 1, 'a');
    cr_assert_not(name_check("stream", longest, &error));
    cr_assert(name_check("stream", longest + 1, &error));
    g_free(longest);
}

Test(name, suggests_only_close_words)
{
    const char *known[] = {"size", "slide", "key_by", "allowed_lateness"};
    cr_assert_str_eq(nearest_word("szie", known, 4), "size");
    cr_assert_str_eq(nearest_word("keyBy", known, 4), "key_by");
    cr_assert_str_eq(nearest_word("lateness", known, 4), "allowed_lateness");
    cr_assert_null(nearest_word("colour", known, 4));
}

Test(error, detail_is_utf8_whatever_it_quotes)
{
    Error error;
    error_set(&error, ERROR_INVALID, "bad \xff and cut %.1s", "é");
    error_prefix(&error, "line %d: ", 3);
    cr_assert_str_eq(error.detail, "line 3: bad ? and cut ?");
}

Test(json_write, values_print_exactly)
{
    const Value values[] = {value_int(INT64_MIN), value_float(0.1), value_text((Bytes){"a\"\\\n\0é", 7}),
                            value_bool(true), value_null()};
    Buffer out = {};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        json_write_value(&out, values[i]);
        buffer_append_byte(&out, ' ');
    }
    cr_assert_str_eq(buffer_text(&out), "-9223372036854775808 0.1 \"a\\\"\\\\\\n\\u0000é\" true null ");
    buffer_free(&out);
}
