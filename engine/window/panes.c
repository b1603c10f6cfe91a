/* Saved as the number of panes and then, for each, its last window, its first window and its table. */
#include "engine/window/panes.h"

#include "engine/base/order.h"

enum {
    PANE_BYTES = sizeof(Pane) + 64 /* with its node in the tree */
};

static int compare_ranges(const void *left_range, const void *right_range)
{
    const WindowRange *left = left_range, *right = right_range;
    if (left->first != right->first)
        return left->first < right->first ? -1 : 1;
    return SIGN_OF_DIFFERENCE(left->last, right->last);
}

static Pane *pane_of(GTreeNode *node)
{
    return node ? g_tree_node_value(node) : nullptr;
}

static bool pane_is_for(const Pane *pane, WindowRange range)
{
    return pane && compare_ranges(&pane->windows, &range) == 0;
}

static Pane *find_or_make(Windows *windows, Panes *panes, WindowRange range)
{
    if (!panes->tree)
        panes->tree = g_tree_new(compare_ranges);
    Pane *pane = g_tree_lookup(panes->tree, &range);
    if (pane)
        return pane;
    pane = g_new(Pane, 1);
    pane->windows = range;
    table_init(windows, &pane->table, panes->type);
    g_tree_insert(panes->tree, &pane->windows, pane);
    windows->bytes += PANE_BYTES;
    panes->first = pane_of(g_tree_node_first(panes->tree));
    return pane;
}

Pane *panes_open(Windows *windows, Panes *panes, WindowRange range)
{
    if (pane_is_for(panes->recent, range))
        return panes->recent;
    Pane *pane = pane_is_for(panes->before_recent, range) ? panes->before_recent : find_or_make(windows, panes, range);
    panes->before_recent = panes->recent;
    return panes->recent = pane;
}

Pane *panes_from(const Panes *panes, int64_t first_window)
{
    if (!panes->first || panes->first->windows.first >= first_window)
        return panes->first;
    return pane_of(g_tree_lower_bound(panes->tree, &(WindowRange){first_window, INT64_MIN}));
}

Pane *panes_after(const Panes *panes, const Pane *pane)
{
    return pane_of(g_tree_upper_bound(panes->tree, &pane->windows));
}

Pane *panes_last(const Panes *panes)
{
    return panes->tree ? pane_of(g_tree_node_last(panes->tree)) : nullptr;
}

void panes_drop_emptied(Windows *windows, Panes *panes, Pane *pane)
{
    if (panes->recent == pane)
        panes->recent = nullptr;
    if (panes->before_recent == pane)
        panes->before_recent = nullptr;
    g_tree_remove(panes->tree, &pane->windows);
    panes->first = pane_of(g_tree_node_first(panes->tree));
    if (!panes->first)
        g_tree_unref(g_steal_pointer(&panes->tree));
    key_table_free(&pane->table);
    g_free(pane);
    windows->bytes -= PANE_BYTES;
}

void panes_drop(Windows *windows, Panes *panes, Pane *pane)
{
    table_clear(windows, &pane->table, panes->type);
    panes_drop_emptied(windows, panes, pane);
}

void panes_clear(Windows *windows, Panes *panes)
{
    while (panes->tree)
        panes_drop(windows, panes, panes_first(panes));
}

void panes_save(const Windows *windows, const Panes *panes, Buffer *out)
{
    put_unsigned(out, panes->tree ? (uint64_t)g_tree_nnodes(panes->tree) : 0);
    for_each_pane(pane, panes) {
        put_signed(out, pane->windows.last);
        put_signed(out, pane->windows.first);
        table_save(windows, &pane->table, panes->type, out);
    }
}

void panes_load(Windows *windows, Panes *panes, WindowRange bounds, int64_t widest, Reader *reader)
{
    for (size_t left = get_count(reader); left && !reader->failed; left--) {
        int64_t last = get_between(reader, bounds.first, bounds.last);
        Pane *pane = panes_open(windows, panes, (WindowRange){get_between(reader, last - widest + 1, last), last});
        table_load(windows, &pane->table, panes->type, reader);
        if (!pane->table.count)
            reader_fail(reader);
    }
}
