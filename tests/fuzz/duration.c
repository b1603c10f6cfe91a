/* Any text is refused with a message, or is a duration or size that prints in a form that reads back the same. */
#include "engine/base/size.h"

#include <glib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    g_autofree char *text = g_strndup((const char *)data, length);
    Error error = {};

    Millis duration = 0, duration_again = 0;
    if (duration_parse(text, &duration, &error)) {
        g_assert_true(duration >= -DURATION_MAX && duration <= DURATION_MAX);
        g_assert_true(duration_parse(duration_text(duration).text, &duration_again, &error));
        g_assert_cmpint(duration_again, ==, duration);
    } else {
        g_assert_true(*error.detail && g_utf8_validate(error.detail, -1, nullptr));
    }

    uint64_t size = 0, size_again = 0;
    if (size_parse(text, &size, &error)) {
        g_assert_true(size_parse(size_text(size).text, &size_again, &error));
        g_assert_cmpuint(size_again, ==, size);
    }
    return 0;
}
