/* LIKE and regular expressions. A match is given up after a number of steps that is linear in the text's length. It
 * is counted and not timed, so that every run gives the same result. */
#pragma once

#include "engine/base/bytes.h"
#include "engine/base/error.h"

#include <stdint.h>

typedef enum {
    MATCH_NONE,
    MATCH_FOUND,
    MATCH_TOO_COSTLY
} Match;

enum {
    NO_ESCAPE = -1
};

Match like_match(Bytes text, Bytes pattern, int escape);

/* Never changed once made, so any thread may use it. */
typedef struct Regex Regex;

Regex *regex_new(Bytes pattern, Error *error);
void regex_free(Regex *regex);
uint32_t regex_group_count(const Regex *regex);
/* Looks for the first match. It is found only if `group` (0 is the whole) took part in it. */
Match regex_match(const Regex *regex, Bytes text, uint64_t group, Bytes *found);
