#include "engine/query/join_run.h"

#include "engine/event/batch.h"

static const Value *whole_events(const Bytes *events, size_t count, Arena *scratch)
{
    Value *column = arena_array(scratch, Value, count);
    Buffer text = {};
    for (size_t row = 0; row < count; row++) {
        text.length = 0;
        event_write_minified(&text, events[row]);
        column[row] = value_of_bytes(VALUE_JSON, (Bytes){arena_copy(scratch, buffer_bytes(&text)), text.length});
    }
    buffer_free(&text);
    return column;
}

JoinRun join_prepare(const Plan *plan, Side side, const Rows *rows, const Bytes *events)
{
    const SidePlan *reads = &plan->sides[side];
    const Value **carried = arena_array(rows->scratch, const Value *, reads->carried_count);
    for (size_t i = 0; i < reads->carried_count; i++)
        carried[i] = reads->carried[i] == WHOLE_EVENT ? whole_events(events, rows->count, rows->scratch)
                                                      : rows->columns[reads->carried[i]];
    return (JoinRun){columns_match_keys(reads->join_key, rows), carried, rows->times, rows->scratch, nullptr};
}
