/* Lists of expressions over a run of rows. What is made lives in the rows' scratch arena. */
#pragma once

#include "engine/query/compiled.h"

/* Keys that are compared for equality as SQL does it: one with a null part equals none. */
typedef struct {
    const Key *keys;
    const bool *has_null;
} MatchKeys;

const Value *const *columns_evaluate(ExprList list, const Rows *rows);
const Key *columns_keys(ExprList list, const Rows *rows);
MatchKeys columns_match_keys(ExprList list, const Rows *rows);
/* The listed rows, as a run of their own. */
Rows columns_gather(const Rows *rows, size_t column_count, const uint32_t *chosen, size_t count);
