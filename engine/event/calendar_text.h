/* Dates and times of day written as text. */
#pragma once

#include "engine/base/time.h"

/* The parts as they were written, which need not be a real date. */
typedef struct {
    int year, month, day, hour, minute, second, millisecond;
    bool has_offset;
    Millis offset;
} CalendarTime;

/* What is left of a text. A `take` function moves it on only when it succeeds. */
typedef struct {
    const char *at, *end;
} TextCursor;

/* One digit or more after a decimal point, rounded down. */
bool take_fraction(TextCursor *cursor, CalendarTime *time);
/* Z, +08, +0800 or +08:00. */
bool take_offset(TextCursor *cursor, CalendarTime *time);
/* UTC, or an abbreviation of RFC 2822; after an offset, which then decides, any abbreviation. */
bool take_zone_abbreviation(TextCursor *cursor, CalendarTime *time);

/* ISO 8601, RFC 2822 or the web-server form. */
bool calendar_text_read(Bytes text, CalendarTime *time);

/* The date of the time last read by calendar_text_read_usual. All zeros is none. */
typedef struct {
    char text[10];
    Millis midnight;
    bool known;
} LastDate;

/* The quick way, for RFC 3339 alone, when dates repeat. Gives what calendar_text_read and calendar_time_local would,
 * but of `time` only the offset; false means only that they must be asked. */
bool calendar_text_read_usual(Bytes text, LastDate *last, CalendarTime *time, Millis *local);

/* The time counted as if it were UTC; false if there is no such day or time of day. */
bool calendar_time_local(const CalendarTime *time, Millis *local);
