/* Any bytes are safe to read as a block. The first byte chooses the span, and the rest are the block. */
#include "engine/query/feed_block.h"

#include <glib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    FeedSpan span = {data[0] & 1, {(const char *)data + 1, size - 1}, 1, data[0] >> 1 & 3, 1 + (data[0] >> 3 & 3)};
    Buffer out = {};
    if (feed_span_write_json(&span, '\n', &out))
        g_assert(g_str_has_prefix(buffer_text(&out), "{\"seq\":") && memcmp(out.data + out.length - 2, "}\n", 2) == 0);
    buffer_free(&out);
    return 0;
}
