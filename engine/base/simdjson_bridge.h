/* What the project takes from C++: simdjson's DOM parser, and <charconv>. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    FLOAT_TEXT_MAX = 32,
    INTEGER_TEXT_MAX = 20
};

/* Writes the shortest text that reads back as `number`, and returns its end. */
char *write_float(char *out, double number);
char *write_integer(char *out, int64_t number);
/* False unless the whole text is one number within a double's range. */
bool read_float(const char *text, size_t length, double *number);

/* Whether simdjson takes the text, which has 64 readable bytes after it, for one JSON value. It refuses a little that
 * is JSON: numbers beyond 64 bits, and escapes of half a surrogate pair. */
bool simdjson_accepts(const char *text, size_t length);
bool is_utf8(const char *text, size_t length);

#ifdef __cplusplus
}
#endif
