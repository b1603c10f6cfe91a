/* What the files that describe a query to its user share. */
#pragma once

#include "engine/query/state.h"

/* The watermark as it stands at `now`, with no input since the last. */
Millis query_watermark_at(const Query *query, Stamp now);
/* Appends a key as an object of its named parts. */
void json_write_key(Buffer *out, const ResultLayout *layout, const Key *key);
TextList query_warnings(const Query *query, Arena *arena);

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
