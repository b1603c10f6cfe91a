/* Arithmetic on watermarks and deadlines, which may be TIME_NONE or TIME_NEVER, and their stored form. */
#pragma once

#include "engine/base/codec.h"
#include "engine/base/time.h"

/* A holding source is neither idle nor quiet for this long. */
#define HOLD_PATIENCE HOUR

/* No time, and never, stay what they are; anything plus never is never. */
static inline Millis time_plus(Millis time, Millis duration)
{
    if (time == TIME_NONE || time == TIME_NEVER)
        return time;
    return duration == TIME_NEVER ? TIME_NEVER : time + duration;
}

/* Event time that moves on with the service clock once a stream, or a key, has fallen silent. */
typedef struct {
    Millis watermark; /* when it was last heard */
    Millis heard;
    Millis from; /* when the silence has lasted long enough, or TIME_NEVER */
} Quiet;

static inline Millis quiet_watermark(Quiet quiet, Millis now)
{
    return now < quiet.from ? TIME_NONE : time_plus(quiet.watermark, now - quiet.heard);
}

/* When quiet_watermark reaches `watermark`. */
static inline Millis quiet_reaches(Quiet quiet, Millis watermark)
{
    if (quiet.from == TIME_NEVER || quiet.watermark == TIME_NONE || watermark == TIME_NEVER)
        return TIME_NEVER;
    Millis reached = quiet.heard + (watermark - quiet.watermark);
    return reached > quiet.from ? reached : quiet.from;
}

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
