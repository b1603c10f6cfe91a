/* A FieldSet's paths as a tree, which is how the readers of events follow them. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/event/field.h"

#include <stdint.h>

typedef struct FieldNode FieldNode;

struct FieldNode {
    Bytes name;   /* the member that leads here; `data` is nullptr where an array's element does */
    size_t index; /* of that element */
    int slot;     /* or -1 where paths only pass through */
    FieldNode *first_child, *next_sibling;
};

/* Stands for the event itself. */
const FieldNode *field_set_root(const FieldSet *set);
/* Never 0, and never the same for two sets or for two states of one. */
uint64_t field_set_serial(const FieldSet *set);

/* nullptr where no path goes that way, or `parent` is nullptr. */
const FieldNode *field_node_member(const FieldNode *parent, Bytes name);
const FieldNode *field_node_element(const FieldNode *parent, size_t index);

/* Extends a canonical path, which may be empty, by a member's name. */
void field_path_append(Buffer *path, Bytes name);
