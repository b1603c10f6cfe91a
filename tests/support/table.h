/* Columns named by the letters a to z, for tests of expressions and aggregates. */
#pragma once

#include "engine/expr/expr.h"

enum {
    TABLE_COLUMNS = 26
};

/* A field is the column of its first letter. */
extern const ExprScope TABLE_SCOPE;

/* The value that JSON text spells; it may borrow the text. */
Value value_from_json(const char *json, Arena *arena);
const char *value_to_json(Value value, Arena *arena);
