/* A JSON value whose strings hold placeholders such as {{values.n}}, filled in from one feed entry. */
#pragma once

#include "engine/query/feed_block.h"

typedef struct Template Template;

enum {
    MAX_PLACEHOLDERS = 256
};

/* `json` is one valid value. {{query}} stands for `query`; every other placeholder is a path into an entry of `feed`.
 */
Template *template_compile(Bytes json, const char *query, FeedKind feed, Error *error);
void template_free(Template *template);

/* As it was written, placeholders and all. */
Bytes template_source(const Template *template);
/* `entry` is its JSON, followed by BATCH_PADDING readable bytes. Appends nothing for a result whose values are null.
 * Fails, appending nothing, if the outcome would pass `limit` bytes. */
bool template_fill(const Template *template, Bytes entry, size_t limit, Buffer *out, Error *error);
