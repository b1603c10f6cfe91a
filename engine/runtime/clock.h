/* The two clocks that stamp records. Neither goes back, whatever the system's clock does. */
#pragma once

#include "engine/base/time.h"

#include <time.h>

typedef struct {
    Stamp (*read)(void *context);
    void *context;
    Stamp now;
    Millis steady;      /* the steady clock's last reading */
    Millis still_until; /* on the steady clock: service time does not run before it */
} Clock;

/* `read` is as in RuntimeOptions. Service time goes on from `last`. */
Clock clock_start(Stamp (*read)(void *context), void *context, Stamp last);
Stamp clock_now(Clock *clock);
/* Stops service time for so long from now: TIME_NEVER until further notice, 0 to let it run again. */
void clock_stand_still(Clock *clock, Millis duration);

/* The time so far from now on one of the system's clocks, for timed waits. */
struct timespec deadline_after(clockid_t clock, Millis patience);

static inline Stamp stamp_later(Stamp left, Stamp right)
{
    return (Stamp){left.wall > right.wall ? left.wall : right.wall,
                   left.service > right.service ? left.service : right.service};
}
