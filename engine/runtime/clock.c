#include "engine/runtime/clock.h"

#include <glib.h>

static Stamp read_system_clocks([[maybe_unused]] void *context)
{
    return (Stamp){g_get_real_time() / 1000, g_get_monotonic_time() / 1000};
}

Clock clock_start(Stamp (*read)(void *context), void *context, Stamp last)
{
    Clock clock = {.read = read ? read : read_system_clocks, .context = context, .now = last};
    clock.steady = clock.still_until = clock.read(context).service;
    return clock;
}

Stamp clock_now(Clock *clock)
{
    Stamp reading = clock->read(clock->context);
    Millis running_since = MAX(clock->steady, clock->still_until);
    if (reading.service > running_since)
        clock->now.service += reading.service - running_since;
    clock->steady = reading.service;
    clock->now.wall = MAX(clock->now.wall, reading.wall);
    return clock->now;
}

void clock_stand_still(Clock *clock, Millis duration)
{
    clock_now(clock);
    clock->still_until = duration == TIME_NEVER ? TIME_NEVER : clock->steady + duration;
}

struct timespec deadline_after(clockid_t clock, Millis patience)
{
    const long nanos_per_milli = 1000000, nanos_per_second = 1000 * nanos_per_milli;
    struct timespec time;
    clock_gettime(clock, &time);
    long nanos = time.tv_nsec + patience % SECOND * nanos_per_milli;
    return (struct timespec){time.tv_sec + patience / SECOND + nanos / nanos_per_second, nanos % nanos_per_second};
}
