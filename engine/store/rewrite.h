/* Appends runs' lists, and perhaps their frames, to the log, and points the index at the copies. Recovery ignores such
 * commits: they count only once a checkpoint refers to them. */
#pragma once

#include "engine/store/journal_state.h"

/* Names a closed run across a release of the lock. It may be trimmed meanwhile. */
typedef struct {
    Topic topic;
    Position first;
} RunName;

/* Takes the runs' lists out of memory. */
bool rewrite_lists(Journal *journal, const GArray *names, Error *error);
/* Lays each run's frames side by side at the end of the log, drawing on the reserve if need be. */
bool rewrite_frames(Journal *journal, const GArray *names, Error *error);
