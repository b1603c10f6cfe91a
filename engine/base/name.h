/* Names of streams, queries and sources, and help for misspelt words. */
#pragma once

#include "engine/base/error.h"

enum {
    NAME_MAX_LENGTH = 128,
    NAME_SIZE = NAME_MAX_LENGTH + 1
};

/* `what` is the kind of name, such as "stream", for the message. */
bool name_check(const char *what, const char *name, Error *error);

/* The known word that `word` is most likely a slip for, or nullptr when none is close. */
const char *nearest_word(const char *word, const char *const *known, size_t count);
