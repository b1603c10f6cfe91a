/* Sizes in bytes, as users write them. */
#pragma once

#include "engine/base/time.h"

#define KIB ((uint64_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* "64MiB", "10GB", "512B". */
bool size_parse(const char *text, uint64_t *size, Error *error);
/* The shortest exact form that size_parse reads. */
ShortText size_text(uint64_t size);
