#include "tests/support/table.h"

#include "engine/base/json_write.h"
#include "engine/event/json_text.h"

#include <glib.h>

static int find_column([[maybe_unused]] void *context, Bytes path, Error *error)
{
    char letter = path.data[path.data[0] == '`'];
    if (g_ascii_islower(letter))
        return letter - 'a';
    error_set(error, ERROR_INVALID, "no such field");
    return -1;
}

const ExprScope TABLE_SCOPE = {.find_column = find_column, .has_event_time = true};

Value value_from_json(const char *json, Arena *arena)
{
    return json_text_value(bytes_of(json), arena);
}

const char *value_to_json(Value value, Arena *arena)
{
    Buffer json = {};
    json_write_value(&json, value);
    const char *text = arena_copy(arena, buffer_bytes(&json));
    buffer_free(&json);
    return text;
}
