#include "engine/query/workspace.h"

#include <glib.h>

enum {
    LARGEST_KEPT = 8 << 20 /* so that one huge event does not leave every thread large */
};

static void free_parts_from(Workspace *work, size_t bytes)
{
    Arena *arenas[] = {&work->input, &work->intake, &work->pipeline, &work->results};
    Buffer *buffers[] = {&work->text,
                         &work->into_event,
                         &work->replaces,
                         &work->outlet.into,
                         &work->outlet.feeds[FEED_RESULTS].bytes,
                         &work->outlet.feeds[FEED_LATE].bytes};
    for (size_t i = 0; i < G_N_ELEMENTS(arenas); i++)
        if (arenas[i]->bytes >= bytes)
            arena_free(arenas[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
        if (buffers[i]->capacity >= bytes)
            buffer_free(buffers[i]);
}

static void free_workspace(void *work)
{
    free_parts_from(work, 0);
    g_free(work);
}

static GPrivate spare = G_PRIVATE_INIT(free_workspace);

Workspace *workspace_borrow()
{
    Workspace *work = g_private_get(&spare);
    if (work) {
        g_private_set(&spare, nullptr);
        return work;
    }
    work = g_new0(Workspace, 1);
    for (uint32_t row = 0; row < RUN_ROWS; row++)
        work->every_row[row] = row;
    return work;
}

void workspace_return(Workspace *work)
{
    arena_reset(&work->input);
    free_parts_from(work, LARGEST_KEPT);
    g_private_replace(&spare, work);
}
