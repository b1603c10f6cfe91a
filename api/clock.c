#include "api/clock.h"

#include <glib.h>

Millis steady_now()
{
    return g_get_monotonic_time() / G_TIME_SPAN_MILLISECOND;
}

Millis wall_now()
{
    return g_get_real_time() / G_TIME_SPAN_MILLISECOND;
}
