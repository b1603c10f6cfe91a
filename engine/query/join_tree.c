/* A treap: a search tree by time, and a heap by a hash of each event's arrival, which keeps it shallow whatever the
 * order of the times. */
#include "engine/query/join_tree.h"

typedef struct {
    JoinEvent *through, *after;
} Halves;

static uint64_t priority_of(const JoinEvent *event)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t mixed = event->arrival * golden_ratio;
    return (mixed ^ mixed >> 32) * golden_ratio;
}

static Halves split(JoinEvent *node, Millis time)
{
    Halves halves;
    JoinEvent **through = &halves.through, **after = &halves.after;
    while (node) {
        if (node->time <= time) {
            *through = node;
            through = &node->later;
            node = node->later;
        } else {
            *after = node;
            after = &node->earlier;
            node = node->earlier;
        }
    }
    *through = *after = nullptr;
    return halves;
}

static JoinEvent *concatenate(JoinEvent *earlier, JoinEvent *later)
{
    if (!earlier || !later)
        return earlier ? earlier : later;
    if (priority_of(earlier) > priority_of(later)) {
        earlier->later = concatenate(earlier->later, later);
        return earlier;
    }
    later->earlier = concatenate(earlier, later->earlier);
    return later;
}

void join_tree_insert(JoinEvent **root, JoinEvent *event)
{
    JoinEvent **link = root;
    while (*link && priority_of(*link) > priority_of(event))
        link = event->time < (*link)->time ? &(*link)->earlier : &(*link)->later;
    Halves below = split(*link, event->time);
    event->earlier = below.through;
    event->later = below.after;
    *link = event;
}

bool join_tree_has(const JoinEvent *root, Reach reach)
{
    while (root && (root->time < reach.first || root->time > reach.last))
        root = root->time < reach.first ? root->later : root->earlier;
    return root != nullptr;
}

void join_tree_visit(JoinEvent *root, Reach reach, JoinEventVisitor *visit, void *context)
{
    while (root) {
        if (root->time >= reach.first && root->time <= reach.last) {
            join_tree_visit(root->earlier, reach, visit, context);
            visit(context, root);
        }
        root = root->time > reach.last ? root->earlier : root->later;
    }
}

void join_tree_remove(JoinEvent **root, Reach reach)
{
    Halves at_first = split(*root, reach.first - 1);
    *root = concatenate(at_first.through, split(at_first.after, reach.last).after);
}
