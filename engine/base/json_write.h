/* Writes JSON text exactly: integers in full, floats in the shortest form that reads back the same. */
#pragma once

#include "engine/base/time.h"
#include "engine/base/value.h"

/* Quoted and escaped; the text must be UTF-8. */
void json_write_string(Buffer *out, Bytes text);
void json_write_int(Buffer *out, int64_t number);
void json_write_value(Buffer *out, Value value);
/* A quoted RFC 3339 time, or null for TIME_NONE and TIME_NEVER. */
void json_write_time(Buffer *out, Millis time);

/* Within an object: "name": with a comma before it, unless it is the first. */
void json_write_name(Buffer *out, Bytes name);
void json_write_member(Buffer *out, Bytes name, Value value);

static inline bool json_needs_escape(unsigned char byte)
{
    return byte < ' ' || byte == '"' || byte == '\\';
}
