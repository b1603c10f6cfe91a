#include "engine/event/timestamp.h"

#include "engine/base/json_write.h"
#include "engine/base/simdjson_bridge.h"
#include "engine/event/time_pattern.h"
#include "engine/event/zone.h"

#include <glib.h>
#include <math.h>

struct TimeFormat {
    TimeUnit unit;
    TimePattern *pattern;
    Zone *zone;
};

/* A time, or a code below TIME_MIN for why there is none. Reading needs no Error, so a bad column is cheap too. */
enum {
    FAULT_MISSING,
    FAULT_WRONG_TYPE,
    FAULT_NEEDS_UNIT,
    FAULT_OUT_OF_RANGE,
    FAULT_UNKNOWN_SPELLING,
    FAULT_NO_SUCH_DATE
};
#define FAULT(code) (TIME_NONE + (code))

/* Where a number's size starts to mean each unit. */
constexpr int64_t SECONDS_FROM = 100'000'000;
constexpr int64_t MILLISECONDS_FROM = 1000 * SECONDS_FROM;
constexpr int64_t MICROSECONDS_FROM = 1000 * MILLISECONDS_FROM;
constexpr int64_t NANOSECONDS_FROM = 1000 * MICROSECONDS_FROM;

/* Wide enough for nanoseconds up to the year 9999. */
typedef __int128 Wide;
constexpr Wide WIDE_LIMIT = (Wide)TIME_MAX * 10'000'000;

TimeFormat *time_format_new(TimeUnit unit, const char *pattern, const char *zone, Error *error)
{
    TimeFormat *format = g_new0(TimeFormat, 1);
    format->unit = unit;
    format->pattern = pattern ? time_pattern_new(pattern, error) : nullptr;
    bool pattern_failed = pattern && !format->pattern;
    format->zone = zone && !pattern_failed ? zone_open(zone, error) : nullptr;
    if (!pattern_failed && (!zone || format->zone))
        return format;
    error_point_at(error, "/time/%s", pattern_failed ? "format" : "zone");
    time_format_free(format);
    return nullptr;
}

void time_format_free(TimeFormat *format)
{
    if (!format)
        return;
    time_pattern_free(format->pattern);
    zone_close(format->zone);
    g_free(format);
}

static inline Millis in_range(Wide time)
{
    return time >= TIME_MIN && time <= TIME_MAX ? (Millis)time : FAULT(FAULT_OUT_OF_RANGE);
}

static inline TimeUnit unit_of(TimeUnit stated, Wide whole)
{
    if (stated != TIME_UNIT_BY_SIZE || whole < SECONDS_FROM)
        return stated;
    if (whole < MICROSECONDS_FROM)
        return whole < MILLISECONDS_FROM ? TIME_UNIT_SECONDS : TIME_UNIT_MILLISECONDS;
    return whole < NANOSECONDS_FROM ? TIME_UNIT_MICROSECONDS : TIME_UNIT_NANOSECONDS;
}

static inline Wide divide_down(Wide number, int64_t divisor)
{
    if (number == (int64_t)number)
        return floor_divide((int64_t)number, divisor);
    return number / divisor - (number % divisor < 0);
}

/* The number `whole` + `thousandths` / 1000, where `thousandths` is from 0 to 999. */
static inline Millis from_number(TimeUnit stated, Wide whole, int thousandths)
{
    switch (unit_of(stated, whole)) {
    case TIME_UNIT_SECONDS:
        return in_range(whole * SECOND + thousandths);
    case TIME_UNIT_MILLISECONDS:
        return in_range(whole);
    case TIME_UNIT_MICROSECONDS:
        return in_range(divide_down(whole, 1000));
    case TIME_UNIT_NANOSECONDS:
        return in_range(divide_down(whole, 1000000));
    default:
        return FAULT(FAULT_NEEDS_UNIT);
    }
}

/* 1.005 is stored as 1.00499..., so a thousandth counts as reached when its own nearest double is. */
static Millis from_float(TimeUnit stated, double number)
{
    if (fabs(number) > (double)WIDE_LIMIT)
        return FAULT(FAULT_OUT_OF_RANGE);
    if (fabs(number) >= (double)MILLISECONDS_FROM * 10)
        return from_number(stated, (Wide)floor(number), 0);
    int64_t scaled = (int64_t)(number * 1000 + copysign(0.5, number));
    scaled -= (double)scaled / 1000 > number;
    int64_t whole = floor_divide(scaled, 1000);
    return from_number(stated, whole, (int)(scaled - whole * 1000));
}

