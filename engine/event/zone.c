#include "engine/event/zone.h"

#include <glib.h>
#include <stdatomic.h>

enum {
    ZONE_NAME_MAX = 64,
    REMEMBERED_DAYS = 64
};

/* GLib carries a zone's last rule forward to the year 2999. The calendar, weekdays included, repeats every 400 years,
 * so later times are looked up in the cycle that starts in 2500. */
constexpr Millis CYCLE = 146097 * DAY;
constexpr Millis LAST_CYCLE_START = 193579 * DAY;

/* Zone files list transitions through 2037, and GLib misreads the rule for later years where it is Ireland's, whose
 * standard time is its summer. The listed years from this one on start their March on every day of the week. */
constexpr int LAST_LISTED_YEAR = 2037;
constexpr int FIRST_MODEL_YEAR = 2027;

/* GLib searches a zone's transitions one by one, so the offsets of days without a transition are remembered. */
typedef struct {
    int32_t day, offset_seconds;
} KnownDay;

struct Zone {
    GTimeZone *rules;
    bool rule_misread;
    _Atomic uint64_t known[REMEMBERED_DAYS]; /* each a KnownDay */
};

/* GLib would also take a file's path, an offset or a POSIX rule, whose sign is the opposite of what people expect. */
static bool is_zone_name(const char *name)
{
    if (strlen(name) > ZONE_NAME_MAX || !g_regex_match_simple("^[A-Z][\\w+-]*(/[A-Z][\\w+-]*)*\\z", name, 0, 0))
        return false;
    const char *folder = g_getenv("TZDIR");
    char *path = g_build_filename(folder ? folder : "/usr/share/zoneinfo", name, nullptr);
    bool exists = g_file_test(path, G_FILE_TEST_IS_REGULAR);
    g_free(path);
    return exists;
}

static void remember(Zone *zone, size_t place, KnownDay known)
{
    uint64_t packed;
    memcpy(&packed, &known, sizeof packed);
    atomic_store_explicit(&zone->known[place], packed, memory_order_relaxed);
}

static int interval_at(const Zone *zone, Millis time)
{
    return g_time_zone_find_interval(zone->rules, G_TIME_TYPE_UNIVERSAL, floor_divide(time, SECOND));
}

static Millis listed_offset(const Zone *zone, Millis time)
{
    return g_time_zone_get_offset(zone->rules, interval_at(zone, time)) * SECOND;
}

static Millis offset_in_month(const Zone *zone, int year, int month)
{
    return listed_offset(zone, days_from_date(year, month, 1) * DAY);
}

static bool is_rule_misread(const Zone *zone)
{
    Millis july = offset_in_month(zone, LAST_LISTED_YEAR, 7), december = offset_in_month(zone, LAST_LISTED_YEAR, 12);
    return july != december && (july != offset_in_month(zone, LAST_LISTED_YEAR + 1, 7) ||
                                december != offset_in_month(zone, LAST_LISTED_YEAR + 1, 12));
}

/* The same time of a listed year whose weekdays, from March on, fall on the same dates. */
static Millis in_model_year(Millis time)
{
    int64_t year;
    int month, day;
    date_from_days(floor_divide(time, DAY), &year, &month, &day);
    year -= month < 3;
    for (int model = FIRST_MODEL_YEAR; model <= LAST_LISTED_YEAR && year > LAST_LISTED_YEAR; model++) {
        int64_t days_later = days_from_date(year, 3, 1) - days_from_date(model, 3, 1);
        if (days_later % 7 == 0)
            return time - days_later * DAY;
    }
    return time;
}

Zone *zone_open(const char *name, Error *error)
{
    GTimeZone *rules = strcmp(name, "UTC") == 0 || is_zone_name(name) ? g_time_zone_new_identifier(name) : nullptr;
    if (!rules) {
        error_set(error, ERROR_INVALID,
                  "\"%.64s\" is not a time zone; use an IANA name, with its capitals, such as \"Europe/Berlin\", "
                  "\"America/New_York\" or \"UTC\"",
                  name);
        return nullptr;
    }
    Zone *zone = g_new(Zone, 1);
    zone->rules = rules;
    zone->rule_misread = is_rule_misread(zone);
    for (size_t place = 0; place < REMEMBERED_DAYS; place++)
        remember(zone, place, (KnownDay){.day = INT32_MAX});
    return zone;
}

void zone_close(Zone *zone)
{
    if (!zone)
        return;
    g_time_zone_unref(zone->rules);
    g_free(zone);
}

static Millis offset_at(const Zone *zone, Millis time)
{
    if (zone->rule_misread)
        time = in_model_year(time);
    time = time < LAST_CYCLE_START ? MAX(time, TIME_MIN) : LAST_CYCLE_START + (time - LAST_CYCLE_START) % CYCLE;
    int32_t day = (int32_t)floor_divide(time, DAY);
    size_t place = (uint32_t)day % REMEMBERED_DAYS;
    uint64_t packed = atomic_load_explicit(&zone->known[place], memory_order_relaxed);
    KnownDay known;
    memcpy(&known, &packed, sizeof known);
    if (known.day == day)
        return known.offset_seconds * SECOND;
    int interval = interval_at(zone, day * DAY);
    if (interval != interval_at(zone, day * DAY + DAY - 1))
        return listed_offset(zone, time);
    known = (KnownDay){day, g_time_zone_get_offset(zone->rules, interval)};
    remember((Zone *)zone, place, known);
    return known.offset_seconds * SECOND;
}

Millis zone_to_local(const Zone *zone, Millis time)
{
    return zone ? time + offset_at(zone, time) : time;
}

/* No offset reaches a day, and no zone changes its offset twice within two. */
Millis zone_from_local(const Zone *zone, Millis local)
{
    if (!zone)
        return local;
    Millis by_old_offset = local - offset_at(zone, local - DAY);
    if (zone_to_local(zone, by_old_offset) == local)
        return by_old_offset;
    Millis by_new_offset = local - offset_at(zone, local + DAY);
    if (zone_to_local(zone, by_new_offset) == local)
        return by_new_offset;
    Millis before_jump = by_new_offset, after_jump = by_old_offset;
    while (after_jump - before_jump > 1) {
        Millis middle = before_jump + (after_jump - before_jump) / 2;
        *(zone_to_local(zone, middle) < local ? &before_jump : &after_jump) = middle;
    }
    return after_jump;
}
