/* Any body is read alike by the fast way and the general one, whatever layouts earlier bodies have left behind. */
#include "tests/support/batch_agreement.h"

#include <glib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const PADDINGS[] = {"\"}", "1}", "}", "]}", "0"};
    static FieldSet *fields;
    if (!fields)
        fields = agreement_fields();
    bool accepted;
    const char *padding = PADDINGS[size % G_N_ELEMENTS(PADDINGS)];
    const char *problem = batch_disagreement((Bytes){(const char *)data, size}, fields, padding, &accepted);
    if (problem)
        g_error("%s", problem);
    return 0;
}
