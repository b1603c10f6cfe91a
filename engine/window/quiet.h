/* watermark.quiet_after: how a watermark moves while nothing is heard. */
#pragma once

#include "engine/base/time.h"

/* A holding source is neither idle nor quiet for this long. */
constexpr Millis HOLD_PATIENCE = HOUR;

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
