#include "engine/event/timestamp.h"

#include <criterion/criterion.h>
#include <glib.h>

static Value text(const char *string)
{
    return value_text(bytes_of(string));
}

/* `expected` is the time in RFC 3339, or part of the message. */
static void expect(TimeUnit unit, const char *pattern, const char *zone, Value value, const char *expected)
{
    Error error = {};
    TimeFormat *format = time_format_new(unit, pattern, zone, &error);
    cr_assert(format, "%s", error.detail);
    Millis time = TIME_NONE, in_column;
    ShortText shown = {""};
    if (timestamp_read(format, value, &time, &error))
        shown = time_text(time);
    cr_expect(strstr(shown.text, expected) || strstr(error.detail, expected), "expected %s, got %s%s", expected,
              shown.text, error.detail);
    timestamps_read(format, &value, 1, &in_column);
    cr_expect_eq(in_column, time);
    time_format_free(format);
}

static void expect_plain(Value value, const char *expected)
{
    expect(TIME_UNIT_BY_SIZE, nullptr, nullptr, value, expected);
}

static void expect_pattern(const char *pattern, const char *written, const char *expected)
{
    expect(TIME_UNIT_BY_SIZE, pattern, nullptr, text(written), expected);
}

Test(timestamp, size_decides_the_unit)
{
    expect_plain(value_int(99999999), "set time.unit");
    expect_plain(value_int(-1700000000), "set time.unit");
    for (int64_t least = 100000000; least <= 100000000000000; least *= 1000) {
        expect_plain(value_int(least), "1973-03-03T09:46:40.000Z");
        expect_plain(value_int(least * 1000 - 1), "5138-11-16T09:46:39.");
    }
    expect_plain(value_int(1700000000123999999), "2023-11-14T22:13:20.123Z");
    expect_plain(value_float(1700000000.123), "2023-11-14T22:13:20.123Z");
    expect_plain(value_float(1.7e18), "2023-11-14T22:13:20.000Z");
    expect_plain(text("1700000000123"), "2023-11-14T22:13:20.123Z");
    expect_plain(text("1700000000.123999999999"), "2023-11-14T22:13:20.123Z");
    expect_plain(text(" 1.7e9 "), "2023-11-14T22:13:20.000Z");
    expect_plain(value_of_bytes(VALUE_BIG, bytes_of("10000000000000000000")), "2286-11-20T17:46:40.000Z");
    expect_plain(value_float(1e300), "years 1 to 9999");
}

Test(timestamp, a_stated_unit_rounds_down)
{
    expect(TIME_UNIT_SECONDS, nullptr, nullptr, text("1.005"), "1970-01-01T00:00:01.005Z");
    expect(TIME_UNIT_SECONDS, nullptr, nullptr, text("-0.0005"), "1969-12-31T23:59:59.999Z");
    expect(TIME_UNIT_SECONDS, nullptr, nullptr, value_int(1700000000123), "years 1 to 9999");
    expect(TIME_UNIT_SECONDS, nullptr, nullptr, value_int(INT64_MIN), "years 1 to 9999");
    expect(TIME_UNIT_MILLISECONDS, nullptr, nullptr, value_float(-0.5), "1969-12-31T23:59:59.999Z");
    expect(TIME_UNIT_MICROSECONDS, nullptr, nullptr, value_int(-1), "1969-12-31T23:59:59.999Z");
    expect(TIME_UNIT_NANOSECONDS, nullptr, nullptr, value_int(1700000000000), "1970-01-01T00:28:20.000Z");
}

Test(timestamp, decimal_seconds_are_exact)
{
    TimeFormat *format = time_format_new(TIME_UNIT_SECONDS, nullptr, nullptr, &(Error){});
    const Millis starts[] = {-2000, 1700000000000, TIME_MAX - 4000};
    int wrong = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        for (Millis time = starts[i]; time < starts[i] + 4000; time++) {
            Value values[] = {value_float((double)time / 1000), value_float(((double)time + 0.9) / 1000)};
            Millis read[2];
            timestamps_read(format, values, 2, read);
            wrong += read[0] != time || read[1] != time;
        }
    }
    cr_assert_eq(wrong, 0);
    time_format_free(format);
}

Test(timestamp, spellings_of_one_instant_agree)
{
    const char *spellings[] = {
        "2025-10-10T20:55:00Z",
        "2025-10-10t20:55:00.000999z",
        "2025-10-10 20:55:00,000",
        "2025-10-10T20:55",
        "2025-10-11T04:55:00+0800",
        "2025-10-11T02:25:00+05:30",
        "2025-10-10 13:55:00-07",
        "2025-10-10 20:55:00 UTC",
        "2025-10-10 22:55:00 +0200 CEST",
        "2025-10-10T22:55+02:00[Europe/Paris]",
        "20251010T205500Z",
        " 2025-10-10T20:55:00Z\n",
        "Fri, 10 Oct 2025 20:55:00 GMT",
        "Fri, 10 Oct 2025 13:55:00 -0700 (PDT)",
        "10 oct 25 16:55 EDT",
        "10/Oct/2025:13:55:00 -0700",
        "[10/Oct/2025:13:55:00 -0700]",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        expect_plain(text(spellings[i]), "2025-10-10T20:55:00.000Z");
    expect_plain(text("2024-02-29"), "2024-02-29T00:00:00.000Z");
    expect_plain(text("2025-10-10T20:55:00.5Z"), "2025-10-10T20:55:00.500Z");
    expect_plain(text("2016-12-31T23:59:60.5Z"), "2016-12-31T23:59:59.999Z");
    expect_plain(text("2025-12-31T24:00:00Z"), "2026-01-01T00:00:00.000Z");
}

Test(timestamp, a_column_of_rfc_3339_reads_back)
{
    enum {
        COUNT = 3000
    };
    static ShortText texts[COUNT];
    static Value values[COUNT];
    static Millis written[COUNT], read[COUNT];
    GRand *random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < COUNT; i++) {
        written[i] = i % 50 ? written[i - 1] + g_rand_int_range(random, -5000, 5000) * (i % 7 ? 1 : 3000)
                            : (Millis)g_rand_double_range(random, TIME_MIN + 9 * DAY, TIME_MAX - 9 * DAY);
        texts[i] = time_text(written[i]);
        values[i] = text(texts[i].text);
    }
    TimeFormat *format = time_format_new(TIME_UNIT_BY_SIZE, nullptr, nullptr, &(Error){});
    timestamps_read(format, values, COUNT, read);
    cr_assert_arr_eq(read, written, sizeof read);
    time_format_free(format);
    g_rand_free(random);
}

