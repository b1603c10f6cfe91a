/* Any text is refused with a message, or has a canonical form that compiles to itself. */
#include "api/definition.h"

#include <glib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Error error = {};
    Plan *plan = definition_compile_with((Bytes){(const char *)data, size}, "q", "s", &error);
    if (!plan) {
        g_assert_true(*error.detail && g_utf8_validate(error.detail, -1, nullptr));
        g_assert_true(g_utf8_validate(error.pointer, -1, nullptr));
        return 0;
    }
    Plan *again = definition_compile(bytes_of(plan_spec(plan)->text), &error);
    g_assert_nonnull(again);
    g_assert_cmpstr(plan_spec(again)->text, ==, plan_spec(plan)->text);
    plan_free(again);
    plan_free(plan);
    return 0;
}
