/* An event's lag is how far it is behind the highest timestamp before it. The maximum is exact. The counts take every
 * one of the first events, and later only one stretch in SAMPLE_WEIGHT, at that weight, so that they cost little.
 *
 * Stored: events, max, whether there are counts, and then each of their numbers. */
#include "engine/query/disorder.h"

#include "engine/base/time_codec.h"

#include <glib.h>

enum {
    EXACT_EVENTS = 1 << 16,
    SAMPLE_STRETCH = 509, /* a prime, so that batches of any one size are sampled all over */
    SAMPLE_WEIGHT = 31,
    OCTAVE_BITS = 3,
    BUCKETS = 50 << OCTAVE_BITS
};

static const Millis DELAYS[] = {0,           100,         250,         500,      SECOND,     2 * SECOND, 5 * SECOND,
                                10 * SECOND, 15 * SECOND, 30 * SECOND, MINUTE,   2 * MINUTE, 5 * MINUTE, 10 * MINUTE,
                                15 * MINUTE, 30 * MINUTE, HOUR,        2 * HOUR, 6 * HOUR,   12 * HOUR,  DAY,
                                2 * DAY,     7 * DAY,     30 * DAY,    365 * DAY};

enum {
    DELAY_COUNT = G_N_ELEMENTS(DELAYS)
};

struct DisorderCounts {
    uint64_t lags[BUCKETS];
    Millis largest[BUCKETS];
    uint64_t behind[DELAY_COUNT]; /* of the watermark that each delay would have given */
    uint64_t behind_own;
};

static size_t bucket_of(Millis lag)
{
    int shift = MAX(63 - __builtin_clzll((uint64_t)lag) - OCTAVE_BITS, 0);
    return MIN(((size_t)shift << OCTAVE_BITS) + (size_t)(lag >> shift), (size_t)BUCKETS - 1);
}

static void count_lag(Disorder *disorder, Millis lag, Millis behind, Millis delay, uint64_t weight)
{
    if (!disorder->counts)
        disorder->counts = g_new0(DisorderCounts, 1);
    DisorderCounts *counts = disorder->counts;
    size_t bucket = bucket_of(lag);
    counts->lags[bucket] += weight;
    counts->largest[bucket] = MAX(counts->largest[bucket], lag);
    for (size_t i = 0; i < DELAY_COUNT && behind > DELAYS[i]; i++)
        counts->behind[i] += weight;
    counts->behind_own += behind > delay ? weight : 0;
}

static void count_stretch(Disorder *disorder, const Arrivals *stretch, Millis highest, uint64_t weight)
{
    for (size_t i = 0; i < stretch->count; i++) {
        Millis time = MIN(stretch->times[i], stretch->cap), reference = MIN(stretch->reference, highest);
        if (time < highest)
            count_lag(disorder, highest - time, MAX(reference, time) - time, stretch->delay, weight);
        highest = MAX(highest, time);
    }
}

static Millis scan_stretch(Disorder *disorder, const Arrivals *stretch, Millis highest)
{
    Millis max = disorder->max, cap = stretch->cap;
    for (size_t i = 0; i < stretch->count; i++) {
        Millis time = MIN(stretch->times[i], cap);
        highest = MAX(highest, time);
        max = MAX(max, highest - time);
    }
    disorder->max = max;
    return highest;
}

Millis disorder_measure(Disorder *disorder, const Arrivals *arrivals, Millis highest)
{
    Arrivals stretch = *arrivals;
    for (size_t left = arrivals->count; left > 0; left -= stretch.count) {
        stretch.count = MIN(left, SAMPLE_STRETCH - disorder->events % SAMPLE_STRETCH);
        if (disorder->events < EXACT_EVENTS)
            count_stretch(disorder, &stretch, highest, 1);
        else if (disorder->events / SAMPLE_STRETCH % SAMPLE_WEIGHT == 0)
            count_stretch(disorder, &stretch, highest, SAMPLE_WEIGHT);
        highest = scan_stretch(disorder, &stretch, highest);
        disorder->events += stretch.count;
        stretch.times += stretch.count;
    }
    return highest;
}

/* The lag that no more than `share` of the events exceed. */
static Millis lag_exceeded_by(const Disorder *disorder, double share)
{
    uint64_t above = 0;
    for (size_t bucket = BUCKETS; disorder->counts && bucket-- > 0;) {
        above += disorder->counts->lags[bucket];
        if ((double)above > share * (double)disorder->events)
            return disorder->counts->largest[bucket];
    }
    return 0;
}

static void advise(Lateness *lateness, Millis delay, uint64_t behind)
{
    lateness->advice[lateness->advice_count].delay = delay;
    lateness->advice[lateness->advice_count++].share_behind = MIN((double)behind / (double)lateness->events, 1.0);
}

/* No delay, the query's own, and the round ones that lead up to the first that covers every lag. */
void disorder_report(const Disorder *disorder, Millis delay, Lateness *lateness)
{
    *lateness = (Lateness){.events = disorder->events};
    if (!disorder->events)
        return;
    lateness->p50 = lag_exceeded_by(disorder, 0.5);
    lateness->p99 = lag_exceeded_by(disorder, 0.01);
    lateness->max = disorder->max;

    static const DisorderCounts none;
    const DisorderCounts *counts = disorder->counts ? disorder->counts : &none;
    size_t last = 0;
    while (last + 1 < DELAY_COUNT && DELAYS[last] < disorder->max)
        last++;
    size_t stride = last > 2 * (size_t)LATENESS_ADVICE_MAX ? 2 : 1;
    bool own_is_listed = false;
    for (size_t i = 0; i <= last; i++) {
        if (i > 0 && ((last - i) % stride || (last - i) / stride >= LATENESS_ADVICE_MAX - 2))
            continue;
        if (!own_is_listed && delay < DELAYS[i])
            advise(lateness, delay, counts->behind_own);
        own_is_listed |= delay <= DELAYS[i];
        advise(lateness, DELAYS[i], counts->behind[i]);
    }
    if (!own_is_listed)
        advise(lateness, delay, counts->behind_own);
}

void disorder_free(Disorder *disorder)
{
    g_free(disorder->counts);
}

void disorder_save(const Disorder *disorder, Buffer *out)
{
    const DisorderCounts *counts = disorder->counts;
    put_unsigned(out, disorder->events);
    put_signed(out, disorder->max);
    put_unsigned(out, counts != nullptr);
    if (!counts)
        return;
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        put_unsigned(out, counts->lags[bucket]);
        if (counts->lags[bucket])
            put_signed(out, counts->largest[bucket]);
    }
    for (size_t i = 0; i < DELAY_COUNT; i++)
        put_unsigned(out, counts->behind[i]);
    put_unsigned(out, counts->behind_own);
}

void disorder_load(Disorder *disorder, Reader *reader)
{
    disorder->events = get_unsigned(reader);
    disorder->max = get_time(reader);
    if (!get_unsigned(reader))
        return;
    DisorderCounts *counts = disorder->counts = g_new0(DisorderCounts, 1);
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        counts->lags[bucket] = get_unsigned(reader);
        counts->largest[bucket] = counts->lags[bucket] ? get_time(reader) : 0;
    }
    for (size_t i = 0; i < DELAY_COUNT; i++)
        counts->behind[i] = get_unsigned(reader);
    counts->behind_own = get_unsigned(reader);
}
