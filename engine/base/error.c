#include "engine/base/error.h"

#include <glib.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Messages quote users' bytes and are cut to fit, and either can leave something that is not UTF-8. */
[[gnu::format(printf, 3, 0)]] static void format_as_utf8(char *out, size_t size, const char *format, va_list arguments)
{
    (void)vsnprintf(out, size, format, arguments);
    const char *invalid;
    for (const char *at = out; !g_utf8_validate(at, -1, &invalid); at = invalid)
        out[invalid - out] = '?';
}

[[gnu::format(printf, 2, 3)]] static void set_detail(Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    format_as_utf8(error->detail, sizeof error->detail, format, arguments);
    va_end(arguments);
}

bool error_set(Error *error, ErrorKind kind, const char *format, ...)
{
    Error fresh = {.kind = kind}; /* the arguments may point into `error` */
    va_list arguments;
    va_start(arguments, format);
    format_as_utf8(fresh.detail, sizeof fresh.detail, format, arguments);
    va_end(arguments);
    *error = fresh;
    return false;
}

bool error_point_at(Error *error, const char *format, ...)
{
    char pointer[sizeof error->pointer];
    va_list arguments;
    va_start(arguments, format);
    format_as_utf8(pointer, sizeof pointer, format, arguments);
    va_end(arguments);
    g_strlcpy(error->pointer, pointer, sizeof error->pointer);
    return false;
}

bool error_prefix(Error *error, const char *format, ...)
{
    char prefix[sizeof error->detail], cause[sizeof error->detail];
    va_list arguments;
    va_start(arguments, format);
    format_as_utf8(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    g_strlcpy(cause, error->detail, sizeof cause);
    set_detail(error, "%s%s", prefix, cause);
    return false;
}
