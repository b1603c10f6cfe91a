/* Compiles a definition, one section at a time. */
#include "engine/query/compiled.h"

#include <glib.h>

enum {
    MAX_LIST_ITEMS = 1000, /* keeps one run's columns, and the comparisons of names here, small */
    MAX_AGGREGATES = 2000, /* likewise, since one output can hold many */
    WINDOW_OVERHEAD_BYTES = 64
};

#define plan_array(plan, Type, count) \
    ((Type *)memset(arena_array(&(plan)->spec.memory, Type, count), 0, sizeof(Type) * (count)))

static bool check_length(size_t count, const char *pointer, Error *error)
{
    if (count <= MAX_LIST_ITEMS)
        return true;
    error_set(error, ERROR_INVALID, "This has %zu items, and the most is %d. Split the query.", count, MAX_LIST_ITEMS);
    return error_point_at(error, "%s", pointer);
}

static bool check_lengths(const QuerySpec *spec, Error *error)
{
    return check_length(spec->streams.count, "/stream", error) && check_length(spec->key_by.count, "/key_by", error) &&
           check_length(spec->aggregates.count, "/aggregates", error) &&
           check_length(spec->select.count, "/select", error) && check_length(spec->join.on.count, "/join/on", error) &&
           check_length(spec->dedupe.by.count, "/dedupe/by", error) &&
           check_length(spec->top.per.count, "/top/per", error);
}

static void add_stream(Plan *plan, const char *name, Side side)
{
    TextList *names = &plan->stream_names;
    size_t index = 0;
    while (index < names->count && strcmp(names->items[index], name) != 0)
        index++;
    if (index == names->count)
        names->items[names->count++] = name;
    plan->streams[index].feeds[side] = true;
}

/* nullptr follows the names. */
static void list_streams(Plan *plan)
{
    const QuerySpec *spec = &plan->spec;
    plan->stream_names.items = plan_array(plan, const char *, spec->streams.count + 2);
    plan->streams = plan_array(plan, StreamPlan, spec->streams.count + 1);
    for (size_t i = 0; i < spec->streams.count; i++)
        add_stream(plan, spec->streams.items[i], SIDE_LEFT);
    if (plan_has_join(plan))
        add_stream(plan, spec->join.stream, SIDE_RIGHT);
}

static bool add_time_field(SidePlan *side, const char *path, int *slot, const char *pointer, Error *error)
{
    *slot = path ? field_set_add(side->fields, bytes_of(path), error) : NO_SLOT;
    return !path || *slot >= 0 || error_point_at(error, "%s", pointer);
}

static bool compile_time(Plan *plan, Error *error)
{
    const TimeSpec *time = &plan->spec.time;
    for (SidePlan *side = plan->sides; side < plan->sides + SIDE_COUNT; side++)
        if (!add_time_field(side, time->field, &side->time_slot, "/time/field", error) ||
            !add_time_field(side, plan->spec.watermark.field, &side->watermark_slot, "/watermark/field", error))
            return false;
    if (!plan_has_event_time(plan))
        return true;
    plan->time_format = time_format_new(time->unit, time->format, time->zone, error);
    return plan->time_format != nullptr;
}

static bool open_zone(const char *name, Zone **zone, const char *pointer, Error *error)
{
    *zone = name ? zone_open(name, error) : nullptr;
    return !name || *zone || error_point_at(error, "%s", pointer);
}

static bool compile_join_window(Plan *plan, Error *error)
{
    const WindowSpec *window = &plan->spec.join.window;
    if (window->shape.type == WINDOW_NONE)
        return true;
    if (!open_zone(window->zone, &plan->join_zone, "/join/window/zone", error))
        return false;
    plan->join_grid = grid_of(&window->shape, plan->join_zone);
    if (grid_check(&plan->join_grid, error))
        return true;
    g_autofree char *pointer = g_strdup(error->pointer);
    return error_point_at(error, "/join%s", pointer);
}

static ExprList new_list(Plan *plan, size_t count)
{
    return (ExprList){plan_array(plan, Expr *, count), count};
}

