/* Feed entries as CSV (RFC 4180) that is safe to open in a spreadsheet. */
#pragma once

#include "engine/query/feed_block.h"

/* All zeros is a table with nothing written yet. */
typedef struct {
    bool has_heading;
    uint64_t heading_hash;
} CsvTable;

/* Appends one row for each entry. A heading comes first, and again after a blank line wherever a replaced query's
 * columns change. False if the block is malformed. */
bool feed_span_write_csv(const FeedSpan *span, CsvTable *table, Buffer *out);
