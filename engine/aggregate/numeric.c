/* count, sum, avg, variance and stddev.
 *
 * Stored forms: a counter is an unsigned number; a sum is its form less SUM_INTEGER, and its 8 bytes, as two signed
 * numbers; an average is a sum and a counter; moments are a counter and three doubles. */
#include "engine/aggregate/accumulator.h"

#include <glib.h>
#include <math.h>
#include <stdckdint.h>

typedef struct PART {
    uint64_t count;
} Counter;

/* An integer sum is `integer` + carries * 2^64. So it stays exact while it is out of range, and whether it ends as an
 * integer does not depend on the order of its terms. */
typedef struct PART {
    union PART {
        int64_t integer;
        double real;
    };
    uint32_t form; /* SUM_EMPTY, SUM_FLOAT, or SUM_INTEGER + carries */
} Sum;

enum {
    SUM_EMPTY,
    SUM_FLOAT,
    MAX_CARRIES = 1 << 29,
    SUM_INTEGER = 1 << 30
};

typedef struct PART {
    Sum sum;
    Counter counter;
} Average;

/* Welford's running form, of the distances from an origin at the first value, so that a large common offset costs no
 * precision. */
typedef struct PART {
    uint64_t count;
    double origin, mean, squares;
} Moments;

static void counter_add(const Addition *addition)
{
    const Addition all = *addition;
    if (!all.values) {
        for (size_t i = 0; i < all.count; i++)
            ((Counter *)addition_part(&all, i))->count++;
        return;
    }
    for (size_t i = 0; i < all.count; i++)
        ((Counter *)addition_part(&all, i))->count += all.values[all.rows[i]].type != VALUE_NULL;
}

static void counter_merge(void *into, const void *from, [[maybe_unused]] size_t *heap_bytes)
{
    ((Counter *)into)->count += ((const Counter *)from)->count;
}

static void counter_save(const void *part, Buffer *out)
{
    put_unsigned(out, ((const Counter *)part)->count);
}

static void counter_load(void *part, Reader *reader, [[maybe_unused]] size_t *heap_bytes)
{
    ((Counter *)part)->count = get_unsigned(reader);
}

Value finish_count(void *part, [[maybe_unused]] double fraction, [[maybe_unused]] Arena *scratch)
{
    return value_int((int64_t)((const Counter *)part)->count);
}

static int64_t sum_carries(const Sum *sum)
{
    return sum->form == SUM_EMPTY ? 0 : (int64_t)sum->form - SUM_INTEGER;
}

static __int128 sum_exact(const Sum *sum)
{
    return sum_carries(sum) * ((__int128)1 << 64) + sum->integer;
}

static double sum_as_double(const Sum *sum)
{
    return sum->form == SUM_FLOAT ? sum->real : (double)sum_exact(sum);
}

static void sum_include(Sum *sum, const Sum *term)
{
    if (term->form == SUM_EMPTY)
        return;
    int64_t carries = sum_carries(sum) + sum_carries(term), integer;
    if (sum->form == SUM_FLOAT || term->form == SUM_FLOAT || llabs(carries) >= MAX_CARRIES) {
        *sum = (Sum){.real = sum_as_double(sum) + sum_as_double(term), .form = SUM_FLOAT};
        return;
    }
    if (ckd_add(&integer, sum->integer, term->integer))
        carries += term->integer < 0 ? -1 : 1;
    *sum = (Sum){.integer = integer, .form = (uint32_t)(SUM_INTEGER + carries)};
}

static inline void sum_add_number(Sum *sum, Value number)
{
    int64_t total;
    if (G_LIKELY(number.type == VALUE_INT && (sum->form & ~SUM_INTEGER) == 0 &&
                 !ckd_add(&total, sum->integer, number.integer)))
        *sum = (Sum){.integer = total, .form = SUM_INTEGER};
    else if (number.type != VALUE_NULL && sum->form == SUM_FLOAT)
        sum->real += number.type == VALUE_FLOAT ? number.real : (double)number.integer;
    else if (number.type != VALUE_NULL)
        sum_include(sum, &(Sum){.integer = number.integer, .form = number.type == VALUE_INT ? SUM_INTEGER : SUM_FLOAT});
}

static void sum_add(const Addition *addition)
{
    const Addition all = *addition;
    for (size_t i = 0; i < all.count; i++)
        sum_add_number(addition_part(&all, i), all.values[all.rows[i]]);
}

static void sum_merge(void *into, const void *from, [[maybe_unused]] size_t *heap_bytes)
{
    sum_include(into, from);
}

static void sum_save(const void *part, Buffer *out)
{
    const Sum *sum = part;
    put_signed(out, (int64_t)sum->form - SUM_INTEGER);
    put_signed(out, sum->integer);
}

static void sum_load(void *part, Reader *reader, [[maybe_unused]] size_t *heap_bytes)
{
    Sum *sum = part;
    sum->form = (uint32_t)((uint64_t)get_signed(reader) + SUM_INTEGER);
    sum->integer = get_signed(reader);
}

