#include "engine/query/pages.h"

#include "engine/base/order.h"

static int compare_spans(const void *left_page, const void *right_page)
{
    const Interval *left = left_page, *right = right_page;
    if (left->end != right->end)
        return left->end < right->end ? -1 : 1;
    return SIGN_OF_DIFFERENCE(left->start, right->start);
}

static void *page_at(GTreeNode *node)
{
    return node ? g_tree_node_value(node) : nullptr;
}

void *pages_search(Pages *pages, Interval span)
{
    Interval *page = pages->tree ? g_tree_lookup(pages->tree, &span) : nullptr;
    if (page)
        pages->recent = page;
    return page;
}

void pages_add(Pages *pages, void *page)
{
    if (!pages->tree)
        pages->tree = g_tree_new(compare_spans);
    g_tree_insert(pages->tree, page, page);
    pages->recent = page;
}

void pages_remove(Pages *pages, void *page)
{
    g_tree_remove(pages->tree, page);
    pages->recent = nullptr;
    if (pages_count(pages) == 0)
        g_clear_pointer(&pages->tree, g_tree_unref);
}

size_t pages_count(const Pages *pages)
{
    return pages->tree ? (size_t)g_tree_nnodes(pages->tree) : 0;
}

void *pages_first(const Pages *pages)
{
    return pages->tree ? page_at(g_tree_node_first(pages->tree)) : nullptr;
}

void *pages_next(const Pages *pages, const void *page)
{
    return page_at(g_tree_upper_bound(pages->tree, page));
}

Millis pages_first_closing(const Pages *pages, Millis allowed_lateness)
{
    const Interval *window = pages_first(pages);
    return window && window->end != TIME_NONE ? window->end - 1 + allowed_lateness : TIME_NEVER;
}
