/* The `window` of a query or of a join. */
#include "api/definition_section.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    MONTHS_PER_YEAR = 12,
    MAX_MONTHS = 1000 * MONTHS_PER_YEAR
};

/* Both in the order of WindowType, from WINDOW_TUMBLING. */
static const char *const TYPES[] = {"tumbling", "sliding", "cumulating", "session", "count", "global", nullptr};
static const char *const *const MEMBERS_BY_TYPE[] = {
    WORDS("type", "size", "offset", "zone", "fill"),
    WORDS("type", "size", "slide", "offset", "zone", "fill"),
    WORDS("type", "size", "step", "offset", "zone"),
    WORDS("type", "gap", "gap_by", "max_size"),
    WORDS("type", "size", "slide"),
    WORDS("type"),
};

static bool check_members_apply(const Section *section, int type)
{
    for (JsonPlace member = json_first(&section->place); member.node; member = json_next(&member)) {
        if (!member.value || g_strv_contains(MEMBERS_BY_TYPE[type], member.name))
            continue;
        g_autofree char *members = g_strjoinv(", ", (char **)MEMBERS_BY_TYPE[type]);
        return json_refuse(&member, section->error,
                           "A %s window has only these fields: %s. Remove this one, or change the type.", TYPES[type],
                           members);
    }
    return true;
}

/* Whether `text` is digits followed by exactly `unit`. */
static bool is_count_of(const char *text, const char *unit)
{
    size_t digits = strspn(text, "0123456789");
    return digits > 0 && strcmp(text + digits, unit) == 0;
}

static bool read_months(const JsonPlace *place, const char *text, Period *period, Error *error)
{
    int64_t count = MIN(g_ascii_strtoll(text, nullptr, 10), MAX_MONTHS + 1);
    period->months = is_count_of(text, "y") ? count * MONTHS_PER_YEAR : count;
    if (period->months < 1 || period->months > MAX_MONTHS)
        return json_refuse(place, error, "Give a length from \"1mo\" to \"1000y\".");
    return true;
}

/* Without a zone a day is 24 hours, so all spellings of whole days become one. In a zone the unit matters. */
static bool parse_period(const JsonPlace *place, bool zoned, Period *period, Error *error)
{
    g_autofree char *text = g_strdup(cJSON_IsString(place->value) ? place->value->valuestring : "");
    g_strstrip(text);
    if (is_count_of(text, "mo") || is_count_of(text, "y"))
        return read_months(place, text, period, error);
    Millis length = 0;
    if (!json_read_duration(place, 1, &length, error))
        return false;
    if (zoned ? is_count_of(text, "d") : length % DAY == 0)
        period->days = length / DAY;
    else if (zoned && is_count_of(text, "w"))
        period->weeks = length / (7 * DAY);
    else if (zoned && strpbrk(text, "dDwW"))
        return json_refuse(place, error,
                           "Days in a zone differ in length, so give whole days or weeks, such as \"2d\" or \"1w\", or "
                           "else hours, such as \"36h\".");
    else
        period->millis = length;
    return true;
}

static ShortText count_text(int64_t count, const char *unit)
{
    ShortText shown;
    snprintf(shown.text, sizeof shown.text, "%" PRId64 "%s", count, unit);
    return shown;
}

static ShortText period_text(Period period, bool zoned)
{
    if (period.months)
        return period.months % MONTHS_PER_YEAR ? count_text(period.months, "mo")
                                               : count_text(period.months / MONTHS_PER_YEAR, "y");
    if (period.weeks)
        return count_text(period.weeks, "w");
    if (period.days)
        return count_text(period.days, "d");
    if (!zoned || period.millis < DAY)
        return duration_text(period.millis);
    ShortText shown = count_text(period.millis / HOUR, "h");
    if (period.millis % HOUR)
        g_strlcat(shown.text, duration_text(period.millis % HOUR).text, sizeof shown.text);
    return shown;
}

static bool read_period(const Section *section, const char *name, Period *period)
{
    bool zoned = section_has(section, "zone");
    JsonPlace place = json_member(&section->place, name);
    if (!json_require(&place, section->error) || !parse_period(&place, zoned, period, section->error))
        return false;
    cJSON_AddStringToObject(section->echo, name, period_text(*period, zoned).text);
    return true;
}

/* `slide_name` is nullptr for a tumbling window. */
static bool read_aligned(const Section *section, const char *slide_name, WindowSpec *window)
{
    WindowShape *shape = &window->shape;
    return read_period(section, "size", &shape->size) &&
           (!slide_name || read_period(section, slide_name, &shape->slide)) &&
           section_duration(section, "offset", -DURATION_MAX, &shape->offset) &&
           section_text(section, "zone", &window->zone) && section_duration(section, "fill", 1, &shape->fill);
}

static bool read_session(const Section *section, WindowSpec *window)
{
    return (section_has(section, "gap_by") || section_require(section, "gap")) &&
           section_duration(section, "gap", 1, &window->shape.gap) &&
           section_text(section, "gap_by", &window->gap_by) &&
           section_duration(section, "max_size", 1, &window->shape.max_size);
}

bool section_window(const Section *parent, WindowSpec *window)
{
    if (!section_has(parent, "window"))
        return true;
    Section section = section_within(parent, "window");
    if (!cJSON_IsObject(section.place.value))
        return json_refuse_type(&section.place, "an object such as {\"type\": \"tumbling\", \"size\": \"1m\"}",
                                section.error);
    int type = -1;
    if (!section_check(&section, "window") || !section_choice(&section, "type", TYPES, &type))
        return false;
    if (type < 0)
        return section_refuse(&section, "type",
                              "This field is required; add tumbling, sliding, cumulating, session, count or global.");
    if (!check_members_apply(&section, type))
        return false;

    window->shape.type = (WindowType)(WINDOW_TUMBLING + type);
    switch (window->shape.type) {
    case WINDOW_TUMBLING:
        return read_aligned(&section, nullptr, window);
    case WINDOW_SLIDING:
        return read_aligned(&section, "slide", window);
    case WINDOW_CUMULATING:
        return read_aligned(&section, "step", window);
    case WINDOW_SESSION:
        return read_session(&section, window);
    case WINDOW_COUNT:
        return section_require(&section, "size") && section_count(&section, "size", &window->shape.count_size) &&
               section_count(&section, "slide", &window->shape.count_slide);
    default:
        return true;
    }
}
