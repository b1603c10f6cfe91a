/* Reads event times in every spelling that the manual lists. */
#pragma once

#include "engine/base/time.h"
#include "engine/base/value.h"

typedef enum {
    TIME_UNIT_BY_SIZE,
    TIME_UNIT_SECONDS,
    TIME_UNIT_MILLISECONDS,
    TIME_UNIT_MICROSECONDS,
    TIME_UNIT_NANOSECONDS,
} TimeUnit;

typedef struct TimeFormat TimeFormat;

/* `pattern` (strptime) and `zone` (IANA) may be nullptr. An error points at /time/format or /time/zone. */
TimeFormat *time_format_new(TimeUnit unit, const char *pattern, const char *zone, Error *error);
void time_format_free(TimeFormat *format);

/* Gives a time from TIME_MIN to TIME_MAX, or says why there is none. */
bool timestamp_read(const TimeFormat *format, Value value, Millis *time, Error *error);
/* A whole column, with TIME_NONE where timestamp_read would fail. */
void timestamps_read(const TimeFormat *format, const Value *values, size_t count, Millis *times);
