#include "api/json_read.h"

#include "engine/base/name.h"
#include "engine/base/size.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

static bool refuse_syntax(Bytes text, const char *at, const char *cause, Error *error)
{
    size_t line = 1;
    const char *line_start = text.data;
    for (const char *byte = text.data; byte < at; byte++) {
        if (*byte == '\n') {
            line++;
            line_start = byte + 1;
        }
    }
    long column = g_utf8_strlen(line_start, at - line_start) + 1;
    return error_set(error, ERROR_INVALID, "The JSON cannot be read at line %zu, column %ld: %s.", line, column, cause);
}

/* cJSON turns \u0000, and any \u without four hex digits, into a NUL that silently ends the string. */
static bool is_readable_code(const char *digits, const char *end)
{
    if (end - digits < 4 || memcmp(digits, "0000", 4) == 0)
        return false;
    for (int i = 0; i < 4; i++) {
        if (!g_ascii_isxdigit(digits[i]))
            return false;
    }
    return true;
}

/* Refuses what cJSON would let through. */
static bool check_text(Bytes text, Error *error)
{
    const char *end = text.data + text.length;
    const char *invalid = nullptr;
    if (!g_utf8_validate_len(text.data, text.length, &invalid))
        return refuse_syntax(text, invalid, "it is not UTF-8 text; send JSON, and save it as UTF-8", error);

    long depth = 0;
    bool in_string = false;
    for (const char *at = text.data; at < end; at++) {
        if (*at == '"') {
            in_string = !in_string;
        } else if (in_string && *at == '\\' && at + 1 < end) {
            if (at[1] == 'u' && !is_readable_code(at + 2, end))
                return refuse_syntax(text, at, "\\u needs four hex digits, other than 0000", error);
            at++;
        } else if (!in_string && (*at == '[' || *at == '{')) {
            if (++depth > JSON_MAX_NESTING)
                return refuse_syntax(text, at, "it nests more than 256 levels deep; flatten it", error);
        } else if (!in_string && (*at == ']' || *at == '}')) {
            depth--;
        }
    }
    return true;
}

static const char *skip_space(const char *at, const char *end)
{
    while (at < end && g_ascii_isspace(*at))
        at++;
    return at;
}

/* What fails at its first character is something else: CSV, a form, YAML or a file's name. */
static const char *likely_cause(Bytes text, const char *stop)
{
    const char *first = skip_space(text.data, text.data + text.length);
    if (stop <= first && *first != '{' && *first != '[')
        return "it does not start as an object does; send JSON, in braces";
    return "look there for a missing or extra comma, bracket or double quote, a comment, or a backslash that is not "
           "doubled";
}

cJSON *json_parse(Bytes text, Error *error)
{
    if (text.length >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0)
        text = (Bytes){text.data + 3, text.length - 3};
    if (text.length == 0 || skip_space(text.data, text.data + text.length) == text.data + text.length) {
        error_set(error, ERROR_INVALID, "There is nothing to read; send a JSON object.");
        return nullptr;
    }
    if (!check_text(text, error))
        return nullptr;

    /* `stop` is this call's own, unlike cJSON_GetErrorPtr, which every thread overwrites. */
    const char *stop = text.data;
    const char *end = text.data + text.length;
    cJSON *document = cJSON_ParseWithLengthOpts(text.data, text.length, &stop, false);
    if (!document) {
        refuse_syntax(text, stop, likely_cause(text, stop), error);
        return nullptr;
    }
    stop = skip_space(stop, end);
    if (stop < end) {
        refuse_syntax(text, stop, "more follows the end of the document; send one object", error);
        cJSON_Delete(document);
        return nullptr;
    }
    return document;
}

static JsonPlace place_of(const cJSON *node, const JsonPlace *parent, const char *name, size_t index)
{
    return (JsonPlace){cJSON_IsNull(node) ? nullptr : node, parent, name, index, node};
}

JsonPlace json_root(const cJSON *document)
{
    return place_of(document, nullptr, nullptr, 0);
}

JsonPlace json_member(const JsonPlace *object, const char *name)
{
    const cJSON *node = cJSON_IsObject(object->value) ? cJSON_GetObjectItemCaseSensitive(object->value, name) : nullptr;
    return place_of(node, object, name, 0);
}

JsonPlace json_first(const JsonPlace *container)
{
    const cJSON *node = container->value ? container->value->child : nullptr;
    return place_of(node, container, node ? node->string : nullptr, 0);
}

JsonPlace json_next(const JsonPlace *item)
{
    const cJSON *node = item->node->next;
    return place_of(node, item->parent, node ? node->string : nullptr, item->index + 1);
}

/* The way to a place, as a JSON pointer and as people write it: /key_by/0 and key_by[0]. */
static void write_way(const JsonPlace *place, GString *pointer, GString *path)
{
    if (!place->parent)
        return;
    write_way(place->parent, pointer, path);
    if (!place->name) {
        g_string_append_printf(pointer, "/%zu", place->index);
        g_string_append_printf(path, "[%zu]", place->index);
        return;
    }
    g_autoptr(GString) token = g_string_new(place->name);
    g_string_replace(token, "~", "~0", 0);
    g_string_replace(token, "/", "~1", 0);
    g_string_append_printf(pointer, "/%s", token->str);
    g_autofree char *shown = g_utf8_substring(place->name, 0, MIN(g_utf8_strlen(place->name, -1), 48));
    g_string_append_printf(path, "%s%s", path->len ? "." : "", shown);
}

