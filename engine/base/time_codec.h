/* Reads stored times, refusing those that damage has put out of range. */
#pragma once

#include "engine/base/codec.h"
#include "engine/base/time.h"

/* Reads a time that sums cannot overflow, or else `special`, which is TIME_NONE, TIME_NEVER, or 0 for neither. */
static inline Millis get_time_or(Reader *reader, Millis special)
{
    const Millis margin = 6 * DURATION_MAX;
    Millis time = get_signed(reader);
    if (time == special || (time >= TIME_MIN - margin && time <= TIME_MAX + margin))
        return time;
    reader_fail(reader);
    return 0;
}

static inline Millis get_time(Reader *reader)
{
    return get_time_or(reader, 0);
}
