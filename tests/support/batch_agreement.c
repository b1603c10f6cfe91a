#include "tests/support/batch_agreement.h"

#include "engine/base/simdjson_bridge.h"

#include <glib.h>

FieldSet *agreement_fields()
{
    const char *paths[] = {"a", "b", "b.a", "c.a", "c.b.a", "c[0]", "c[2].a", "d[1][0]", "``", "`é\"`"};
    FieldSet *fields = field_set_new();
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        field_set_add(fields, bytes_of(paths[i]), &(Error){});
    return fields;
}

static bool same_value(Value left, Value right)
{
    if (left.type != right.type)
        return false;
    return value_has_bytes(left) ? bytes_equal(value_bytes(left), value_bytes(right)) : left.integer == right.integer;
}

/* Whether the event may hold JSON that simdjson refuses: a huge number, or half a surrogate pair. */
static bool may_exceed_simdjson(Bytes event)
{
    char *text = g_strndup(event.data, event.length);
    bool exceeds = g_regex_match_simple("\\d{19}|\\d[eE]\\+?\\d{3}|\\\\u[dD]", text, 0, 0);
    g_free(text);
    return exceeds;
}

static const char *compare_batches(const Batch *fast, const Batch *plain)
{
    if (fast->count != plain->count)
        return "the counts differ";
    for (size_t row = 0; row < fast->count; row++) {
        Bytes event = fast->events[row];
        if (event.data != plain->events[row].data || event.length != plain->events[row].length)
            return "an event's extent differs";
        if (!simdjson_accepts(event.data, event.length) && !may_exceed_simdjson(event))
            return "an event is not JSON";
        for (size_t slot = 0; slot < field_set_count(fast->fields); slot++) {
            if (!same_value(fast->columns[slot][row], plain->columns[slot][row]))
                return "a value differs";
        }
    }
    return nullptr;
}

const char *batch_disagreement(Bytes body, FieldSet *fields, const char *padding, bool *accepted)
{
    char *padded = g_malloc(body.length + BATCH_PADDING);
    memcpy(padded, body.data, body.length);
    for (size_t i = 0; i < BATCH_PADDING; i++)
        padded[body.length + i] = padding[i % strlen(padding)];
    Error fast_error = {}, plain_error = {};
    Batch *fast = batch_parse((Bytes){padded, body.length}, fields, &fast_error);
    Batch *plain = batch_parse_plainly((Bytes){padded, body.length}, fields, &plain_error);
    const char *problem = nullptr;
    *accepted = fast != nullptr;
    if (fast && plain)
        problem = compare_batches(fast, plain);
    else if (fast || plain)
        problem = "only one reading refuses it";
    else if (fast_error.line == 0 || strcmp(fast_error.detail, plain_error.detail) != 0)
        problem = "the errors differ, or have no line";
    batch_free(fast);
    batch_free(plain);
    g_free(padded);
    return problem;
}
