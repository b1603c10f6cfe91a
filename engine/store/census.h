/* How much of each segment is still needed, worked out from the topics' runs. Needs the journal's lock. */
#pragma once

#include "engine/store/journal_state.h"

typedef struct {
    /* An estimate, since a run is taken to be spread evenly, but 0 only if nothing in the segment is needed. */
    double live_bytes;
    double open_runs;
    bool chosen; /* for compaction */
} SegmentUse;

typedef struct {
    GArray *segments;
    SegmentUse *uses; /* one for each */
} Census;

Census census_take(Journal *journal);
void census_free(Census *census);
/* Whether the run's records or its list may lie in a chosen segment. */
bool census_touches_chosen(const Census *census, const Run *run);
