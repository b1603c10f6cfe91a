/* Sizes in bytes, as users write them. */
#pragma once

#include "engine/base/time.h"

constexpr uint64_t KIB = 1024;
constexpr uint64_t MIB = 1024 * KIB;
constexpr uint64_t GIB = 1024 * MIB;

/* "64MiB", "10GB", "512B". */
bool size_parse(const char *text, uint64_t *size, Error *error);
/* The shortest exact form that size_parse reads. */
ShortText size_text(uint64_t size);
