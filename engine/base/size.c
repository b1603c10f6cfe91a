#include "engine/base/size.h"

#include "engine/base/quantity.h"

#include <inttypes.h>
#include <stdio.h>

/* Largest first, which is the order in which size_text tries them. */
static const Unit SIZE_UNITS[] = {
    {"TiB", 1024 * GIB}, {"TB", 1000000000000}, {"GiB", GIB}, {"GB", 1000000000}, {"MiB", MIB}, {"MB", 1000000},
    {"KiB", KIB},        {"KB", 1000},          {"kB", 1000}, {"B", 1},           {nullptr, 0},
};

bool size_parse(const char *text, uint64_t *size, Error *error)
{
    const char *rest = text;
    QuantityResult result = quantity_read(&rest, SIZE_UNITS, INT64_MAX, size);
    if ((result == QUANTITY_READ || result == QUANTITY_FRACTIONAL) && *rest == '\0')
        return true;
    if (result == QUANTITY_WITHOUT_UNIT)
        return error_set(error, ERROR_INVALID, "the size \"%.40s\" needs a unit, as in \"%.40sMiB\"", text, text);
    if (result == QUANTITY_TOO_LARGE)
        return error_set(error, ERROR_INVALID, "the size \"%.40s\" is too large", text);
    return error_set(error, ERROR_INVALID,
                     "\"%.40s\" is not a size; write a number and one of B, KiB, MiB, GiB, TiB, KB, MB, GB or TB",
                     text);
}

ShortText size_text(uint64_t size)
{
    const Unit *unit = SIZE_UNITS;
    while (unit->scale > 1 && (size == 0 || size % unit->scale != 0))
        unit++;
    ShortText out;
    (void)snprintf(out.text, sizeof out.text, "%" PRIu64 "%s", size / unit->scale, unit->name);
    return out;
}
