/* The first byte chooses the unit and the zone. Then come a pattern, which may be empty, and times, one a line. */
#include "engine/event/timestamp.h"

#include <glib.h>

enum {
    LINES_MAX = 8
};

static void check_column(const TimeFormat *format, const Value *values, size_t count)
{
    Millis times[LINES_MAX];
    timestamps_read(format, values, count, times);
    for (size_t i = 0; i < count; i++) {
        Millis alone = TIME_NONE;
        bool read = timestamp_read(format, values[i], &alone, &(Error){});
        g_assert(alone == times[i] && read == (alone >= TIME_MIN && alone <= TIME_MAX));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    char *text = g_strndup((const char *)data + 1, size - 1), **lines = g_strsplit(text, "\n", LINES_MAX);
    const char *pattern = lines[0] && *lines[0] ? lines[0] : nullptr,
               *zone = data[0] & 0x80 ? "America/Santiago" : nullptr;
    TimeFormat *format = time_format_new(data[0] % (TIME_UNIT_NANOSECONDS + 1), pattern, zone, &(Error){});
    Value texts[LINES_MAX], numbers[LINES_MAX];
    size_t count = 0;
    for (; lines[0] && lines[count + 1]; count++) {
        texts[count] = value_text(bytes_of(lines[count + 1]));
        numbers[count] = value_as_number(texts[count]);
    }
    if (format) {
        check_column(format, texts, count);
        check_column(format, numbers, count);
    }
    time_format_free(format);
    g_strfreev(lines);
    g_free(text);
    return 0;
}
