#include "engine/query/outlet.h"

#include "engine/base/json_write.h"

enum {
    PIECE_BYTES = 60 * 1024
};

static void hand_over_block(Outlet *outlet, FeedKind feed)
{
    FeedBlockWriter *writer = &outlet->buffers->feeds[feed];
    if (!writer->count)
        return;
    if (!outlet->muted)
        outlet->output->block(outlet->output->context, feed, &writer->bytes, writer->count);
    *writer = (FeedBlockWriter){.bytes = {.data = writer->bytes.data, .capacity = writer->bytes.capacity}};
}

static void hand_over_into(Outlet *outlet, Millis watermark)
{
    Buffer *events = &outlet->buffers->into;
    if (!outlet->muted)
        outlet->output->into(outlet->output->context, events, outlet->next->into, watermark);
    events->length = 0;
}

uint64_t outlet_add_result(Outlet *outlet, const Result *result)
{
    FeedBlockWriter *writer = &outlet->buffers->feeds[FEED_RESULTS];
    uint64_t seq = outlet->next->feeds[FEED_RESULTS]++;
    if (seq >= outlet->output->recorded.feeds[FEED_RESULTS])
        feed_block_add_result(writer, outlet->layout, result);
    if (writer->bytes.length >= PIECE_BYTES)
        hand_over_block(outlet, FEED_RESULTS);
    return seq;
}

void outlet_add_late(Outlet *outlet, const LateEntry *entry)
{
    FeedBlockWriter *writer = &outlet->buffers->feeds[FEED_LATE];
    if (outlet->next->feeds[FEED_LATE]++ >= outlet->output->recorded.feeds[FEED_LATE])
        feed_block_add_late(writer, entry);
    if (writer->bytes.length >= PIECE_BYTES)
        hand_over_block(outlet, FEED_LATE);
}

void outlet_add_into(Outlet *outlet, Bytes event)
{
    if (outlet->next->into++ >= outlet->output->recorded.into)
        buffer_append(&outlet->buffers->into, event.data, event.length);
    if (outlet->buffers->into.length >= PIECE_BYTES)
        hand_over_into(outlet, TIME_NONE);
}

void outlet_finish(Outlet *outlet, Millis into_watermark)
{
    for (FeedKind feed = 0; feed < FEED_COUNT; feed++)
        hand_over_block(outlet, feed);
    if (outlet->buffers->into.length || into_watermark != TIME_NONE)
        hand_over_into(outlet, into_watermark);
}

static void write_time_member(Buffer *out, const char *name, Millis time)
{
    if (time == TIME_NONE)
        return;
    json_write_name(out, bytes_of(name));
    json_write_time(out, time);
}

/* Times are RFC 3339, which reads the same whatever `time.unit` the next query has. */
void into_event_write(Buffer *out, const Plan *plan, const Result *result, Millis time)
{
    const ResultLayout *layout = &plan->layout;
    if (layout->whole_event)
        buffer_append(out, result->values[0].text, result->values[0].length - 1);
    else
        buffer_append_byte(out, '{');
    Reader key = reader_of(result->key);
    for (size_t i = 0; i < layout->key_count; i++) {
        Value part = get_value(&key);
        if (plan->key_goes_into[i])
            json_write_member(out, layout->key_names[i], part);
    }
    for (size_t i = 0; i < layout->value_count; i++)
        json_write_member(out, layout->value_names[i], result->values[i]);
    write_time_member(out, "window_start", result->window.start);
    write_time_member(out, "window_end", result->window.end);
    write_time_member(out, "ts", time);
    buffer_append_text(out, "}\n");
}
