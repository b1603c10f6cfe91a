/* Reads a definition's fields and checks each by itself. What they mean together is for plan_compile to judge. */
#include "api/definition.h"

#include "api/definition_section.h"
#include "engine/base/size.h"

#include <glib.h>

static const WatermarkSpec EVENT_TIME_WATERMARK = {
    .delay = 30 * SECOND, .idle_timeout = MINUTE, .quiet_after = TIME_NEVER, .max_future = 5 * MINUTE};
static const WatermarkSpec CLOCK_WATERMARK = {
    .idle_timeout = TIME_NEVER, .quiet_after = TIME_NEVER, .max_future = TIME_NEVER};

/* A choice between two words, of which the first is the default. */
static bool read_either(const Section *section, const char *name, const char *first, const char *second,
                        bool *is_second)
{
    int choice = 0;
    bool read = section_choice(section, name, WORDS(first, second), &choice);
    *is_second = choice == 1;
    return read;
}

static bool read_required_list(const Section *section, const char *name, const char *what, TextList *list)
{
    return section_require(section, name) && section_list(section, name, what, list) &&
           (list->count > 0 || section_refuse(section, name, "This list is empty; give at least one item."));
}

/* One stream is echoed by itself, and a union as a list. */
static bool read_streams(const Section *root, const char *default_stream, TextList *streams)
{
    if (default_stream && !section_has(root, "stream")) {
        *streams = (TextList){arena_array(root->memory, const char *, 1), 1};
        streams->items[0] = default_stream;
        return section_name(root, "stream", "stream", &streams->items[0]);
    }
    if (!read_required_list(root, "stream", "stream", streams))
        return false;
    if (streams->count == 1)
        cJSON_ReplaceItemInObjectCaseSensitive(root->echo, "stream", cJSON_CreateString(streams->items[0]));
    return true;
}

static bool read_event_time(const Section *root, TimeSpec *time)
{
    Section section = section_within(root, "time");
    int unit = -1;
    bool read = section_check(&section, "time") && section_require(&section, "field") &&
                section_text(&section, "field", &time->field) &&
                section_choice(&section, "unit", WORDS("s", "ms", "us", "ns"), &unit) &&
                section_text(&section, "format", &time->format) && section_text(&section, "zone", &time->zone);
    time->kind = TIME_EVENT;
    time->unit = (TimeUnit)(TIME_UNIT_SECONDS + unit);
    return read;
}

static bool read_time(const Section *root, TimeSpec *time)
{
    if (cJSON_IsObject(json_member(&root->place, "time").value))
        return read_event_time(root, time);
    int clock = 0;
    return section_choice(root, "time", WORDS("processing", "ingestion"), &clock) ||
           section_refuse(root, "time",
                          "Give {\"field\": \"ts\"}, with the name of the events' timestamp, or use the server's clock "
                          "with \"processing\" or \"ingestion\".");
}

static bool read_advance(const Section *section, WatermarkSpec *watermark)
{
    const char *text = cJSON_GetStringValue(json_member(&section->place, "advance").value);
    if (section_has(section, "advance") && !(text && g_ascii_isalpha(*text))) {
        watermark->advance = ADVANCE_PERIODICALLY;
        return section_duration(section, "advance", 1, &watermark->period);
    }
    int advance = ADVANCE_PER_BATCH;
    if (!section_choice(section, "advance", WORDS("batch", "event"), &advance))
        return section_refuse(section, "advance", "Give \"batch\", \"event\" or a period such as \"200ms\".");
    watermark->advance = (Advance)advance;
    return true;
}

static bool refuse_without_event_time(const Section *root, const char *name)
{
    return section_refuse(root, name,
                          "This needs event time, as nothing is late on the server's clock. Remove it, or set \"time\" "
                          "to {\"field\": \"ts\"} with the name of the events' timestamp.");
}

