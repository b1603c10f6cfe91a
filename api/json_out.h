/* Writes the JSON of replies, exactly and without a tree.
 *
 * Each function appends one value to a document in the making, after a comma if one is due. `name` is the member's,
 * and needs no escaping; it is nullptr for an array's item and for the document itself. */
#pragma once

#include "engine/base/json_write.h"
#include "engine/query/spec.h"

/* Only what comes before the value, which the caller then appends. */
void json_put_name(Buffer *out, const char *name);

void json_open_object(Buffer *out, const char *name);
void json_close_object(Buffer *out);
void json_open_array(Buffer *out, const char *name);
void json_close_array(Buffer *out);

/* Null for nullptr. */
void json_put_text(Buffer *out, const char *name, const char *text);
void json_put_texts(Buffer *out, const char *name, TextList texts);
void json_put_count(Buffer *out, const char *name, uint64_t count);
void json_put_bool(Buffer *out, const char *name, bool truth);
/* Null for TIME_NONE and TIME_NEVER. */
void json_put_time(Buffer *out, const char *name, Millis time);
void json_put_duration(Buffer *out, const char *name, Millis duration);
