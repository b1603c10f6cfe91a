/* Key tables in order of time. A pane holds every key's payload for one range of window numbers: a single window, or
 * a slice that several share. All of a pane's memory goes at once. */
#pragma once

#include "engine/window/kind.h"

#include <glib.h>

constexpr int64_t NO_WINDOW = INT64_MAX;

typedef struct {
    int64_t first, last;
} WindowRange;

constexpr WindowRange ALL_WINDOWS = {INT64_MIN / 2, NO_WINDOW}; /* with room to count back from */

typedef struct {
    WindowRange windows;
    KeyTable table;
} Pane;

typedef struct {
    const PayloadType *type;
    GTree *tree; /* of WindowRange to Pane; nullptr while there is none */
    Pane *first;
    Pane *recent, *before_recent; /* the two last opened, between which disorder alternates; or nullptr */
} Panes;

/* Makes the pane if there is none. It stays where it is until it is dropped. */
Pane *panes_open(Windows *windows, Panes *panes, WindowRange range);
/* Each returns nullptr if there is no such pane. */
Pane *panes_from(const Panes *panes, int64_t first_window);
Pane *panes_after(const Panes *panes, const Pane *pane);
Pane *panes_last(const Panes *panes);

static inline Pane *panes_first(const Panes *panes)
{
    return panes->first;
}

#define for_each_pane(pane, panes) for (Pane * (pane) = panes_first(panes); (pane); (pane) = panes_after(panes, pane))
/* Those whose first window is in the range. */
#define for_each_pane_in(pane, panes, range)                                                                \
    for (Pane * (pane) = panes_from(panes, (range).first); (pane) && (pane)->windows.first <= (range).last; \
         (pane) = panes_after(panes, pane))

void panes_drop(Windows *windows, Panes *panes, Pane *pane);
/* For a pane whose payloads have all been emptied. */
void panes_drop_emptied(Windows *windows, Panes *panes, Pane *pane);
void panes_clear(Windows *windows, Panes *panes);

void panes_save(const Windows *windows, const Panes *panes, Buffer *out);
/* Each pane must end within `bounds`, and reach over at most `widest` windows. */
void panes_load(Windows *windows, Panes *panes, WindowRange bounds, int64_t widest, Reader *reader);
