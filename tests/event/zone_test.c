#include "engine/event/zone.h"

#include <criterion/criterion.h>
#include <glib.h>
#include <time.h>

static Millis at(int year, int month, int day, int hour, int minute)
{
    return days_from_date(year, month, day) * DAY + hour * HOUR + minute * MINUTE;
}

static Millis instant_in(const char *name, Millis local)
{
    Zone *zone = zone_open(name, &(Error){});
    cr_assert(zone, "%s", name);
    Millis time = zone_from_local(zone, local);
    zone_close(zone);
    return time;
}

Test(zone, only_names_of_zones_are_opened)
{
    const char *names[] = {"",      "/etc/localtime", "../zoneinfo/UTC", "localtime", "America",     "+02:00",
                           "UTC+2", "europe/berlin",  "zone.tab",        "UTC\n",     "Mars/Olympus"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        Error error;
        cr_assert_null(zone_open(names[i], &error), "%s", names[i]);
        cr_assert(strstr(error.detail, "IANA"));
    }
    cr_assert_eq(instant_in("UTC", 5), 5);
    cr_assert_eq(instant_in("Etc/GMT+5", 0), 5 * HOUR);
}

Test(zone, a_repeated_time_is_its_first_and_a_skipped_one_is_the_jump)
{
    cr_assert_eq(instant_in("America/New_York", at(2024, 11, 3, 1, 30)), at(2024, 11, 3, 5, 30));
    cr_assert_eq(instant_in("America/New_York", at(2024, 3, 10, 2, 30)), at(2024, 3, 10, 7, 0));
    cr_assert_eq(instant_in("America/Sao_Paulo", at(2018, 11, 4, 0, 0)), at(2018, 11, 4, 3, 0));
    cr_assert_eq(instant_in("Pacific/Apia", at(2011, 12, 30, 12, 0)), at(2011, 12, 30, 10, 0));
}

static void compare_with_libc(const char *name)
{
    const int years[] = {1, 1900, 1970, 2024, 2037, 2038, 2039, 2100, 2499, 2500, 2999, 3000, 9999};
    Zone *zone = zone_open(name, &(Error){});
    cr_assert(zone, "%s", name);
    g_setenv("TZ", name, true);
    tzset();
    for (size_t i = 0; i < G_N_ELEMENTS(years); i++) {
        for (Millis time = at(years[i], 1, 1, 0, 0); time < at(years[i] + 1, 1, 1, 0, 0); time += 5 * HOUR) {
            struct tm parts;
            localtime_r(&(time_t){time / SECOND}, &parts);
            Millis local = time + parts.tm_gmtoff * SECOND, first = zone_from_local(zone, local);
            if (zone_to_local(zone, time) != local || first > time || zone_to_local(zone, first) != local)
                cr_assert_fail("%s at %s", name, time_text(time).text);
        }
    }
    zone_close(zone);
}

Test(zone, offsets_agree_with_libc_in_every_era)
{
    const char *names[] = {"America/New_York", "Europe/Dublin",  "Australia/Lord_Howe", "America/Santiago",
                           "America/Nuuk",     "Asia/Jerusalem", "Asia/Kathmandu",      "Africa/Casablanca"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        compare_with_libc(names[i]);
}
