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
/* The time counted as if it were UTC; false if there is no such day or time of day. */
bool calendar_time_local(const CalendarTime *time, Millis *local);
