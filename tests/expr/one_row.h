/* Evaluates expressions over a single event. */
#pragma once

#include "tests/support/table.h"

#include <criterion/criterion.h>
#include <glib.h>

typedef struct {
    Value fields[TABLE_COLUMNS];
    NotNumbers not_numbers; /* of the last evaluation */
    Arena arena;
} OneRow;

/* The result as JSON, or the error's detail. */
const char *one_row_result(OneRow *row, const char *text);
/* Each case is an expression and its result as JSON. */
void one_row_check(OneRow *row, const char *const cases[][2], size_t count);
/* `before`, then `repeated` so many times, then `after`. */
const char *one_row_repeat(OneRow *row, const char *before, const char *repeated, size_t times, const char *after);
