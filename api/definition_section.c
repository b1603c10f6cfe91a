#include "api/definition_section.h"

#include "engine/base/name.h"

#include <glib.h>

enum {
    MAX_COUNT = 1000000000
};

static const struct {
    const char *kind;
    const char *const *members;
} LAYOUT[] = {
    {"", WORDS("name", "stream", "start", "time", "watermark", "allowed_lateness", "dedupe", "join", "where", "key_by",
               "window", "aggregates", "select", "having", "top", "trigger", "emit", "into", "retention", "status",
               "generation", "owner", "journal")},
    {"window", WORDS("type", "size", "slide", "step", "offset", "zone", "fill", "gap", "gap_by", "max_size")},
    {"time", WORDS("field", "unit", "format", "zone")},
    {"watermark", WORDS("delay", "advance", "field", "sources", "idle_timeout", "quiet_after", "max_future", "scope")},
    {"trigger", WORDS("count", "every", "when", "purge")},
    {"dedupe", WORDS("by", "within")},
    {"join", WORDS("stream", "on", "type", "within", "window")},
    {"top", WORDS("n", "by", "order", "per")},
};

Section section_within(const Section *parent, const char *name)
{
    return (Section){json_member(&parent->place, name), cJSON_AddObjectToObject(parent->echo, name), parent->memory,
                     parent->error};
}

/* Words the refusal of a member anew if another section has one of that name. */
static void point_to_right_section(const JsonPlace *member, Error *error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(LAYOUT); i++) {
        if (!g_strv_contains(LAYOUT[i].members, member->name))
            continue;
        if (*LAYOUT[i].kind)
            json_refuse(member, error, "This field does not belong here; move it into \"%s\".", LAYOUT[i].kind);
        else
            json_refuse(member, error, "This field does not belong here; move it to the top level of the query.");
        return;
    }
}

bool section_check(const Section *section, const char *kind)
{
    size_t row = 0;
    while (strcmp(LAYOUT[row].kind, kind) != 0)
        row++;
    if (json_check_object(&section->place, LAYOUT[row].members, section->error))
        return true;
    for (JsonPlace member = json_first(&section->place); member.name; member = json_next(&member)) {
        if (!g_strv_contains(LAYOUT[row].members, member.name)) {
            point_to_right_section(&member, section->error);
            break;
        }
    }
    return false;
}

bool section_has(const Section *section, const char *name)
{
    return json_member(&section->place, name).value != nullptr;
}

bool section_require(const Section *section, const char *name)
{
    JsonPlace place = json_member(&section->place, name);
    return json_require(&place, section->error);
}

bool section_refuse(const Section *section, const char *name, const char *detail)
{
    JsonPlace place = json_member(&section->place, name);
    return json_refuse(&place, section->error, "%s", detail);
}

/* Checks the text at `place`, or else the default, and copies it into the spec's memory. */
static bool keep_text(const Section *section, const JsonPlace *place, const char *what, const char **text)
{
    if (!json_read_text(place, text, section->error))
        return false;
    if (!*text)
        return json_refuse_type(place, "text in double quotes", section->error);
    if (what && !name_check(what, *text, section->error))
        return json_locate(place, section->error);
    if (!**text)
        return json_refuse(place, section->error, "This is empty; fill it in or leave it out.");
    *text = arena_copy(section->memory, bytes_of(*text));
    return true;
}

bool section_name(const Section *section, const char *name, const char *what, const char **text)
{
    JsonPlace place = json_member(&section->place, name);
    if (!place.value && !*text)
        return true;
    if (!keep_text(section, &place, what, text))
        return false;
    cJSON_AddStringToObject(section->echo, name, *text);
    return true;
}

bool section_text(const Section *section, const char *name, const char **text)
{
    return section_name(section, name, nullptr, text);
}

bool section_count(const Section *section, const char *name, uint64_t *count)
{
    JsonPlace place = json_member(&section->place, name);
    int64_t number = (int64_t)*count;
    if (!json_read_integer(&place, 1, MAX_COUNT, &number, section->error))
        return false;
    *count = (uint64_t)number;
    if (number > 0)
        cJSON_AddNumberToObject(section->echo, name, (double)number);
    return true;
}

