/* The kinds of running state that aggregates are computed from. Private to this folder.
 *
 * A window's state is the parts of its accumulators, side by side. In each kind, all zeros is an empty part, and what
 * a part finally yields depends on the set of rows that it has seen, not on how they were grouped and merged. */
#pragma once

#include "engine/expr/aggregate_call.h"

/* Parts are aligned to 4 bytes only, which fits count, sum and max into 32. */
#define PART [[gnu::packed, gnu::aligned(4)]]

/* What is done to an argument once for each row, however many windows the row enters. */
typedef enum {
    CONVERT_NOTHING,
    CONVERT_TO_NUMBER, /* an integer or a float */
    CONVERT_TO_RANK,   /* a number, or text that holds none */
    CONVERT_TO_KEY,    /* text: the stored form of the canonical value */
    CONVERT_TO_HASH,   /* an integer: the hash of the canonical value */
} Conversion;

/* Row rows[i] is to be added to the part at `offset` in states[i], unless its value is null. */
typedef struct {
    const uint32_t *rows;
    void *const *states;
    size_t count, offset;
    const Value *values; /* nullptr for count(*) without a filter */
    const Value *ranks;
    const Millis *times; /* or nullptr */
    uint64_t first_arrival;
    size_t limit;
    size_t *heap_bytes;
} Addition;

typedef struct {
    size_t size;
    Conversion conversion;
    bool is_bounded;
    void (*add)(const Addition *addition);
    void (*merge)(void *into, const void *from, size_t *heap_bytes);
    void (*release)(void *part, size_t *heap_bytes); /* nullptr if a part owns nothing */
    void (*save)(const void *part, Buffer *out);
    void (*load)(void *part, Reader *reader, size_t *heap_bytes);
} AccumulatorKind;

/* An aggregate's value. It may rearrange the part, and may borrow text from it. */
typedef Value Finish(void *part, double fraction, Arena *scratch);

static inline void *addition_part(const Addition *addition, size_t index)
{
    return (char *)addition->states[index] + addition->offset;
}

static inline Millis addition_time(const Addition *addition, size_t row)
{
    return addition->times ? addition->times[row] : 0;
}

/* numeric.c */
extern const AccumulatorKind COUNTER, SUM, AVERAGE, MOMENTS;
Finish finish_count, finish_sum, finish_avg, finish_variance, finish_stddev;

/* extremes.c */
extern const AccumulatorKind MINIMUM, MAXIMUM, EARLIEST, LATEST, AT_MINIMUM, AT_MAXIMUM;
Finish finish_extreme, finish_choice;

/* collection.c */
extern const AccumulatorKind COLLECTION;
Finish finish_collect;

/* distinct.c */
extern const AccumulatorKind DISTINCT_VALUES;
Finish finish_count_distinct;

/* histogram.c */
extern const AccumulatorKind HISTOGRAM;
Finish finish_approx_percentile;

/* percentile.c */
extern const AccumulatorKind ALL_NUMBERS;
Finish finish_percentile;

/* The two neighbours, among `count` sorted numbers, between which a percentile lies. */
typedef struct {
    uint64_t lower; /* from 0 */
    double weight;  /* of the next; 0 if that is not needed */
} PercentilePlace;

PercentilePlace percentile_place(uint64_t count, double fraction);
double interpolate(double lower, double upper, double weight);

/* hyperloglog.c */
extern const AccumulatorKind HYPERLOGLOG;
Finish finish_approx_count_distinct;