static bool compile_join(Plan *plan, Error *error)
{
    if (!plan_has_join(plan))
        return true;
    TextList on = plan->spec.join.on;
    for (Side side = 0; side < SIDE_COUNT; side++) {
        plan->sides[side].join_key = new_list(plan, on.count);
        if (plan->layout.whole_event)
            plan_carry(plan, side, WHOLE_EVENT);
    }
    for (size_t i = 0; i < on.count; i++) {
        Expr *terms[SIDE_COUNT] = {nullptr};
        bool compiled = plan_compile_join_term(plan, on.items[i], terms, error);
        for (Side side = 0; side < SIDE_COUNT; side++)
            plan->sides[side].join_key.items[i] = terms[side];
        if (!compiled)
            return error_point_at(error, "/join/on/%zu", i);
    }
    return compile_join_window(plan, error);
}

static bool compile_optional(const char *text, ExprScope scope, Expr **expr, const char *pointer, Error *error)
{
    *expr = text ? expr_compile(text, &scope, nullptr, error) : nullptr;
    return !text || *expr || error_point_at(error, "%s", pointer);
}

static bool compile_dedupe(Plan *plan, Error *error)
{
    TextList by = plan->spec.dedupe.by;
    for (Side side = 0; side < SIDE_COUNT; side++)
        plan->sides[side].dedupe_key.items = plan_array(plan, Expr *, by.count);
    for (size_t i = 0; i < by.count; i++) {
        Expr *terms[SIDE_COUNT] = {nullptr};
        bool compiled = plan_has_join(plan)
                            ? plan_compile_dedupe_term(plan, by.items[i], terms, error)
                            : compile_optional(by.items[i], plan_event_scope(plan), &terms[SIDE_LEFT], "", error);
        for (Side side = 0; side < SIDE_COUNT; side++) {
            ExprList *key = &plan->sides[side].dedupe_key;
            if (terms[side])
                key->items[key->count++] = terms[side];
        }
        if (!compiled)
            return error_point_at(error, "/dedupe/by/%zu", i);
    }
    return true;
}

static bool has_name(const Bytes *names, size_t count, Bytes name)
{
    for (size_t i = 0; i < count; i++)
        if (bytes_equal(names[i], name))
            return true;
    return false;
}

/* Refuses a name that the query gives to something else. */
static bool check_name_is_free(const Plan *plan, const char *name, Error *error)
{
    static const char *const window_fields[] = {"window_start", "window_end", "ts", nullptr};
    if (plan->spec.into && plan_has_window(plan) && g_strv_contains(window_fields, name))
        return error_set(error, ERROR_INVALID, "\"into\" adds the field \"%s\" to each event; use another name.", name);
    if (plan->spec.top.n && strcmp(name, "rank") == 0)
        return error_set(error, ERROR_INVALID, "\"top\" adds \"rank\" to each result; use another name.");
    return true;
}

static bool compile_key(Plan *plan, size_t index, Bytes *names, Error *error)
{
    ExprScope scope = plan_event_scope(plan);
    g_autofree char *name = nullptr;
    plan->keys.items[index] = expr_compile(plan->spec.key_by.items[index], &scope, &name, error);
    if (!plan->keys.items[index] || !check_name_is_free(plan, name, error))
        return false;
    if (has_name(names, index, bytes_of(name)))
        return error_set(error, ERROR_INVALID, "Two keys are named \"%.100s\"; rename one with AS, or remove it.",
                         name);
    names[index] = bytes_of(arena_copy(&plan->spec.memory, bytes_of(name)));
    return true;
}

static bool compile_keys(Plan *plan, Error *error)
{
    size_t count = plan->spec.key_by.count;
    Bytes *names = plan_array(plan, Bytes, count);
    plan->keys = new_list(plan, count);
    plan->layout.key_names = names;
    plan->layout.key_count = count;
    for (size_t i = 0; i < count; i++)
        if (!compile_key(plan, i, names, error))
            return error_point_at(error, "/key_by/%zu", i);
    return true;
}

static bool point_at_output(const Plan *plan, const char *name, Error *error)
{
    g_autoptr(GString) escaped = g_string_new(name);
    g_string_replace(escaped, "~", "~0", 0);
    g_string_replace(escaped, "/", "~1", 0);
    return error_point_at(error, "/%s/%s", plan_has_window(plan) ? "aggregates" : "select", escaped->str);
}

/* In the flat event of `into` the aggregate would take the key's place, and the windows of all keys would look alike.
 */
