/* The input up to its first NUL is compiled as an expression and as an output. The rest is loaded as a saved state. */
#include "engine/aggregate/aggregates.h"
#include "tests/support/table.h"

#include <glib.h>

static const char *const SAMPLES[] = {"null",
                                      "true",
                                      "0",
                                      "-1",
                                      "2.5",
                                      "\"12\"",
                                      "\"Grüße\"",
                                      "\"\"",
                                      "[1,2]",
                                      "1e308",
                                      "9223372036854775807",
                                      "-9223372036854775808",
                                      "18446744073709551615"};

enum {
    ROW_COUNT = G_N_ELEMENTS(SAMPLES)
};

static void check_values(const Value *values, size_t count, Arena *arena)
{
    for (size_t row = 0; row < count; row++)
        g_assert(g_utf8_validate(value_to_json(values[row], arena), -1, nullptr));
}

static void run_aggregates(const Aggregates *aggregates, const Rows *rows, Bytes saved)
{
    size_t heap_bytes = 0, size = aggregates_state_size(aggregates) + 1;
    g_autofree void *loaded = g_malloc0(size), *fresh = g_malloc0(size);
    Reader reader = reader_of(saved);
    aggregates_load(aggregates, loaded, &reader, &heap_bytes);
    if (reader.failed)
        aggregates_clear(aggregates, loaded, &heap_bytes);
    const AggregateInput *input = aggregates_prepare(aggregates, rows, 0);
    for (uint32_t row = 0; row < ROW_COUNT; row++)
        aggregates_add(aggregates, input, &row, row % 2 ? &loaded : &fresh, 1, &heap_bytes);
    aggregates_merge(aggregates, fresh, loaded, &heap_bytes);
    check_values(aggregates_finish(aggregates, (void *[]){loaded, fresh}, 2, rows->scratch)[0], 2, rows->scratch);
    aggregates_clear(aggregates, loaded, &heap_bytes);
    aggregates_clear(aggregates, fresh, &heap_bytes);
    g_assert(heap_bytes == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Arena arena = {};
    char *text = arena_copy(&arena, (Bytes){(const char *)data, size});
    size_t rest = MIN(strlen(text) + 1, size);
    Value values[ROW_COUNT + TABLE_COLUMNS];
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        values[i] = value_from_json(SAMPLES[i % ROW_COUNT], &arena);
    const Value *columns[TABLE_COLUMNS];
    for (size_t i = 0; i < TABLE_COLUMNS; i++)
        columns[i] = values + i;
    Rows rows = {ROW_COUNT, columns, nullptr, &arena, &(NotNumbers){}};

    Error error;
    g_autofree char *name = nullptr;
    Expr *expr = expr_compile(text, &TABLE_SCOPE, &name, &error);
    if (expr)
        check_values(expr_evaluate(expr, &rows), ROW_COUNT, &arena);
    expr_free(expr);

    Aggregates *aggregates = aggregates_new();
    if (aggregates_add_output(aggregates, text, &TABLE_SCOPE, &error))
        run_aggregates(aggregates, &rows, (Bytes){text + rest, size - rest});
    aggregates_free(aggregates);
    arena_free(&arena);
    return 0;
}
