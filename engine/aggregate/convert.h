/* Turns an aggregate's argument into what its accumulator takes. */
#pragma once

#include "engine/aggregate/accumulator.h"

/* The same column if nothing in it needs to change. Null stays null. `source` is the aggregate as written. */
const Value *convert_column(Conversion conversion, const Value *values, const Rows *rows, Bytes source);
/* The input of count(*) with a filter: null wherever that is not true. */
const Value *column_of_passing(const Value *filter, const Rows *rows);