Value finish_sum(void *part, [[maybe_unused]] double fraction, [[maybe_unused]] Arena *scratch)
{
    const Sum *sum = part;
    if (sum->form == SUM_INTEGER)
        return value_int(sum->integer);
    return sum->form == SUM_EMPTY ? value_null() : value_float(sum_as_double(sum));
}

static void average_add(const Addition *addition)
{
    const Addition all = *addition;
    for (size_t i = 0; i < all.count; i++) {
        Average *average = addition_part(&all, i);
        Value number = all.values[all.rows[i]];
        sum_add_number(&average->sum, number);
        average->counter.count += number.type != VALUE_NULL;
    }
}

static void average_merge(void *into, const void *from, [[maybe_unused]] size_t *heap_bytes)
{
    Average *average = into;
    const Average *other = from;
    sum_include(&average->sum, &other->sum);
    average->counter.count += other->counter.count;
}

static void average_save(const void *part, Buffer *out)
{
    const Average *average = part;
    sum_save(&average->sum, out);
    counter_save(&average->counter, out);
}

static void average_load(void *part, Reader *reader, size_t *heap_bytes)
{
    Average *average = part;
    sum_load(&average->sum, reader, heap_bytes);
    counter_load(&average->counter, reader, heap_bytes);
}

/* Divides as the operator does, so an average that is whole is exact. */
Value finish_avg(void *part, [[maybe_unused]] double fraction, [[maybe_unused]] Arena *scratch)
{
    const Average *average = part;
    uint64_t count = average->counter.count;
    if (count == 0)
        return value_null();
    if (average->sum.form != SUM_FLOAT) {
        __int128 total = sum_exact(&average->sum), quotient = total / count;
        if (quotient * count == total)
            return value_int((int64_t)quotient);
    }
    return value_float(sum_as_double(&average->sum) / (double)count);
}

/* Chan's formula for two groups, which for a group of one is Welford's step. */
static inline void moments_include(Moments *moments, const Moments *other)
{
    if (moments->count == 0 || other->count == 0) {
        *moments = moments->count ? *moments : *other;
        return;
    }
    double distance = (other->origin - moments->origin) + (other->mean - moments->mean);
    double step = distance * (double)other->count / ((double)moments->count + (double)other->count);
    moments->squares += other->squares + distance * step * (double)moments->count;
    moments->mean += step;
    moments->count += other->count;
}

static void moments_add(const Addition *addition)
{
    for (size_t i = 0; i < addition->count; i++) {
        Value number = addition->values[addition->rows[i]];
        if (number.type == VALUE_NULL)
            continue;
        Moments one = {.count = 1, .origin = number.real};
        if (number.type == VALUE_INT) {
            /* A double cannot hold every integer, but two can. */
            int64_t low_bits = number.integer % 2048;
            one.origin = (double)(number.integer - low_bits);
            one.mean = (double)low_bits;
        }
        moments_include(addition_part(addition, i), &one);
    }
}

static void moments_merge(void *into, const void *from, [[maybe_unused]] size_t *heap_bytes)
{
    moments_include(into, from);
}

static void moments_save(const void *part, Buffer *out)
{
    const Moments *moments = part;
    put_unsigned(out, moments->count);
    put_double(out, moments->origin);
    put_double(out, moments->mean);
    put_double(out, moments->squares);
}

static void moments_load(void *part, Reader *reader, [[maybe_unused]] size_t *heap_bytes)
{
    Moments *moments = part;
    moments->count = get_unsigned(reader);
    moments->origin = get_double(reader);
    moments->mean = get_double(reader);
    moments->squares = get_double(reader);
}

Value finish_variance(void *part, [[maybe_unused]] double fraction, [[maybe_unused]] Arena *scratch)
{
    const Moments *moments = part;
    return moments->count < 2 ? value_null() : value_float(moments->squares / (double)(moments->count - 1));
}

Value finish_stddev(void *part, double fraction, Arena *scratch)
{
    Value variance = finish_variance(part, fraction, scratch);
    return variance.type == VALUE_NULL ? variance : value_float(sqrt(variance.real));
}

const AccumulatorKind COUNTER = {sizeof(Counter), CONVERT_NOTHING, true,         counter_add,
                                 counter_merge,   nullptr,         counter_save, counter_load};
const AccumulatorKind SUM = {sizeof(Sum), CONVERT_TO_NUMBER, true, sum_add, sum_merge, nullptr, sum_save, sum_load};
const AccumulatorKind AVERAGE = {sizeof(Average), CONVERT_TO_NUMBER, true,         average_add,
                                 average_merge,   nullptr,           average_save, average_load};
const AccumulatorKind MOMENTS = {sizeof(Moments), CONVERT_TO_NUMBER, true,         moments_add,
                                 moments_merge,   nullptr,           moments_save, moments_load};
