#include "server/log.h"

#include "api/clock.h"

#include <glib.h>
#include <stdarg.h>
#include <stdio.h>

/* Escapes whatever could end the line, steer a terminal or reorder the text. */
static void append_escaped(GString *line, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar letter = g_utf8_get_char(at);
        if (g_unichar_isgraph(letter) && g_unichar_type(letter) != G_UNICODE_LINE_SEPARATOR &&
            g_unichar_type(letter) != G_UNICODE_PARAGRAPH_SEPARATOR)
            g_string_append_unichar(line, letter);
        else if (letter == ' ')
            g_string_append_c(line, ' ');
        else
            g_string_append_printf(line, "\\u%04x", letter);
    }
}

/* Without a level, the line opens with the program's name. */
[[gnu::format(printf, 2, 0)]] static void write_line(const char *level, const char *format, va_list arguments)
{
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    g_autoptr(GString) line = g_string_new("tidemark: ");
    if (level)
        g_string_printf(line, "%s %s ", time_text(wall_now()).text, level);
    append_escaped(line, message);
    g_string_append_c(line, '\n');
    fputs(line->str, stderr);
}

#define DEFINE_WRITER(name, level)            \
    void name(const char *format, ...)        \
    {                                         \
        va_list arguments;                    \
        va_start(arguments, format);          \
        write_line(level, format, arguments); \
        va_end(arguments);                    \
    }

DEFINE_WRITER(log_info, "info")
DEFINE_WRITER(log_warning, "warning")
DEFINE_WRITER(log_error, "error")
DEFINE_WRITER(complain, nullptr)
