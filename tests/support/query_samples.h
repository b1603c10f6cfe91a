/* Queries that between them use every stage, and random inputs for them. */
#pragma once

#include "tests/support/query_driver.h"

#include <glib.h>

size_t sample_query_count();
QueryDriver *sample_query(size_t number);

typedef struct {
    Millis pause, downtime; /* before it */
    Input input;
    char events[1024];
} SampleInput;

/* Timestamps wander around `*time`, which moves on. */
SampleInput sample_input(GRand *random, const Plan *plan, Millis *time);
/* Applies the input at the driver's `now`. */
void sample_apply(QueryDriver *driver, const SampleInput *sample);
