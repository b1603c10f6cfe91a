/* Three-way comparison, for sorting and searching. */
#pragma once

#include <stdint.h>

/* -1, 0 or 1, without a subtraction that could overflow. */
#define SIGN_OF_DIFFERENCE(left, right) (((left) > (right)) - ((left) < (right)))

/* Orders uint64_t, and so structs that begin with one. */
static inline int compare_unsigned(const void *left, const void *right)
{
    return SIGN_OF_DIFFERENCE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static inline int compare_signed(const void *left, const void *right)
{
    return SIGN_OF_DIFFERENCE(*(const int64_t *)left, *(const int64_t *)right);
}
