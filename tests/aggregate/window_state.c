#include "tests/aggregate/window_state.h"

Aggregates *compile_outputs(const char *outputs)
{
    Aggregates *aggregates = aggregates_new();
    g_auto(GStrv) texts = g_strsplit(outputs, ";", 0);
    for (char **text = texts; *text; text++) {
        Error error;
        if (!aggregates_add_output(aggregates, *text, &TABLE_SCOPE, &error))
            cr_assert_fail("%s: %s", *text, error.detail);
    }
    return aggregates;
}

WindowState state_new(const Aggregates *aggregates)
{
    return (WindowState){.aggregates = aggregates, .bytes = g_malloc0(aggregates_state_size(aggregates) + 1)};
}

void state_free(WindowState *state)
{
    aggregates_clear(state->aggregates, state->bytes, &state->heap_bytes);
    if (state->heap_bytes)
        cr_assert_fail("%zu bytes are still accounted for", state->heap_bytes);
    g_free(state->bytes);
}

void state_add(WindowState *state, const TestEvent *events, size_t first, size_t count)
{
    Arena scratch = {};
    Value *xs = arena_array(&scratch, Value, count), *ys = arena_array(&scratch, Value, count);
    Millis *times = arena_array(&scratch, Millis, count);
    uint32_t *indexes = arena_array(&scratch, uint32_t, count);
    void **states = arena_array(&scratch, void *, count);
    for (uint32_t i = 0; i < count; i++) {
        xs[i] = events[first + i].x;
        ys[i] = events[first + i].y;
        times[i] = events[first + i].time;
        indexes[i] = i;
        states[i] = state->bytes;
    }
    const Value *columns[TABLE_COLUMNS] = {['x' - 'a'] = xs, ['y' - 'a'] = ys};
    Rows rows = {count, columns, times, &scratch, &state->not_numbers};
    const AggregateInput *input = aggregates_prepare(state->aggregates, &rows, first);
    aggregates_add(state->aggregates, input, indexes, states, count, &state->heap_bytes);
    arena_free(&scratch);
}

void state_reload(WindowState *state)
{
    Buffer saved = {};
    aggregates_save(state->aggregates, state->bytes, &saved);
    aggregates_clear(state->aggregates, state->bytes, &state->heap_bytes);
    Reader reader = reader_of(buffer_bytes(&saved));
    aggregates_load(state->aggregates, state->bytes, &reader, &state->heap_bytes);
    if (reader.failed || reader_left(&reader))
        cr_assert_fail("the saved state was not read exactly");
    buffer_free(&saved);
}

Value state_output(const WindowState *state, size_t output, Arena *arena)
{
    return aggregates_finish(state->aggregates, &state->bytes, 1, arena)[output][0];
}
