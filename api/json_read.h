/* Strict reading of small JSON documents through cJSON: definitions, webhooks and settings, never events.
 *
 * A JsonPlace is a value, possibly absent, with the way to it, so that every error points at its place. The readers
 * leave their output alone when the value is absent or null, which is how defaults work. */
#pragma once

#include "engine/query/spec.h"

#include <cJSON.h>

enum {
    JSON_MAX_NESTING = 256
};

typedef struct JsonPlace JsonPlace;
struct JsonPlace {
    const cJSON *value; /* nullptr if absent or null */
    const JsonPlace *parent;
    const char *name; /* within the parent, or nullptr for an array's item */
    size_t index;
    const cJSON *node; /* the value, a null too; nullptr if absent */
};

/* One whole document in UTF-8, after a byte-order mark if there is one; for cJSON_Delete. */
cJSON *json_parse(Bytes text, Error *error);

JsonPlace json_root(const cJSON *document);
JsonPlace json_member(const JsonPlace *object, const char *name);
/* Walks an array or an object: for (item = json_first(&list); item.node; item = json_next(&item)). */
JsonPlace json_first(const JsonPlace *container);
JsonPlace json_next(const JsonPlace *item);

/* Sets ERROR_INVALID pointing at the place, whose path also opens the detail, and returns false. */
[[gnu::format(printf, 3, 4)]] bool json_refuse(const JsonPlace *place, Error *error, const char *format, ...);
/* The same for an error that is already set. */
bool json_locate(const JsonPlace *place, Error *error);
/* Refuses the value's type; `expected` is a phrase such as "a list of names". */
bool json_refuse_type(const JsonPlace *place, const char *expected, Error *error);
bool json_require(const JsonPlace *place, Error *error);

/* An object whose members are all among `known` (ended by nullptr), each once. Suggests the nearest for any other. */
bool json_check_object(const JsonPlace *place, const char *const *known, Error *error);
/* The text is the document's. */
bool json_read_text(const JsonPlace *place, const char **text, Error *error);
bool json_read_bool(const JsonPlace *place, bool *truth, Error *error);
bool json_read_integer(const JsonPlace *place, int64_t least, int64_t most, int64_t *number, Error *error);
/* The index of the text among `choices`, which is ended by nullptr. */
bool json_read_choice(const JsonPlace *place, const char *const *choices, int *choice, Error *error);
bool json_read_duration(const JsonPlace *place, Millis least, Millis *duration, Error *error);
bool json_read_retention(const JsonPlace *place, Retention *retention, Error *error);
