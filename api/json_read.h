/* Strict reading of small JSON documents through cJSON: definitions, webhooks and settings, never events.
 *
 * A JsonPlace is a value, possibly absent, with the way to it, so that every error points at its place. The readers
 * leave their output alone when the value is absent or null, which is how defaults work. */
#pragma once

#include "engine/query/spec.h"

#include <cJSON.h>

typedef struct JsonPlace JsonPlace;
struct JsonPlace {
    const cJSON *value; /* NULL if absent or null */
    const JsonPlace *parent;
    const char *name; /* within the parent, or NULL for an array's item */
    size_t index;
};

/* One whole document in UTF-8, after a byte-order mark if there is one; for cJSON_Delete. */
cJSON *json_parse(Bytes text, Error *error);

JsonPlace json_root(const cJSON *document);
JsonPlace json_member(const JsonPlace *object, const char *name);
/* Sets ERROR_INVALID pointing at the place, and returns false. */
bool json_refuse(const JsonPlace *place, Error *error, const char *format, ...) __attribute__((format(printf, 3, 4)));
bool json_require(const JsonPlace *place, Error *error);

/* An object whose members are all among `known` (ended by NULL), each once. Suggests the nearest for any other. */
bool json_check_object(const JsonPlace *place, const char *const *known, Error *error);
/* The text is the document's. */
bool json_read_text(const JsonPlace *place, const char **text, Error *error);
bool json_read_bool(const JsonPlace *place, bool *truth, Error *error);
bool json_read_integer(const JsonPlace *place, int64_t least, int64_t most, int64_t *number, Error *error);
/* The index of the text among `choices`, which is ended by NULL. */
bool json_read_choice(const JsonPlace *place, const char *const *choices, int *choice, Error *error);
bool json_read_duration(const JsonPlace *place, Millis least, Millis *duration, Error *error);
bool json_read_retention(const JsonPlace *place, Retention *retention, Error *error);
