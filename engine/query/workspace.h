/* A thread's scratch memory for applying inputs, which lets a query at rest hold none. */
#pragma once

#include "engine/query/outlet.h"

typedef struct {
    Arena input, intake, pipeline, results; /* reset for each input, run of events, run of rows and call of a sink */
    Buffer text, into_event, replaces;
    OutletBuffers outlet;
    uint32_t every_row[RUN_ROWS]; /* 0, 1, 2 and so on */
} Workspace;

/* The thread's own is out of reach until it is returned, so an output callback may apply an input to another query. */
Workspace *workspace_borrow();
void workspace_return(Workspace *work);
