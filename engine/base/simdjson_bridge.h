/* What the project takes from C++: simdjson's DOM parser, and std::to_chars. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

enum {
    FLOAT_TEXT_MAX = 32
};

/* Writes the shortest text that reads back as `number`, and returns its end. */
char *write_float(char *out, double number);

#ifdef __cplusplus
}
#endif
