#include "engine/base/buffer.h"

#include <glib.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    SMALLEST_CAPACITY = 64
};

/* One byte always stays spare, for buffer_text. */
void buffer_grow(Buffer *buffer, size_t extra)
{
    size_t needed = buffer->length + extra + 1;
    if (needed <= buffer->capacity)
        return;
    size_t doubled = MAX(buffer->capacity * 2, SMALLEST_CAPACITY);
    buffer->capacity = MAX(needed, doubled);
    buffer->data = g_realloc(buffer->data, buffer->capacity);
}

void buffer_free(Buffer *buffer)
{
    g_free(buffer->data);
    *buffer = (Buffer){};
}

void buffer_printf(Buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    buffer_append_text(buffer, text);
    g_free(text);
}

const char *buffer_text(Buffer *buffer)
{
    *buffer_reserve(buffer, 0) = '\0';
    return buffer->data;
}