/* Plain decimals are read exactly, however many digits they have. */
static Millis from_numeric_text(TimeUnit stated, Bytes text)
{
    TextCursor cursor = {text.data, text.data + text.length};
    Wide whole = 0;
    for (; cursor.at < cursor.end && g_ascii_isdigit(*cursor.at) && whole < WIDE_LIMIT; cursor.at++)
        whole = whole * 10 + (*cursor.at - '0');
    CalendarTime fraction = {};
    bool has_digits = cursor.at > text.data;
    if (cursor.at < cursor.end && *cursor.at == '.') {
        cursor.at++;
        take_fraction(&cursor, &fraction);
    }
    if (has_digits && cursor.at == cursor.end)
        return from_number(stated, whole, fraction.millisecond);
    Value number = value_as_number(value_text(text));
    if (number.type == VALUE_INT)
        return from_number(stated, number.integer, 0);
    return number.type == VALUE_NULL ? FAULT(FAULT_UNKNOWN_SPELLING) : from_float(stated, value_to_double(number));
}

static inline Millis from_local(const TimeFormat *format, const CalendarTime *parts, Millis local)
{
    return in_range(parts->has_offset ? local - parts->offset : zone_from_local(format->zone, local));
}

static Millis from_text(const TimeFormat *format, Bytes text)
{
    CalendarTime parts;
    if (text.length == 0)
        return FAULT(FAULT_MISSING);
    if (!(format->pattern ? time_pattern_read(format->pattern, text, &parts) : calendar_text_read(text, &parts)))
        return from_numeric_text(format->unit, text);
    Millis local;
    if (!calendar_time_local(&parts, &local))
        return FAULT(FAULT_NO_SUCH_DATE);
    return from_local(format, &parts, local);
}

static Millis from_value(const TimeFormat *format, Value value)
{
    char digits[INTEGER_TEXT_MAX];
    switch (value.type) {
    case VALUE_INT:
        /* A pattern such as %Y%m%d reads 20260501 whether or not it is quoted. */
        if (format->pattern && format->unit == TIME_UNIT_BY_SIZE)
            return from_text(format, (Bytes){digits, (size_t)(write_integer(digits, value.integer) - digits)});
        return from_number(format->unit, value.integer, 0);
    case VALUE_FLOAT:
        return from_float(format->unit, value.real);
    case VALUE_BIG:
        return from_numeric_text(format->unit, value_bytes(value));
    case VALUE_TEXT:
        return from_text(format, value_bytes(value));
    default:
        return FAULT(value.type == VALUE_NULL ? FAULT_MISSING : FAULT_WRONG_TYPE);
    }
}

static const char *advice_for(int fault)
{
    switch (fault) {
    case FAULT_WRONG_TYPE:
        return "is not a time; set time.field to a field that holds a number or a string";
    case FAULT_NEEDS_UNIT:
        return "is too small for its unit to be told from its size; set time.unit to \"s\", \"ms\", \"us\" or \"ns\"";
    case FAULT_OUT_OF_RANGE:
        return "lies outside the years 1 to 9999; check the value and time.unit";
    case FAULT_NO_SUCH_DATE:
        return "names a day or a time of day that does not exist; check the order of its parts";
    default:
        return "is not a known spelling of a time; send RFC 3339, as in \"2026-05-01T10:00:05Z\", or set time.format "
               "to a strptime pattern";
    }
}

bool timestamp_read(const TimeFormat *format, Value value, Millis *time, Error *error)
{
    Millis read = from_value(format, value);
    if (read >= TIME_MIN) {
        *time = read;
        return true;
    }
    if (read == FAULT(FAULT_MISSING))
        return error_set(error, ERROR_INVALID, "the time is missing or empty; send it, or check time.field");
    Buffer shown = {};
    if (value_has_bytes(value))
        value.length = MIN(value.length, 64);
    json_write_value(&shown, value);
    if (read == FAULT(FAULT_UNKNOWN_SPELLING) && format->pattern)
        error_set(error, ERROR_INVALID, "%s does not match time.format \"%.80s\"; correct one or the other",
                  buffer_text(&shown), time_pattern_text(format->pattern));
    else
        error_set(error, ERROR_INVALID, "%s %s", buffer_text(&shown), advice_for((int)(read - TIME_NONE)));
    buffer_free(&shown);
    return false;
}

void timestamps_read(const TimeFormat *format, const Value *values, size_t count, Millis *times)
{
    /* Most streams count in milliseconds, and an integer in this range then is its own time. */
    bool by_size = format->unit == TIME_UNIT_BY_SIZE && !format->pattern;
    Millis lowest = by_size || format->unit == TIME_UNIT_MILLISECONDS ? MILLISECONDS_FROM : MICROSECONDS_FROM;
    LastDate last_date = {};
    for (size_t i = 0; i < count; i++) {
        if (values[i].type == VALUE_INT && values[i].integer >= lowest && values[i].integer < MICROSECONDS_FROM) {
            times[i] = values[i].integer;
            continue;
        }
        CalendarTime parts;
        Millis local;
        bool is_usual = values[i].type == VALUE_TEXT && !format->pattern &&
                        calendar_text_read_usual(value_bytes(values[i]), &last_date, &parts, &local);
        Millis read = is_usual ? from_local(format, &parts, local) : from_value(format, values[i]);
        times[i] = read >= TIME_MIN ? read : TIME_NONE;
    }
}
