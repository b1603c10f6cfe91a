/* One window's state for some outputs over the fields x and y. */
#pragma once

#include "engine/aggregate/aggregates.h"
#include "tests/support/table.h"

#include <criterion/criterion.h>
#include <glib.h>

typedef struct {
    Value x, y;
    Millis time;
} TestEvent;

typedef struct {
    const Aggregates *aggregates;
    void *bytes;
    size_t heap_bytes;
    NotNumbers not_numbers;
} WindowState;

/* The outputs are separated by semicolons. */
Aggregates *compile_outputs(const char *outputs);

WindowState state_new(const Aggregates *aggregates);
/* Also checks that every byte that was accounted for is given back. */
void state_free(WindowState *state);
/* Adds events[first] and the next ones; an event's index is its arrival. */
void state_add(WindowState *state, const TestEvent *events, size_t first, size_t count);
/* Replaces the state by its saved and loaded copy. */
void state_reload(WindowState *state);
Value state_output(const WindowState *state, size_t output, Arena *arena);
