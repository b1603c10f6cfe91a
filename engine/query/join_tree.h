/* One key's stored events in order of time, and then of insertion. Finding those within reach passes over no others,
 * however busy the key is. nullptr is an empty tree, and the caller owns the events. */
#pragma once

#include "engine/base/heap.h"
#include "engine/query/join_reach.h"

typedef struct JoinEvent {
    struct JoinEvent *earlier, *later;
    Millis time;
    uint64_t arrival;
    HeapLink waiting;
    uint32_t length;
    char values[]; /* the carried ones, in their stored form */
} JoinEvent;

typedef void JoinEventVisitor(void *context, JoinEvent *event);

void join_tree_insert(JoinEvent **root, JoinEvent *event);
bool join_tree_has(const JoinEvent *root, Reach reach);
/* In order. The visitor must leave the tree as it is. */
void join_tree_visit(JoinEvent *root, Reach reach, JoinEventVisitor *visit, void *context);
void join_tree_remove(JoinEvent **root, Reach reach);
