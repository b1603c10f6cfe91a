/* Times and durations, all in milliseconds. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/base/error.h"

#include <stdint.h>

typedef int64_t Millis;

constexpr Millis SECOND = 1000;
constexpr Millis MINUTE = 60 * SECOND;
constexpr Millis HOUR = 60 * MINUTE;
constexpr Millis DAY = 24 * HOUR;

constexpr Millis TIME_NONE = INT64_MIN;  /* no time, or no watermark yet: before every time */
constexpr Millis TIME_NEVER = INT64_MAX; /* after every time; as a duration, "never" */

/* Event times lie in the years 1 to 9999 and durations are at most 1,000 years, so sums of a few never overflow. */
constexpr Millis TIME_MIN = -62'135'596'800'000;
constexpr Millis TIME_MAX = 253'402'300'799'999;
constexpr Millis DURATION_MAX = 365250 * DAY;

/* The two clocks that every journal record carries. Neither decreases. */
typedef struct {
    Millis wall;
    Millis service; /* stands still while the server is down or refusing writes */
} Stamp;

/* Divides by a positive number, rounding down. */
static inline int64_t floor_divide(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

/* No time, and never, stay what they are; anything plus never is never. */
static inline Millis time_plus(Millis time, Millis duration)
{
    if (time == TIME_NONE || time == TIME_NEVER)
        return time;
    return duration == TIME_NEVER ? TIME_NEVER : time + duration;
}

/* Days since 1970-01-01 in the proleptic Gregorian calendar; `month` and `day` count from 1. */
int64_t days_from_date(int64_t year, int month, int day);
void date_from_days(int64_t days, int64_t *year, int *month, int *day);

/* Text that lives as long as the expression it is in, as in printf("%s", time_text(now).text). */
typedef struct {
    char text[40];
} ShortText;

/* RFC 3339 in UTC with three decimals. */
ShortText time_text(Millis time);
/* The form that duration_parse reads, such as "1h30m". */
ShortText duration_text(Millis duration);
/* "250ms", "1.5h", "1h30m", "-5m". A bare number, and a part of a millisecond, are refused. */
bool duration_parse(const char *text, Millis *duration, Error *error);
