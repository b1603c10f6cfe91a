/* Memory that a state owns, and values that outlive their batch. */
#pragma once

#include "engine/aggregate/accumulator.h"

/* As realloc, with the change entered in `*heap_bytes`. A size of 0 is no block. */
void *heap_resize(void *block, size_t old_size, size_t new_size, size_t *heap_bytes);

typedef struct {
    uint32_t length;
    char bytes[];
} KeptText;

/* A value in 12 bytes that owns its text. All zeros is null. */
typedef struct PART {
    union PART {
        int64_t integer; /* or the bits of a float */
        KeptText *text;
    };
    ValueType type;
} Kept;

void kept_set_with_text(Kept *kept, Value value, size_t *heap_bytes);

/* Valid until `kept` changes. */
static inline Value kept_value(const Kept *kept)
{
    if (kept->type >= VALUE_TEXT)
        return value_of_bytes(kept->type, (Bytes){kept->text->bytes, kept->text->length});
    return (Value){.integer = kept->integer, .type = kept->type};
}

/* Setting null frees what it owns. */
static inline void kept_set(Kept *kept, Value value, size_t *heap_bytes)
{
    if (kept->type >= VALUE_TEXT || value_has_bytes(value))
        kept_set_with_text(kept, value, heap_bytes);
    else
        *kept = (Kept){.integer = value.integer, .type = value.type};
}

/* As get_value, but text that is not UTF-8 fails the reader, since functions on text rely on that. */
Value get_checked_value(Reader *reader);
