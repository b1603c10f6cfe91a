#include "engine/query/join_tree.h"

#include <criterion/criterion.h>
#include <glib.h>

enum {
    EVENTS = 3000,
    EVENTS_PER_TIME = 3
};

static int depth_of(const JoinEvent *node)
{
    if (!node)
        return 0;
    int earlier = depth_of(node->earlier), later = depth_of(node->later);
    return 1 + MAX(earlier, later);
}

static void collect(void *found, JoinEvent *event)
{
    g_ptr_array_add(found, event);
}

static int compare_times(const void *left, const void *right)
{
    return (int)((*(JoinEvent *const *)left)->time - (*(JoinEvent *const *)right)->time);
}

/* `sorted` holds the same events as the tree, and loses those within reach. */
static void expect_to_take(JoinEvent **root, GPtrArray *sorted, Reach reach)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    join_tree_visit(*root, reach, collect, found);
    guint matches = 0;
    for (guint i = 0; i < sorted->len;) {
        JoinEvent *event = sorted->pdata[i];
        if (event->time < reach.first || event->time > reach.last) {
            i++;
            continue;
        }
        cr_assert(matches < found->len && found->pdata[matches++] == event);
        g_ptr_array_remove_index(sorted, i);
    }
    cr_assert_eq(found->len, matches);
    cr_assert_eq(join_tree_has(*root, reach), matches > 0);
    join_tree_remove(root, reach);
}

Test(join_tree, agrees_with_an_array_and_stays_shallow_in_any_order)
{
    const int strides[] = {1, EVENTS - 1, 1009}; /* ascending, descending, scattered */
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t order = 0; order < G_N_ELEMENTS(strides); order++) {
        g_autofree JoinEvent *events = g_new0(JoinEvent, EVENTS);
        g_autoptr(GPtrArray) sorted = g_ptr_array_new();
        JoinEvent *root = nullptr;
        for (int i = 0; i < EVENTS; i++) {
            events[i] = (JoinEvent){.time = i * strides[order] % EVENTS / EVENTS_PER_TIME, .arrival = (uint64_t)i};
            join_tree_insert(&root, &events[i]);
            g_ptr_array_add(sorted, &events[i]);
        }
        g_ptr_array_sort(sorted, compare_times); /* stable, so ties stay in order of arrival */
        for (int round = 0; round < 200; round++) {
            cr_assert_lt(depth_of(root), 40);
            Millis first = g_rand_int_range(random, -5, EVENTS / EVENTS_PER_TIME);
            expect_to_take(&root, sorted, (Reach){first, first + g_rand_int_range(random, 0, 8)});
        }
        expect_to_take(&root, sorted, (Reach){0, EVENTS});
        cr_assert_null(root);
    }
}