static bool check_key_is_not_displaced(const Plan *plan, const char *name, Error *error)
{
    const ResultLayout *layout = &plan->layout;
    if (!plan->spec.into || !plan_has_window(plan) || !has_name(layout->key_names, layout->key_count, bytes_of(name)))
        return true;
    return error_set(error, ERROR_INVALID,
                     "A key is named \"%.100s\" too, and an event written \"into\" a stream has room for only one of "
                     "them; use another name.",
                     name);
}

static bool compile_output(Plan *plan, size_t index, const char *text, Error *error)
{
    ExprScope scope = plan_event_scope(plan);
    if (!plan->aggregates)
        return compile_optional(text, scope, &plan->select.items[index], "", error);
    if (!aggregates_add_output(plan->aggregates, text, &scope, error))
        return false;
    return aggregates_count(plan->aggregates) <= MAX_AGGREGATES ||
           error_set(error, ERROR_INVALID, "A query can compute at most %d different aggregates. Split it.",
                     MAX_AGGREGATES);
}

static bool compile_outputs(Plan *plan, Error *error)
{
    const OutputList *outputs = plan_has_window(plan) ? &plan->spec.aggregates : &plan->spec.select;
    Bytes *names = plan_array(plan, Bytes, outputs->count + 1);
    plan->aggregates = plan_has_window(plan) ? aggregates_new() : nullptr;
    plan->select = new_list(plan, plan->spec.select.count);
    for (size_t i = 0; i < outputs->count; i++) {
        names[i] = bytes_of(outputs->names[i]);
        if (!check_name_is_free(plan, outputs->names[i], error) ||
            !check_key_is_not_displaced(plan, outputs->names[i], error) ||
            !compile_output(plan, i, outputs->expressions[i], error))
            return point_at_output(plan, outputs->names[i], error);
    }
    names[outputs->count] = bytes_of("rank");
    plan->output_count = outputs->count;
    plan->layout.value_names = names;
    plan->layout.value_count = outputs->count + (plan->spec.top.n != 0);
    return true;
}

static bool compile_window(Plan *plan, Error *error)
{
    const QuerySpec *spec = &plan->spec;
    if (!plan_has_window(plan))
        return true;
    if (!open_zone(spec->window.zone, &plan->zone, "/window/zone", error) ||
        !compile_optional(spec->window.gap_by, plan_event_scope(plan), &plan->gap_by, "/window/gap_by", error) ||
        !compile_optional(spec->trigger.when, plan_result_scope(plan), &plan->when, "/trigger/when", error))
        return false;
    if (plan->when)
        aggregates_note_condition(plan->aggregates, plan->when);
    plan->rules = (WindowRules){.shape = spec->window.shape,
                                .zone = plan->zone,
                                .aggregates = plan->aggregates,
                                .allowed_lateness = spec->allowed_lateness,
                                .trigger_count = spec->trigger.count,
                                .trigger_when = plan->when != nullptr,
                                .purge = spec->trigger.purge,
                                .final_only = spec->emit == EMIT_FINAL};
    plan->window_bytes = aggregates_state_size(plan->aggregates) + WINDOW_OVERHEAD_BYTES;
    return window_rules_check(&plan->rules, error);
}

static bool find_key(const Plan *plan, const char *name, size_t *key, Error *error)
{
    for (*key = 0; *key < plan->layout.key_count; ++*key)
        if (bytes_equal(plan->layout.key_names[*key], bytes_of(name)))
            return true;
    return error_set(error, ERROR_INVALID, "No key is named \"%.100s\"; name one from \"key_by\", or add it there.",
                     name);
}

static bool compile_top(Plan *plan, Error *error)
{
    const TopSpec *top = &plan->spec.top;
    if (!top->n)
        return true;
    int by = plan_result_column(plan, bytes_of(top->by), error);
    if (by < 0)
        return error_point_at(error, "/top/by");
    plan->top_by = (size_t)by;
    plan->top_per = plan_array(plan, size_t, top->per.count);
    for (size_t i = 0; i < top->per.count; i++)
        if (!find_key(plan, top->per.items[i], &plan->top_per[i], error))
            return error_point_at(error, "/top/per/%zu", i);
    return true;
}

