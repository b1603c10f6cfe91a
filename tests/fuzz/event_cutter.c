/* Wherever a valid body is cut, its parts hold the same events. */
#include "server/files/event_cutter.h"
#include "engine/event/batch.h"

#include <glib.h>
#include <stdint.h>

/* Appends each event and a NUL. */
static bool collect(Bytes text, Buffer *events)
{
    Buffer padded = {};
    buffer_append(&padded, text.data, text.length);
    memset(buffer_reserve(&padded, BATCH_PADDING), 0, BATCH_PADDING);
    Error error;
    FieldSet *fields = field_set_new();
    Batch *batch = batch_parse(buffer_bytes(&padded), fields, &error);
    bool valid = batch != nullptr;
    for (size_t i = 0; valid && i < batch->count; i++) {
        buffer_append(events, batch->events[i].data, batch->events[i].length);
        buffer_append_byte(events, '\0');
    }
    g_clear_pointer(&batch, batch_free);
    field_set_unref(fields);
    buffer_free(&padded);
    return valid;
}

static bool collect_in_steps(Bytes whole, size_t step, Buffer *events)
{
    EventCutter cutter = {};
    Buffer text = {};
    Error error;
    bool valid = true;
    for (size_t at = 0; valid && at < whole.length; at += step) {
        buffer_append(&text, whole.data + at, MIN(step, whole.length - at));
        valid = cutter_scan(&cutter, &text, &error) && collect((Bytes){text.data, cutter.complete}, events);
        text.length -= cutter.complete;
        memmove(text.data, text.data + cutter.complete, text.length);
        cutter_forget_complete(&cutter);
    }
    valid = valid && cutter_finish(&cutter, &text, &error);
    buffer_free(&text);
    return valid;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    Bytes whole = {(const char *)data + 1, size - 1};
    Buffer expected = {}, found = {};
    bool valid = collect(whole, &expected), valid_in_steps = collect_in_steps(whole, 1 + data[0] % 64, &found);
    g_assert(!valid || (valid_in_steps && bytes_equal(buffer_bytes(&expected), buffer_bytes(&found))));
    buffer_free(&expected);
    buffer_free(&found);
    return 0;
}
