/* The row of a batch's columns that is being filled. Its fields start as null. */
#pragma once

#include "engine/base/arena.h"
#include "engine/base/value.h"
#include "engine/event/field_tree.h"

typedef struct {
    Value **columns; /* by slot */
    size_t column_count;
    size_t index;
    Arena *memory;
} Row;

/* Sets every field below `parent` to null. */
void row_clear_fields(const Row *row, const FieldNode *parent);
/* Fills in the field at `node`, and those below it, from valid JSON. */
void row_read_fields(const Row *row, const FieldNode *node, Bytes text);