/* A whole event has the keys that are plain fields, and may have a `ts` of its own. */
static void arrange_into(Plan *plan, Error *error)
{
    const ResultLayout *layout = &plan->layout;
    FieldSet *fields = plan->sides[SIDE_LEFT].fields;
    bool passes_events = layout->whole_event && !plan_has_join(plan);
    plan->key_goes_into = plan_array(plan, bool, layout->key_count);
    for (size_t i = 0; i < layout->key_count; i++)
        plan->key_goes_into[i] = passes_events
                                     ? field_set_find(fields, layout->key_names[i].data) < 0
                                     : !has_name(layout->value_names, layout->value_count, layout->key_names[i]);
    plan->names_ts = has_name(layout->value_names, layout->value_count, bytes_of("ts")) ||
                     has_name(layout->key_names, layout->key_count, bytes_of("ts"));
    plan->own_ts_is_used = field_set_find(fields, "ts") >= 0;
    plan->own_ts_slot = plan->spec.into && passes_events ? field_set_add(fields, bytes_of("ts"), error) : NO_SLOT;
}

static void collect_fields(Plan *plan)
{
    for (StreamPlan *stream = plan->streams; stream < plan->streams + plan->stream_names.count; stream++) {
        stream->fields = field_set_new();
        for (Side side = 0; side < SIDE_COUNT; side++)
            if (stream->feeds[side])
                field_set_add_all(stream->fields, plan->sides[side].fields);
    }
    if (!plan_has_join(plan))
        plan->column_count = field_set_count(plan->sides[SIDE_LEFT].fields);
}

static bool compile_sections(Plan *plan, Error *error)
{
    const QuerySpec *spec = &plan->spec;
    if (!check_lengths(spec, error))
        return false;
    list_streams(plan);
    plan->layout.whole_event = !plan_has_window(plan) && !spec->select.count;
    if (!plan_check_combinations(plan, error) || !compile_time(plan, error) || !compile_join(plan, error) ||
        !compile_optional(spec->where, plan_event_scope(plan), &plan->where, "/where", error) ||
        !compile_dedupe(plan, error) || !compile_keys(plan, error) || !compile_outputs(plan, error) ||
        !compile_window(plan, error) ||
        !compile_optional(spec->having, plan_result_scope(plan), &plan->having, "/having", error) ||
        !compile_top(plan, error))
        return false;
    arrange_into(plan, error);
    collect_fields(plan);
    return true;
}

Plan *plan_compile(QuerySpec *spec, Error *error)
{
    Plan *plan = g_new0(Plan, 1);
    plan->spec = *spec;
    spec->memory = (Arena){};
    for (Side side = 0; side < SIDE_COUNT; side++)
        plan->sides[side].fields = field_set_new();
    if (compile_sections(plan, error))
        return plan;
    plan_free(plan);
    return nullptr;
}

static void free_list(ExprList list)
{
    for (size_t i = 0; i < list.count; i++)
        g_clear_pointer(&list.items[i], expr_free);
}

void plan_free(Plan *plan)
{
    if (!plan)
        return;
    for (size_t i = 0; i < plan->stream_names.count; i++)
        g_clear_pointer(&plan->streams[i].fields, field_set_unref);
    for (Side side = 0; side < SIDE_COUNT; side++) {
        field_set_unref(plan->sides[side].fields);
        free_list(plan->sides[side].join_key);
        free_list(plan->sides[side].dedupe_key);
        g_free(plan->sides[side].carried);
    }
    free_list((ExprList){(Expr *[]){plan->where, plan->gap_by, plan->having, plan->when}, 4});
    free_list(plan->keys);
    free_list(plan->select);
    g_clear_pointer(&plan->aggregates, aggregates_free);
    g_clear_pointer(&plan->time_format, time_format_free);
    g_clear_pointer(&plan->zone, zone_close);
    g_clear_pointer(&plan->join_zone, zone_close);
    arena_free(&plan->spec.memory);
    g_free(plan);
}

const QuerySpec *plan_spec(const Plan *plan)
{
    return &plan->spec;
}

bool plan_has_time_window(const Plan *plan)
{
    WindowType type = plan->spec.window.shape.type;
    return type != WINDOW_NONE && type != WINDOW_COUNT && type != WINDOW_GLOBAL;
}

bool plan_passes_watermark(const Plan *plan)
{
    return plan->spec.into && (plan_has_window(plan) || plan_has_event_time(plan));
}

TextList plan_streams(const Plan *plan)
{
    return plan->stream_names;
}

FieldSet *plan_fields(const Plan *plan, size_t stream)
{
    return plan->streams[stream].fields;
}
