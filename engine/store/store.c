#include "engine/store/store.h"

#include <inttypes.h>

ShortText segment_name(Position start)
{
    ShortText name;
    g_snprintf(name.text, sizeof name.text, "%016" PRIx64 ".log", start);
    return name;
}

bool segment_name_parse(const char *name, Position *start)
{
    *start = g_ascii_strtoull(name, nullptr, 16);
    return g_str_equal(name, segment_name(*start).text);
}

void store_close(Store *store)
{
    char *location = store->location;
    store->operations->close(store);
    g_free(location);
}

static_assert(FORMAT_VERSION == 1, "STORE_FORMAT_TEXT names the version too");

uint64_t store_format_version(const char *text)
{
    return g_str_has_prefix(text, "tidemark ") ? g_ascii_strtoull(text + strlen("tidemark "), nullptr, 10) : 0;
}

bool store_check_version(const char *location, uint64_t version, Error *error)
{
    return version <= FORMAT_VERSION ||
           error_set(error, ERROR_IO,
                     "%s has format version %" PRIu64 ", which is newer than the %d that this program reads; "
                     "upgrade Tidemark. Nothing was changed",
                     location, version, FORMAT_VERSION);
}

bool store_report_damage(const Store *store, const char *name, uint64_t offset, Error *error)
{
    return error_set(error, ERROR_IO, "%s/%s is damaged at offset %" PRIu64 "; restore the data from a backup",
                     store->location, name, offset);
}
