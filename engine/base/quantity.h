/* A number with a unit, the form that durations and sizes share. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *name;
    uint64_t scale;
} Unit;

typedef enum {
    QUANTITY_READ,
    QUANTITY_MALFORMED,
    QUANTITY_WITHOUT_UNIT,
    QUANTITY_FRACTIONAL, /* not a whole number of the smallest unit */
    QUANTITY_TOO_LARGE,
} QuantityResult;

/* Reads a decimal number and one of the units (ended by one without a name) at *text, and moves past them. */
QuantityResult quantity_read(const char **text, const Unit *units, uint64_t most, uint64_t *amount);
