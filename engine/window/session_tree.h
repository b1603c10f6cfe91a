/* Sessions in order of their ends, which differ. Most trees hold one or two, so each session lies within its node:
 * reaching it is one cache miss, where a GTree takes three. nullptr is an empty tree. */
#pragma once

#include "engine/window/windows.h"

/* The results that a session's next firing supersedes. */
typedef struct {
    size_t count;
    Interval windows[];
} Superseded;

/* Followed by its Tally. */
typedef struct {
    Interval window;
    Superseded *standing; /* or nullptr */
} Session;

typedef struct SessionNode {
    struct SessionNode *earlier, *later;
    Session session;
} SessionNode;

/* The caller owns the nodes. A session's end may change while it passes no other. */
void session_tree_insert(SessionNode **root, SessionNode *node);
/* Returns the node that held it. */
SessionNode *session_tree_remove(SessionNode **root, const Session *session);
uint64_t session_tree_count(const SessionNode *root);

/* The first session that ends after `time`, or nullptr. */
static inline Session *session_tree_after(SessionNode *node, Millis time)
{
    Session *found = nullptr;
    while (node) {
        bool is_after = node->session.window.end > time;
        found = is_after ? &node->session : found;
        node = is_after ? node->earlier : node->later;
    }
    return found;
}
