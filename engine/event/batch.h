/* A body of JSON events, validated in full and read into one column for each wanted field. */
#pragma once

#include "engine/base/arena.h"
#include "engine/base/value.h"
#include "engine/event/field.h"

enum {
    BATCH_PADDING = 64, /* readable bytes, of any content, that must follow the text */
    MAX_NESTING = 256
};

/* Never changed once parsed, so any thread may read it. */
typedef struct {
    size_t count;
    const Bytes *events; /* each object as it was sent, white space and line breaks within it included */
    FieldSet *fields;
    const Value *const *columns; /* by slot of `fields` */
    size_t column_count;
    Arena memory;   /* its `bytes` counts all that the batch holds */
    bool has_grown; /* the columns and `events` lie outside the arena */
} Batch;

/* Reads one object, an array of objects, or objects one after another. The text is not changed, and must outlive the
 * batch. Returns nullptr, with `line` set in the error, if any of it is malformed. Any thread. */
Batch *batch_parse(Bytes text, FieldSet *fields, Error *error);
/* The same without speculating on layouts: the reference that batch_parse is tested against. */
Batch *batch_parse_plainly(Bytes text, FieldSet *fields, Error *error);
void batch_free(Batch *batch);

/* Appends an event without the white space between its tokens, so that it fits on one line. */
void event_write_minified(Buffer *out, Bytes event);
/* The canonical paths of up to `limit` of an event's fields, nested ones included, for suggestions. */
size_t event_field_names(Bytes event, Arena *arena, const char **names, size_t limit);
