#include "tests/query/story.h"

#include <cJSON.h>
#include <glib.h>

QueryDriver *story;
static Arena texts;

static const char *keep(GString *text)
{
    const char *copy = arena_copy(&texts, (Bytes){text->str, text->len});
    g_string_free(text, true);
    return copy;
}

const char *double_quoted(const char *text)
{
    return g_strdelimit(arena_copy(&texts, bytes_of(text)), "'", '"');
}

void end_story()
{
    g_clear_pointer(&story, driver_free);
    arena_free(&texts);
}

static QueryDriver *open_query(const char *members, Error *error)
{
    g_autofree char *definition = g_strdup_printf("{%s}", members);
    return driver_new(double_quoted(definition), error);
}

void begin(const char *members)
{
    end_story();
    story = open_query(members, nullptr);
}

const char *refusal(const char *members, Error *error)
{
    QueryDriver *accepted = open_query(members, error);
    if (!accepted)
        return error->pointer;
    driver_free(accepted);
    return "accepted";
}

static const char *events_of_words(const char *text)
{
    GString *events = g_string_new("");
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    for (char **word = words; *word; word++) {
        char *time = strchr(*word, '@'), *value = strchr(*word, '=');
        g_string_append_c(events, '{');
        if (time)
            g_string_append_printf(events, "\"k\":\"%.*s\",", (int)(time - *word), *word);
        if (value) {
            g_string_append_printf(events, "\"v\":%s,", value + 1);
            *value = '\0';
        }
        g_string_append_printf(events, "\"ts\":%s}\n", time ? time + 1 : *word);
    }
    return keep(events);
}

/* Every story also shows that a snapshot between any two inputs changes nothing. */
void feed(Input input, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    driver_apply(story, input, strchr("{[", text[0]) ? double_quoted(text) : double_quoted(events_of_words(text)));
    driver_reload(story);
}

void promise(const char *source, size_t stream, double seconds)
{
    Input input = {.kind = INPUT_WATERMARK, .source = source, .stream = stream, .watermark = (Millis)(seconds * 1000)};
    driver_apply(story, input, nullptr);
}

void signal_query(InputKind kind)
{
    driver_apply(story, (Input){.kind = kind}, nullptr);
}

/* Ticks only when the query has asked for it, as the runtime does. */
void wait_for(Millis duration)
{
    story->now.wall += duration;
    story->now.service += duration;
    Stamp deadline = query_next_deadline(story->query);
    if (deadline.wall <= story->now.wall || deadline.service <= story->now.service)
        signal_query(INPUT_TICK);
}

static const cJSON *member(const cJSON *object, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

static void tell_items(GString *out, const cJSON *list)
{
    for (const cJSON *item = list->child; item; item = item->next) {
        char *json = cJSON_PrintUnformatted(item);
        g_string_append(out, item == list->child ? "" : ",");
        g_string_append(out, cJSON_IsString(item) ? item->valuestring : g_strdelimit(json, "\"", '\''));
        cJSON_free(json);
    }
}

/* Times near the server's clock are told from START. */
static void tell_time(GString *out, const cJSON *time)
{
    g_autoptr(GDateTime) parsed = g_date_time_new_from_iso8601(time->valuestring, nullptr);
    double seconds = (double)g_date_time_to_unix(parsed) + g_date_time_get_microsecond(parsed) / 1e6;
    double from_start = seconds - (double)DRIVER_START.wall / 1000;
    bool is_live = from_start > -1e6;
    g_string_append_printf(out, is_live ? "%+.9g" : "%.12g", is_live ? from_start : seconds);
}

static void tell_result(GString *out, const cJSON *result)
{
    const cJSON *window = member(result, "window"), *values = member(result, "values");
    tell_items(out, member(result, "key"));
    if (cJSON_IsObject(window)) {
        tell_time(g_string_append_c(out, '['), member(window, "start"));
        tell_time(g_string_append_c(out, ','), member(window, "end"));
        g_string_append_c(out, ')');
    }
    tell_items(g_string_append(out, cJSON_IsNull(values) ? " withdrawn" : "="), values);
    if (strcmp(member(result, "timing")->valuestring, "on_time") != 0)
        g_string_append_printf(out, " %s", member(result, "timing")->valuestring);
    if (cJSON_IsFalse(member(result, "final")))
        g_string_append(out, " open");
    if (member(result, "replaces"))
        tell_items(g_string_append(out, " replaces "), member(result, "replaces"));
    if (member(result, "passing"))
        g_string_append(out, cJSON_IsTrue(member(result, "passing")) ? " passing" : " over");
}

static void tell_late(GString *out, const cJSON *entry)
{
    g_string_append(out, member(entry, "reason")->valuestring);
    if (cJSON_IsString(member(entry, "time")))
        tell_time(g_string_append_c(out, '@'), member(entry, "time"));
}

const char *told(FeedKind kind)
{
    GString *out = g_string_new("");
    g_auto(GStrv) lines = g_strsplit(driver_take(story, kind), "\n", -1);
    for (char **line = lines; *line && **line; line++) {
        cJSON *entry = cJSON_Parse(*line);
        cr_assert_not_null(entry, "not JSON: %s", *line);
        (kind == FEED_RESULTS ? tell_result : tell_late)(g_string_append(out, line == lines ? "" : "; "), entry);
        cJSON_Delete(entry);
    }
    return keep(out);
}

const char *all_warnings()
{
    TextList warnings = driver_status(story).warnings;
    GString *out = g_string_new("");
    for (size_t i = 0; i < warnings.count; i++)
        g_string_append_printf(out, "%s\n", warnings.items[i]);
    return keep(out);
}

void expect_text(const char *actual, const char *expected, int line)
{
    cr_expect(strcmp(actual, expected) == 0, "line %d:\n  expected %s\n  but got  %s", line, expected, actual);
}

void expect_part(const char *actual, const char *part, int line)
{
    cr_expect(strstr(actual, double_quoted(part)) || strstr(actual, part), "line %d:\n  expected %s\n  within   %s",
              line, part, actual);
}
