/* Takes apart JSON text that has been validated. On any other text it gives nonsense, but stays within its bounds, and
 * it needs no padding. */
#pragma once

#include "engine/base/arena.h"
#include "engine/base/value.h"

/* The end of the value that starts at `at`, found by counting brackets; `*depth` is how deep they went. */
const char *json_value_end(const char *at, const char *end, size_t *depth);

/* The members of an object or the elements of an array, in order. */
typedef struct {
    const char *at, *end;
    bool named;
    Bytes name; /* as written, without its quotes */
    Bytes value;
} JsonItems;

JsonItems json_items_of(Bytes container);
bool json_items_next(JsonItems *items);

/* The result borrows `text` where it can, and otherwise lives in `arena`. A number beyond a double's range is null. */
Value json_text_value(Bytes text, Arena *arena);
/* What the inside of a string stands for. Half a surrogate pair becomes U+FFFD. */
Bytes json_text_unescape(Bytes inside, Arena *arena);
/* Writes at most `text.length` bytes, and returns their end. */
char *json_text_minify(Bytes text, char *out);
