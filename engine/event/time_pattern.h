/* strptime patterns, with %f for the digits of a fraction of a second. */
#pragma once

#include "engine/event/calendar_text.h"

typedef struct TimePattern TimePattern;

/* nullptr, with an error, unless the pattern can give a date. */
TimePattern *time_pattern_new(const char *text, Error *error);
void time_pattern_free(TimePattern *pattern);
const char *time_pattern_text(const TimePattern *pattern);
/* Whether all of the text matches. */
bool time_pattern_read(const TimePattern *pattern, Bytes text, CalendarTime *time);
