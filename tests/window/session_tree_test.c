#include "engine/window/session_tree.h"

#include <criterion/criterion.h>
#include <glib.h>

enum {
    NODES = 2000
};

static int depth_of(const SessionNode *node)
{
    if (!node)
        return 0;
    int earlier = depth_of(node->earlier), later = depth_of(node->later);
    return 1 + MAX(earlier, later);
}

Test(session_tree, agrees_with_an_array_and_stays_shallow)
{
    static SessionNode nodes[NODES];
    static bool absent[NODES];
    SessionNode *root = nullptr;
    for (int i = 0; i < NODES; i++) {
        nodes[i].session.window.end = i;
        session_tree_insert(&root, &nodes[i]);
    }
    cr_assert_lt(depth_of(root), 60);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    uint64_t count = NODES;
    for (int round = 0; round < 5 * NODES; round++) {
        int changed = g_rand_int_range(random, 0, NODES), time = g_rand_int_range(random, -1, NODES), next = time + 1;
        if (absent[changed])
            session_tree_insert(&root, &nodes[changed]);
        else
            cr_assert_eq(session_tree_remove(&root, &nodes[changed].session), &nodes[changed]);
        count += absent[changed] ? 1 : -1;
        absent[changed] = !absent[changed];
        while (next < NODES && absent[next])
            next++;
        cr_assert_eq(session_tree_after(root, time), next < NODES ? &nodes[next].session : nullptr);
    }
    cr_assert_eq(session_tree_count(root), count);
}
