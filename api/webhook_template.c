/* Valid JSON has "{{" only inside strings, so a template is its own text cut at the placeholders. Whatever is filled in
 * is escaped as a part of that string, and is never searched for placeholders itself. */
#include "api/webhook_template.h"

#include "api/json_read.h"
#include "engine/base/json_write.h"
#include "engine/base/name.h"
#include "engine/event/batch.h"

#include <glib.h>

enum {
    SLOT_NONE = -1,
    SLOT_QUERY = -2
};

typedef struct {
    Bytes before; /* the template's text up to the placeholder */
    int slot;
    int named_slot; /* of the key or output whose name is all that follows the first dot, or SLOT_NONE */
} Piece;

struct Template {
    Buffer source;
    char *query;
    GArray *pieces;
    FieldSet *fields;
    int values_slot; /* SLOT_NONE on the late feed */
};

static const char *const members[FEED_COUNT][12] = {
    [FEED_RESULTS] = {"query", "seq", "key", "window", "values", "timing", "final", "replaces", "passing",
                      "generation"},
    [FEED_LATE] = {"query", "seq", "reason", "detail", "time", "watermark", "source", "event"},
};

static bool check_member(const char *path, FeedKind feed, Error *error)
{
    g_autofree char *member = g_strndup(path, strcspn(path, ".["));
    if (g_strv_contains(members[feed], member))
        return true;
    g_autofree char *known = g_strjoinv(", ", (char **)members[feed]);
    return error_set(error, ERROR_INVALID, "An entry has no \"%.64s\". A placeholder starts with one of %s, as in %s.",
                     member, known, feed == FEED_LATE ? "{{event.id}}" : "{{values.n}}");
}

/* The key user.id is one member of `key`, which nobody would guess from {{key.user.id}} coming out as null. */
static int find_named_slot(Template *template, const char *path, Error *error)
{
    if (!(g_str_has_prefix(path, "key.") || g_str_has_prefix(path, "values.")) || strchr(path, '`'))
        return SLOT_NONE;
    const char *name = strchr(path, '.') + 1;
    g_autofree char *quoted = g_strdup_printf("%.*s`%s`", (int)(name - path), path, name);
    return *name ? field_set_add(template->fields, bytes_of(quoted), error) : SLOT_NONE;
}

/* `escaped` is what stands between the braces, still in JSON's spelling. */
static bool read_placeholder(Template *template, Bytes escaped, FeedKind feed, Piece *piece, Error *error)
{
    g_autofree char *quoted = g_strdup_printf("\"%.*s\"", (int)escaped.length, escaped.data);
    cJSON *string = json_parse(bytes_of(quoted), error);
    if (!string)
        return error_set(error, ERROR_INVALID, "A \"{{\" is not closed by \"}}\" within its string.");
    g_autofree char *path = g_strstrip(g_strdup(string->valuestring));
    cJSON_Delete(string);
    if (strcmp(path, "query") == 0) {
        piece->slot = SLOT_QUERY;
        return true;
    }
    piece->named_slot = find_named_slot(template, path, error);
    piece->slot = field_set_add(template->fields, bytes_of(path), error);
    if (piece->slot < 0)
        piece->slot = piece->named_slot;
    return piece->slot >= 0 && check_member(field_set_name(template->fields, (size_t)piece->slot), feed, error);
}

static bool cut_into_pieces(Template *template, FeedKind feed, Error *error)
{
    const char *rest = buffer_text(&template->source);
    for (const char *open; (open = strstr(rest, "{{"));) {
        while (open[2] == '{')
            open++;
        const char *close = strstr(open, "}}");
        if (!close)
            return error_set(error, ERROR_INVALID, "A \"{{\" is not closed by \"}}\" within its string.");
        if (template->pieces->len == MAX_PLACEHOLDERS)
            return error_set(error, ERROR_INVALID, "A template holds at most %d placeholders.", MAX_PLACEHOLDERS);
        Piece piece = {.before = {rest, (size_t)(open - rest)}};
        if (!read_placeholder(template, (Bytes){open + 2, (size_t)(close - open) - 2}, feed, &piece, error))
            return false;
        g_array_append_val(template->pieces, piece);
        rest = close + 2;
    }
    Piece last = {bytes_of(rest), SLOT_NONE, SLOT_NONE};
    g_array_append_val(template->pieces, last);
    return true;
}

Template *template_compile(Bytes json, const char *query, FeedKind feed, Error *error)
{
    Template *template = g_new0(Template, 1);
    buffer_append(&template->source, json.data, json.length);
    template->query = g_strdup(query);
    template->pieces = g_array_new(false, false, sizeof(Piece));
    template->fields = field_set_new();
    template->values_slot =
        feed == FEED_RESULTS ? field_set_add(template->fields, bytes_of("values"), error) : SLOT_NONE;
    if (cut_into_pieces(template, feed, error))
        return template;
    template_free(template);
    return nullptr;
}

void template_free(Template *template)
{
    if (!template)
        return;
    buffer_free(&template->source);
    g_free(template->query);
    g_array_unref(template->pieces);
    field_set_unref(template->fields);
    g_free(template);
}

Bytes template_source(const Template *template)
{
    return buffer_bytes(&template->source);
}

/* Text as itself, and any other value as its JSON. */
static void write_within_string(Buffer *out, Value value)
{
    Buffer json = {};
    if (value.type != VALUE_TEXT)
        json_write_value(&json, value);
    size_t start = out->length;
    json_write_string(out, value.type == VALUE_TEXT ? value_bytes(value) : buffer_bytes(&json));
    out->length -= 2;
    memmove(out->data + start, out->data + start + 1, out->length - start);
    buffer_free(&json);
}

static Value value_of_piece(const Piece *piece, const Batch *entry)
{
    Value value = entry->columns[piece->slot][0];
    return value.type == VALUE_NULL && piece->named_slot != SLOT_NONE ? entry->columns[piece->named_slot][0] : value;
}

static bool write_pieces(const Template *template, const Batch *entry, size_t limit, Buffer *out, Error *error)
{
    size_t start = out->length;
    for (size_t i = 0; i < template->pieces->len; i++) {
        const Piece *piece = &g_array_index(template->pieces, Piece, i);
        buffer_append(out, piece->before.data, piece->before.length);
        if (piece->slot == SLOT_QUERY)
            buffer_append_text(out, template->query);
        else if (piece->slot != SLOT_NONE)
            write_within_string(out, value_of_piece(piece, entry));
        if (out->length - start > limit) {
            out->length = start;
            return error_set(error, ERROR_TOO_LARGE, "The filled template is larger than %zu bytes.", limit);
        }
    }
    return true;
}

bool template_fill(const Template *template, Bytes entry, size_t limit, Buffer *out, Error *error)
{
    Batch *parsed = batch_parse(entry, template->fields, error);
    if (!parsed)
        return false;
    bool withdrawal =
        template->values_slot != SLOT_NONE && parsed->columns[template->values_slot][0].type == VALUE_NULL;
    bool filled = withdrawal || write_pieces(template, parsed, limit, out, error);
    batch_free(parsed);
    return filled;
}
