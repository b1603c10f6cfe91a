#include "engine/aggregate/kept.h"

#include "engine/base/block.h"
#include "engine/base/simdjson_bridge.h"

#include <glib.h>

enum {
    TEXT_GRANULE = 32
};

static size_t footprint(size_t size)
{
    return size ? size + ALLOCATOR_OVERHEAD : 0;
}

void *heap_resize(void *block, size_t old_size, size_t new_size, size_t *heap_bytes)
{
    *heap_bytes += footprint(new_size) - footprint(old_size);
    return new_size == old_size ? block : g_realloc(block, new_size);
}

/* Rounded up, so that a text usually replaces the last one in place. */
static size_t block_size(Value value)
{
    return value_has_bytes(value) ? (sizeof(KeptText) + value.length + TEXT_GRANULE - 1) / TEXT_GRANULE * TEXT_GRANULE
                                  : 0;
}

void kept_set_with_text(Kept *kept, Value value, size_t *heap_bytes)
{
    size_t old_size = block_size(kept_value(kept));
    KeptText *text = heap_resize(old_size ? kept->text : nullptr, old_size, block_size(value), heap_bytes);
    *kept = (Kept){.integer = value.integer, .type = value.type};
    if (!value_has_bytes(value))
        return;
    kept->text = text;
    text->length = value.length;
    if (value.length)
        memcpy(text->bytes, value.text, value.length);
}

Value get_checked_value(Reader *reader)
{
    Value value = get_value(reader);
    if (!value_has_bytes(value) || is_utf8(value.text, value.length))
        return value;
    reader_fail(reader);
    return value_null();
}
