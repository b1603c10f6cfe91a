#include "engine/base/quantity.h"

#include <glib.h>
#include <string.h>

enum {
    MOST_DIGITS = 19 /* so that the digits fit in 64 bits, and times any scale in 128 */
};

__extension__ typedef unsigned __int128 Wide;

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " ");
}

static const Unit *read_unit(const char **text, const Unit *units)
{
    size_t length = 0;
    while (g_ascii_isalpha((*text)[length]))
        length++;
    for (; units->name; units++) {
        if (strlen(units->name) == length && memcmp(units->name, *text, length) == 0) {
            *text = skip_spaces(*text + length);
            return units;
        }
    }
    return nullptr;
}

QuantityResult quantity_read(const char **text, const Unit *units, uint64_t most, uint64_t *amount)
{
    const char *at = skip_spaces(*text);
    uint64_t digits = 0, divisor = 1;
    int digit_count = 0;
    for (bool after_point = false; g_ascii_isdigit(*at) || (*at == '.' && !after_point); at++) {
        if (*at == '.') {
            after_point = true;
            continue;
        }
        if (++digit_count > MOST_DIGITS)
            return after_point ? QUANTITY_FRACTIONAL : QUANTITY_TOO_LARGE;
        digits = digits * 10 + (uint64_t)(*at - '0');
        divisor *= after_point ? 10 : 1;
    }
    if (digit_count == 0)
        return QUANTITY_MALFORMED;
    *text = skip_spaces(at);
    if (**text == '\0')
        return QUANTITY_WITHOUT_UNIT;
    const Unit *unit = read_unit(text, units);
    if (!unit)
        return QUANTITY_MALFORMED;
    Wide scaled = (Wide)digits * unit->scale;
    if (scaled / divisor > most)
        return QUANTITY_TOO_LARGE;
    *amount = (uint64_t)(scaled / divisor);
    return scaled % divisor ? QUANTITY_FRACTIONAL : QUANTITY_READ;
}
