/* The system's clocks. Queries never read them: their time is in the stamps of their input. */
#pragma once

#include "engine/base/time.h"

/* Never jumps, so it is the one for timeouts. */
Millis steady_now();
Millis wall_now();