bool json_locate(const JsonPlace *place, Error *error)
{
    g_autoptr(GString) pointer = g_string_new("");
    g_autoptr(GString) path = g_string_new("");
    write_way(place, pointer, path);
    if (path->len)
        error_prefix(error, "%s: ", path->str);
    return error_point_at(error, "%s", pointer->str);
}

bool json_refuse(const JsonPlace *place, Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    error_set(error, ERROR_INVALID, "%s", detail);
    return json_locate(place, error);
}

static const char *type_phrase(const cJSON *value)
{
    if (cJSON_IsString(value))
        return "text";
    if (cJSON_IsNumber(value))
        return "a number";
    if (cJSON_IsBool(value))
        return cJSON_IsTrue(value) ? "true" : "false";
    if (cJSON_IsArray(value))
        return "a list";
    return value ? "an object" : "null";
}

bool json_refuse_type(const JsonPlace *place, const char *expected, Error *error)
{
    return json_refuse(place, error, "Expected %s, but found %s.", expected, type_phrase(place->value));
}

bool json_require(const JsonPlace *place, Error *error)
{
    if (place->value)
        return true;
    if (!place->parent)
        return json_refuse_type(place, "an object", error);
    return json_refuse(place, error, "This field is required; add it.");
}

static bool refuse_word(const JsonPlace *place, const char *problem, const char *word, const char *const *known,
                        Error *error)
{
    const char *nearest = nearest_word(word, known, g_strv_length((char **)known));
    if (nearest)
        return json_refuse(place, error, "%s. Did you mean \"%s\"?", problem, nearest);
    g_autofree char *all = g_strjoinv(", ", (char **)known);
    return json_refuse(place, error, "%s. Choose from: %s.", problem, all);
}

static bool refuse_non_object(const JsonPlace *place, const char *const *known, Error *error)
{
    g_autofree char *fields = g_strjoinv(", ", (char **)known);
    return json_refuse(place, error, "Expected an object, but found %s. Its fields are: %s.", type_phrase(place->value),
                       fields);
}

bool json_check_object(const JsonPlace *place, const char *const *known, Error *error)
{
    if (!place->value && place->parent)
        return true;
    if (!cJSON_IsObject(place->value))
        return place->parent ? refuse_non_object(place, known, error) : json_refuse_type(place, "an object", error);
    for (JsonPlace member = json_first(place); member.node; member = json_next(&member)) {
        if (!g_strv_contains(known, member.name))
            return refuse_word(&member, "Unknown field", member.name, known, error);
        if (json_member(place, member.name).node != member.node)
            return json_refuse(&member, error, "This field is given twice; keep one.");
    }
    return true;
}

bool json_read_text(const JsonPlace *place, const char **text, Error *error)
{
    if (!place->value)
        return true;
    if (!cJSON_IsString(place->value))
        return json_refuse_type(place, "text in double quotes", error);
    *text = place->value->valuestring;
    return true;
}

bool json_read_bool(const JsonPlace *place, bool *truth, Error *error)
{
    if (!place->value)
        return true;
    if (!cJSON_IsBool(place->value))
        return json_refuse_type(place, "true or false, without quotes", error);
    *truth = cJSON_IsTrue(place->value);
    return true;
}

bool json_read_integer(const JsonPlace *place, int64_t least, int64_t most, int64_t *number, Error *error)
{
    /* cJSON holds a double, which from 2^53 on may not be the number that was written. */
    const int64_t exact = ((int64_t)1 << 53) - 1;
    least = MAX(least, -exact);
    most = MIN(most, exact);
    if (!place->value)
        return true;
    if (!cJSON_IsNumber(place->value))
        return json_refuse_type(place, "a whole number, without quotes", error);
    double value = place->value->valuedouble;
    if (value != floor(value) || value < (double)least || value > (double)most)
        return json_refuse(place, error, "Give a whole number from %" PRId64 " to %" PRId64 ".", least, most);
    *number = (int64_t)value;
    return true;
}

bool json_read_choice(const JsonPlace *place, const char *const *choices, int *choice, Error *error)
{
    const char *text = nullptr;
    if (!json_read_text(place, &text, error))
        return false;
    if (!text)
        return true;
    for (int i = 0; choices[i]; i++) {
        if (strcmp(text, choices[i]) == 0) {
            *choice = i;
            return true;
        }
    }
    return refuse_word(place, "Unknown value", text, choices, error);
}

bool json_read_duration(const JsonPlace *place, Millis least, Millis *duration, Error *error)
{
    if (!place->value)
        return true;
    if (!cJSON_IsString(place->value))
        return json_refuse_type(place, "a duration with a unit, such as \"10s\" or \"250ms\"", error);
    Millis parsed = 0;
    if (!duration_parse(place->value->valuestring, &parsed, error))
        return json_locate(place, error);
    if (parsed < least)
        return json_refuse(place, error, "Give a duration of at least %s.", duration_text(least).text);
    *duration = parsed;
    return true;
}

static bool read_size(const JsonPlace *place, uint64_t *size, Error *error)
{
    if (!place->value)
        return true;
    if (!cJSON_IsString(place->value))
        return json_refuse_type(place, "a size with a unit, such as \"64MiB\" or \"10GB\"", error);
    if (!size_parse(place->value->valuestring, size, error))
        return json_locate(place, error);
    return *size > 0 || json_refuse(place, error, "Nothing could be kept; give a size above zero.");
}

bool json_read_retention(const JsonPlace *place, Retention *retention, Error *error)
{
    static const char *const members[] = {"age", "size", nullptr};
    JsonPlace age = json_member(place, "age");
    JsonPlace size = json_member(place, "size");
    return json_check_object(place, members, error) && json_read_duration(&age, 1, &retention->age, error) &&
           read_size(&size, &retention->size, error);
}
