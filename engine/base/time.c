#include "engine/base/time.h"

#include "engine/base/quantity.h"

#include <inttypes.h>
#include <stdio.h>

/* The calendar repeats every 400 years. Years are counted from March here, which puts the leap day last. */
enum {
    DAYS_PER_CYCLE = 146097,
    DAYS_FROM_YEAR_ZERO_TO_EPOCH = 719468
};

static const Unit DURATION_UNITS[] = {
    {"w", 7 * DAY}, {"d", DAY}, {"h", HOUR}, {"m", MINUTE}, {"s", SECOND}, {"ms", 1}, {nullptr, 0},
};

static int64_t days_before_year(int64_t year_of_cycle)
{
    return year_of_cycle * 365 + year_of_cycle / 4 - year_of_cycle / 100 + year_of_cycle / 400;
}

/* From March on, every five months hold 153 days. */
static int days_before_month(int months_since_march)
{
    return (153 * months_since_march + 2) / 5;
}

int64_t days_from_date(int64_t year, int month, int day)
{
    int64_t march_year = year - (month <= 2), cycle = floor_divide(march_year, 400);
    return cycle * DAYS_PER_CYCLE + days_before_year(march_year - cycle * 400) + days_before_month((month + 9) % 12) +
           day - 1 - DAYS_FROM_YEAR_ZERO_TO_EPOCH;
}

void date_from_days(int64_t days, int64_t *year, int *month, int *day)
{
    int64_t cycle = floor_divide(days + DAYS_FROM_YEAR_ZERO_TO_EPOCH, DAYS_PER_CYCLE);
    int64_t day_of_cycle = days + DAYS_FROM_YEAR_ZERO_TO_EPOCH - cycle * DAYS_PER_CYCLE;
    int64_t year_of_cycle = day_of_cycle / 365; /* leap days make this at most one too many */
    year_of_cycle -= days_before_year(year_of_cycle) > day_of_cycle;
    int day_of_year = (int)(day_of_cycle - days_before_year(year_of_cycle));
    int months_since_march = (5 * day_of_year + 2) / 153;
    *day = day_of_year - days_before_month(months_since_march) + 1;
    *month = (months_since_march + 2) % 12 + 1;
    *year = cycle * 400 + year_of_cycle + (*month <= 2);
}

static char *write_digits(char *out, int64_t number, int width, char after)
{
    for (int place = width - 1; place >= 0; place--, number /= 10)
        out[place] = (char)('0' + number % 10);
    out[width] = after;
    return out + width + 1;
}

ShortText time_text(Millis time)
{
    int64_t days = floor_divide(time, DAY), year, of_day = (time % DAY + DAY) % DAY;
    int month, day;
    date_from_days(days, &year, &month, &day);
    ShortText out;
    char *at = out.text;
    /* A window's edge can lie outside the years of RFC 3339; it gets ISO 8601's expanded form. */
    if (year >= 0 && year <= 9999)
        at = write_digits(at, year, 4, '-');
    else
        at += snprintf(at, sizeof out.text, "%+07" PRId64 "-", year);
    at = write_digits(at, month, 2, '-');
    at = write_digits(at, day, 2, 'T');
    at = write_digits(at, of_day / HOUR, 2, ':');
    at = write_digits(at, of_day / MINUTE % 60, 2, ':');
    at = write_digits(at, of_day / SECOND % 60, 2, '.');
    *write_digits(at, of_day % SECOND, 3, 'Z') = '\0';
    return out;
}

ShortText duration_text(Millis duration)
{
    ShortText out = {"0s"};
    uint64_t left = duration < 0 ? 0 - (uint64_t)duration : (uint64_t)duration;
    size_t length = 0;
    if (duration < 0)
        out.text[length++] = '-';
    for (const Unit *unit = &DURATION_UNITS[1]; left; unit++) {
        if (left >= unit->scale)
            length += (size_t)snprintf(out.text + length, sizeof out.text - length, "%" PRIu64 "%s", left / unit->scale,
                                       unit->name);
        left %= unit->scale;
    }
    return out;
}

static bool refuse_duration(const char *text, QuantityResult result, Error *error)
{
    if (result == QUANTITY_WITHOUT_UNIT)
        return error_set(error, ERROR_INVALID, "the duration \"%.40s\" needs a unit, as in \"%.40ss\" or \"%.40sms\"",
                         text, text, text);
    if (result == QUANTITY_FRACTIONAL)
        return error_set(error, ERROR_INVALID, "the duration \"%.40s\" must be a whole number of milliseconds", text);
    if (result == QUANTITY_TOO_LARGE)
        return error_set(error, ERROR_INVALID, "the duration \"%.40s\" is longer than the limit of 1,000 years", text);
    return error_set(error, ERROR_INVALID,
                     "\"%.40s\" is not a duration; write a number and one of ms, s, m, h, d or w, as in \"10s\" or "
                     "\"1h30m\"",
                     text);
}

bool duration_parse(const char *text, Millis *duration, Error *error)
{
    const char *rest = text + (*text == '-' || *text == '+');
    uint64_t total = 0;
    do {
        uint64_t part = 0;
        QuantityResult result = quantity_read(&rest, DURATION_UNITS, DURATION_MAX - total, &part);
        if (result != QUANTITY_READ)
            return refuse_duration(text, result, error);
        total += part;
    } while (*rest);
    *duration = *text == '-' ? -(Millis)total : (Millis)total;
    return true;
}