Test(timestamp, a_column_reads_as_its_values_do_alone)
{
    const char *models[] = {"2024-03-10T01:59:30.250Z", "2024-11-03 01:30:59.123456-05:00", "2024-03-10T02:30:00",
                            "2024-03-10T01:30:00.5", "0001-01-01T00:00:00.000+00:00"};
    TimeFormat *format = time_format_new(TIME_UNIT_BY_SIZE, nullptr, "America/New_York", &(Error){});
    for (size_t model = 0; model < G_N_ELEMENTS(models); model++) {
        for (size_t place = 0; models[model][place]; place++) {
            for (const char *byte = "0123569:/ Z+-.,\xfa"; *byte; byte++) {
                char changed[40];
                g_strlcpy(changed, models[model], sizeof changed);
                changed[place] = *byte;
                Value values[] = {text(models[model]), text(changed), text(models[model])};
                Millis read[3], alone = TIME_NONE;
                timestamps_read(format, values, 3, read);
                timestamp_read(format, values[1], &alone, &(Error){});
                if (read[1] != alone || read[2] != read[0])
                    cr_assert_fail("%s", changed);
            }
        }
    }
    time_format_free(format);
}

Test(timestamp, a_time_without_an_offset_is_in_the_zone)
{
    expect(TIME_UNIT_BY_SIZE, nullptr, "America/New_York", text("2024-07-01 12:00"), "2024-07-01T16:00:00.000Z");
    expect(TIME_UNIT_BY_SIZE, nullptr, "America/New_York", text("2024-07-01 12:00Z"), "2024-07-01T12:00:00.000Z");
    expect(TIME_UNIT_BY_SIZE, "%d.%m.%Y", "Europe/Berlin", text("02.01.2024"), "2024-01-01T23:00:00.000Z");
}

Test(timestamp, a_refusal_names_the_fix)
{
    expect_plain(value_null(), "time.field");
    expect_plain(value_bool(true), "time.field");
    expect_plain(text("05/01/2026"), "time.format");
    expect_plain(text("2025-10-10 20:55:00 CEST"), "time.format");
    expect_plain(text("2025-10-10T20:55:00+25:00"), "time.format");
    expect_plain(text("2025-02-29T00:00:00Z"), "does not exist");
    expect_plain(text("2025-10-10T24:00:01Z"), "does not exist");
    expect_plain(text("0001-01-01T00:00:00+01:00"), "years 1 to 9999");
    expect_pattern("%d.%m.%Y", "01.05.2026 10:00", "does not match time.format");
    expect_pattern("%d.%m.%Y", "31.04.2026", "does not exist");
}

Test(timestamp, patterns_read_fractions_offsets_and_half_days)
{
    expect_pattern("%d/%m/%Y %T.%f %z", "01/05/2026 12:00:05.123456 +02:00", "2026-05-01T10:00:05.123Z");
    expect_pattern("%m/%d/%y %I:%M:%S.%f %p", "5/1/26 1:00:05.5 PM", "2026-05-01T13:00:05.500Z");
    expect_pattern("%m/%d/%y %I:%M %p", "5/1/26 12:30 am", "2026-05-01T00:30:00.000Z");
    expect_pattern("%a %b %e %T %Z %Y", "Fri May  1 06:00:05 EDT 2026", "2026-05-01T10:00:05.000Z");
    expect_pattern("%Y-%j", "2024-060", "2024-02-29T00:00:00.000Z");
    expect_pattern("%s.%f %z", "1700000000.25 +0200", "2023-11-14T22:13:20.250Z");
    expect_pattern("%%f %F", "%f 2026-05-01", "2026-05-01T00:00:00.000Z");
    expect(TIME_UNIT_BY_SIZE, "%Y%m%d%H%M%S", nullptr, value_int(20260501100005), "2026-05-01T10:00:05.000Z");
    expect(TIME_UNIT_BY_SIZE, "%d.%m.%Y", nullptr, value_int(1700000000), "2023-11-14T22:13:20.000Z");
}

Test(timestamp, a_bad_pattern_or_zone_is_pointed_at)
{
    const char *patterns[] = {"yyyy-MM-dd", "%b %d %T", "%Y %Q", "%Y%", ""};
    Error error;
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++) {
        cr_assert_null(time_format_new(TIME_UNIT_BY_SIZE, patterns[i], "UTC", &error), "%s", patterns[i]);
        cr_assert_str_eq(error.pointer, "/time/format");
    }
    cr_assert_null(time_format_new(TIME_UNIT_BY_SIZE, "%F", "Mars/Olympus", &error));
    cr_assert_str_eq(error.pointer, "/time/zone");
}