bool section_bool(const Section *section, const char *name, bool *truth)
{
    JsonPlace place = json_member(&section->place, name);
    if (!json_read_bool(&place, truth, section->error))
        return false;
    cJSON_AddBoolToObject(section->echo, name, *truth);
    return true;
}

bool section_choice(const Section *section, const char *name, const char *const *choices, int *choice)
{
    JsonPlace place = json_member(&section->place, name);
    if (!json_read_choice(&place, choices, choice, section->error))
        return false;
    if (*choice >= 0)
        cJSON_AddStringToObject(section->echo, name, choices[*choice]);
    return true;
}

bool section_duration(const Section *section, const char *name, Millis least, Millis *duration)
{
    JsonPlace place = json_member(&section->place, name);
    if (!json_read_duration(&place, least, duration, section->error))
        return false;
    if (*duration >= least)
        cJSON_AddStringToObject(section->echo, name, duration_text(*duration).text);
    return true;
}

bool section_timeout(const Section *section, const char *name, Millis least, Millis *duration)
{
    JsonPlace place = json_member(&section->place, name);
    const char *text = cJSON_GetStringValue(place.value);
    if (text && g_strv_contains(WORDS("never", "off"), text))
        *duration = TIME_NEVER;
    else if (!json_read_duration(&place, least, duration, section->error))
        return false;
    cJSON_AddStringToObject(section->echo, name, *duration == TIME_NEVER ? "never" : duration_text(*duration).text);
    return true;
}

static bool check_distinct(GHashTable *seen, const JsonPlace *place, const char *text, Error *error)
{
    return g_hash_table_add(seen, (char *)text) || json_refuse(place, error, "This is given twice; keep one.");
}

static bool read_items(const Section *section, const JsonPlace *array, const char *what, TextList *list)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    list->items = arena_array(section->memory, const char *, (size_t)cJSON_GetArraySize(array->value));
    for (JsonPlace item = json_first(array); item.node; item = json_next(&item)) {
        const char *text = nullptr;
        if (!keep_text(section, &item, what, &text) || !check_distinct(seen, &item, text, section->error))
            return false;
        list->items[list->count++] = text;
    }
    return true;
}

bool section_list(const Section *section, const char *name, const char *what, TextList *list)
{
    JsonPlace place = json_member(&section->place, name);
    if (cJSON_IsString(place.value)) {
        *list = (TextList){arena_array(section->memory, const char *, 1), 1};
        if (!keep_text(section, &place, what, &list->items[0]))
            return false;
    } else if (cJSON_IsArray(place.value)) {
        if (!read_items(section, &place, what, list))
            return false;
    } else if (place.value) {
        return json_refuse_type(&place, "text or a list of texts", section->error);
    }
    cJSON *echo = cJSON_AddArrayToObject(section->echo, name);
    for (size_t i = 0; i < list->count; i++)
        cJSON_AddItemToArray(echo, cJSON_CreateString(list->items[i]));
    return true;
}

bool section_outputs(const Section *section, const char *name, OutputList *outputs)
{
    JsonPlace place = json_member(&section->place, name);
    if (place.value && !cJSON_IsObject(place.value))
        return json_refuse_type(&place, "an object of names and expressions, such as {\"total\": \"...\"}",
                                section->error);
    size_t count = (size_t)cJSON_GetArraySize(place.value);
    if (count == 0)
        return true;
    outputs->names = arena_array(section->memory, const char *, count);
    outputs->expressions = arena_array(section->memory, const char *, count);
    cJSON *echo = cJSON_AddObjectToObject(section->echo, name);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (JsonPlace output = json_first(&place); output.node; output = json_next(&output)) {
        const char *expression = nullptr;
        if (!*output.name)
            return json_refuse(&output, section->error, "An output's name is empty; give it one.");
        if (!keep_text(section, &output, nullptr, &expression) ||
            !check_distinct(seen, &output, output.name, section->error))
            return false;
        outputs->names[outputs->count] = arena_copy(section->memory, bytes_of(output.name));
        outputs->expressions[outputs->count++] = expression;
        cJSON_AddStringToObject(echo, output.name, expression);
    }
    return true;
}