static bool read_watermark(const Section *root, TimeKind time, WatermarkSpec *watermark)
{
    if (time == TIME_PROCESSING) {
        *watermark = CLOCK_WATERMARK;
        return !section_has(root, "watermark") || refuse_without_event_time(root, "watermark");
    }
    *watermark = EVENT_TIME_WATERMARK;
    Section section = section_within(root, "watermark");
    return section_check(&section, "watermark") && section_duration(&section, "delay", 0, &watermark->delay) &&
           read_advance(&section, watermark) && section_text(&section, "field", &watermark->field) &&
           section_list(&section, "sources", "source", &watermark->sources) &&
           section_timeout(&section, "idle_timeout", 1, &watermark->idle_timeout) &&
           section_timeout(&section, "quiet_after", 1, &watermark->quiet_after) &&
           section_timeout(&section, "max_future", 0, &watermark->max_future) &&
           read_either(&section, "scope", "stream", "key", &watermark->per_key);
}

static bool read_lateness(const Section *root, QuerySpec *spec)
{
    if (!section_duration(root, "allowed_lateness", 0, &spec->allowed_lateness))
        return false;
    return spec->time.kind == TIME_EVENT || spec->allowed_lateness == 0 ||
           refuse_without_event_time(root, "allowed_lateness");
}

static bool read_dedupe(const Section *root, DedupeSpec *dedupe)
{
    if (!section_has(root, "dedupe"))
        return true;
    Section section = section_within(root, "dedupe");
    return section_check(&section, "dedupe") && read_required_list(&section, "by", nullptr, &dedupe->by) &&
           section_require(&section, "within") && section_duration(&section, "within", 0, &dedupe->within);
}

static bool read_join_bounds(const Section *section, JoinSpec *join)
{
    JsonPlace bounds = json_member(&section->place, "within");
    if (!cJSON_IsArray(bounds.value) || cJSON_GetArraySize(bounds.value) != 2)
        return json_refuse(&bounds, section->error,
                           "Give the least and the most that the right event may follow the left one by, such as "
                           "[\"0s\", \"15m\"], or give the join a \"window\" instead.");
    JsonPlace lower = json_first(&bounds);
    JsonPlace upper = json_next(&lower);
    if (!json_require(&lower, section->error) || !json_require(&upper, section->error) ||
        !json_read_duration(&lower, -DURATION_MAX, &join->lower, section->error) ||
        !json_read_duration(&upper, -DURATION_MAX, &join->upper, section->error))
        return false;
    if (join->lower > join->upper)
        return json_refuse(&bounds, section->error, "The first bound is above the second; swap them.");
    cJSON *echo = cJSON_AddArrayToObject(section->echo, "within");
    cJSON_AddItemToArray(echo, cJSON_CreateString(duration_text(join->lower).text));
    cJSON_AddItemToArray(echo, cJSON_CreateString(duration_text(join->upper).text));
    return true;
}

static bool read_join(const Section *root, JoinSpec *join)
{
    if (!section_has(root, "join"))
        return true;
    Section section = section_within(root, "join");
    int type = JOIN_INNER;
    if (!section_check(&section, "join") || !section_require(&section, "stream") ||
        !section_name(&section, "stream", "stream", &join->stream) ||
        !read_required_list(&section, "on", nullptr, &join->on) ||
        !section_choice(&section, "type", WORDS("inner", "left", "anti"), &type))
        return false;
    join->type = (JoinType)type;
    if (!section_has(&section, "window"))
        return read_join_bounds(&section, join);
    if (section_has(&section, "within"))
        return section_refuse(&section, "within", "A join takes either \"within\" or \"window\"; remove one.");
    return section_window(&section, &join->window);
}

static bool read_top(const Section *root, TopSpec *top)
{
    if (!section_has(root, "top"))
        return true;
    Section section = section_within(root, "top");
    return section_check(&section, "top") && section_require(&section, "n") && section_count(&section, "n", &top->n) &&
           section_require(&section, "by") && section_text(&section, "by", &top->by) &&
           read_either(&section, "order", "desc", "asc", &top->ascending) &&
           section_list(&section, "per", nullptr, &top->per);
}

static bool read_trigger(const Section *root, TriggerSpec *trigger)
{
    Section section = section_within(root, "trigger");
    if (!section_check(&section, "trigger") || !section_count(&section, "count", &trigger->count) ||
        !section_duration(&section, "every", 1, &trigger->every) || !section_text(&section, "when", &trigger->when) ||
        !section_bool(&section, "purge", &trigger->purge))
        return false;
    if (!trigger->count && !trigger->every && !trigger->when && !trigger->purge)
        cJSON_DeleteItemFromObjectCaseSensitive(root->echo, "trigger");
    return true;
}

