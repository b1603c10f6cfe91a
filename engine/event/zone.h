/* IANA time zones. A zone never changes, so any thread may use it. nullptr is UTC. */
#pragma once

#include "engine/base/time.h"

typedef struct Zone Zone;

/* nullptr, with an error, for a name that is not a zone's. */
Zone *zone_open(const char *name, Error *error);
void zone_close(Zone *zone);

/* What the zone's clocks show at `time`, counted as if that were UTC. */
Millis zone_to_local(const Zone *zone, Millis time);
/* The first instant at which the clocks show `local`; where they skip it, the instant at which they do. */
Millis zone_from_local(const Zone *zone, Millis local);
