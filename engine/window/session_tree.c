/* A treap: a search tree by end, and a heap by a hash of each node's address, which keeps it shallow whatever the
 * order of insertion. Nothing outside can see its shape. */
#include "engine/window/session_tree.h"

static uint64_t priority_of(const SessionNode *node)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t mixed = (uintptr_t)node * golden_ratio;
    return (mixed ^ mixed >> 32) * golden_ratio;
}

static SessionNode **link_toward(SessionNode *node, Millis end)
{
    return end < node->session.window.end ? &node->earlier : &node->later;
}

void session_tree_insert(SessionNode **root, SessionNode *node)
{
    Millis end = node->session.window.end;
    SessionNode **link = root, **earlier = &node->earlier, **later = &node->later;
    while (*link && priority_of(*link) > priority_of(node))
        link = link_toward(*link, end);
    /* What hung here is split into the node's two subtrees. */
    for (SessionNode *rest = *link; rest; rest = *link_toward(rest, end)) {
        SessionNode ***side = end < rest->session.window.end ? &later : &earlier;
        **side = rest;
        *side = link_toward(rest, end);
    }
    *earlier = *later = nullptr;
    *link = node;
}

SessionNode *session_tree_remove(SessionNode **root, const Session *session)
{
    SessionNode **link = root;
    while (&(*link)->session != session)
        link = link_toward(*link, session->window.end);
    SessionNode *node = *link, *earlier = node->earlier, *later = node->later;
    while (earlier && later) {
        SessionNode **higher = priority_of(earlier) > priority_of(later) ? &earlier : &later;
        *link = *higher;
        link = link_toward(*higher, session->window.end);
        *higher = *link;
    }
    *link = earlier ? earlier : later;
    return node;
}

uint64_t session_tree_count(const SessionNode *root)
{
    return root ? session_tree_count(root->earlier) + 1 + session_tree_count(root->later) : 0;
}