static bool read_emit(const Section *root, Emit *emit)
{
    int choice = EMIT_UPDATES;
    bool read = section_choice(root, "emit", WORDS("updates", "final", "changes"), &choice);
    *emit = (Emit)choice;
    return read;
}

static bool read_retention(const Section *root, Retention *retention)
{
    Section section = section_within(root, "retention");
    *retention = DEFAULT_RETENTION;
    if (!json_read_retention(&section.place, retention, section.error))
        return false;
    cJSON_AddStringToObject(section.echo, "age", duration_text(retention->age).text);
    cJSON_AddStringToObject(section.echo, "size", size_text(retention->size).text);
    return true;
}

static bool is_time_window(WindowType type)
{
    return type != WINDOW_NONE && type != WINDOW_COUNT && type != WINDOW_GLOBAL;
}

/* Falling back on the server's clock would give plausible but wrong windows to someone who forgot `time`. */
static bool check_time_is_chosen(const Section *root, const QuerySpec *spec)
{
    if (section_has(root, "time") ||
        !(is_time_window(spec->window.shape.type) || is_time_window(spec->join.window.shape.type)))
        return true;
    return section_refuse(root, "time",
                          "A time window needs this field. Add {\"field\": \"ts\"}, with the name of the events' "
                          "timestamp, or \"processing\" for the server's clock.");
}

static bool read_query(const Section *root, const char *default_stream, QuerySpec *spec)
{
    return section_check(root, "") && (spec->name || section_require(root, "name")) &&
           section_name(root, "name", "query", &spec->name) && read_streams(root, default_stream, &spec->streams) &&
           read_either(root, "start", "earliest", "latest", &spec->start_latest) && read_time(root, &spec->time) &&
           read_watermark(root, spec->time.kind, &spec->watermark) && read_lateness(root, spec) &&
           read_dedupe(root, &spec->dedupe) && read_join(root, &spec->join) &&
           section_text(root, "where", &spec->where) && section_list(root, "key_by", nullptr, &spec->key_by) &&
           section_window(root, &spec->window) && section_outputs(root, "aggregates", &spec->aggregates) &&
           section_outputs(root, "select", &spec->select) && section_text(root, "having", &spec->having) &&
           read_top(root, &spec->top) && read_trigger(root, &spec->trigger) && read_emit(root, &spec->emit) &&
           section_name(root, "into", "stream", &spec->into) && read_retention(root, &spec->retention) &&
           check_time_is_chosen(root, spec);
}

static bool check_length(size_t length, Error *error)
{
    return length <= MAX_DEFINITION_BYTES ||
           error_set(error, ERROR_TOO_LARGE, "A definition may take %s, defaults included; shorten this one.",
                     size_text(MAX_DEFINITION_BYTES).text);
}

/* The canonical text is what is stored and compiled again at each start, so the limit holds for it too. */
static bool keep_canonical_text(const Section *root, QuerySpec *spec)
{
    char *text = cJSON_PrintUnformatted(root->echo);
    spec->text = arena_copy(&spec->memory, bytes_of(text));
    cJSON_free(text);
    return check_length(strlen(spec->text), root->error);
}

Plan *definition_compile_with(Bytes text, const char *default_name, const char *default_stream, Error *error)
{
    cJSON *document = check_length(text.length, error) ? json_parse(text, error) : nullptr;
    if (!document)
        return nullptr;
    QuerySpec spec = {.name = default_name};
    Section root = {json_root(document), cJSON_CreateObject(), &spec.memory, error};
    bool read = read_query(&root, default_stream, &spec) && keep_canonical_text(&root, &spec);
    cJSON_Delete(root.echo);
    cJSON_Delete(document);
    if (!read) {
        arena_free(&spec.memory);
        return nullptr;
    }
    return plan_compile(&spec, error);
}

Plan *definition_compile(Bytes text, Error *error)
{
    return definition_compile_with(text, nullptr, nullptr, error);
}
