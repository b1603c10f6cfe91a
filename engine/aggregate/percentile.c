/* median and percentile, from every number seen.
 *
 * The numbers are canonical integers and floats, so equal ones are identical and their order means nothing.
 * One selection finds a percentile in linear time. A window that is finished again and again, as by a trigger, keeps
 * them sorted instead, in a long run and a short one, so that each new number costs about the square root of the count:
 *
 *     0                          settled        seen          count
 *     | sorted                   | sorted       | in any order |
 *
 * Stored form: their count, then each as a value. */
#include "engine/aggregate/kept.h"

#include <glib.h>
#include <math.h>

typedef struct PART {
    Kept *numbers;
    size_t count;
    size_t settled; /* 0 while they are not kept sorted */
    size_t seen;    /* the count when it was last finished */
} Numbers;

enum {
    FEW_NUMBERS = 32, /* up to this many, a selection is quicker */
    SMALL_SHARE = 16  /* sorting pays when less than one in this many is new */
};

/* A power of two, so that it need not be stored. */
static size_t capacity_for(size_t count)
{
    return count <= 2 ? 2 * (size_t)(count > 0) : (size_t)1 << g_bit_storage(count - 1);
}

/* Returns the room for `extra` more. */
static inline Kept *extend(Numbers *all, size_t extra, size_t *heap_bytes)
{
    size_t capacity = capacity_for(all->count);
    all->count += extra;
    if (all->count > capacity)
        all->numbers =
            heap_resize(all->numbers, capacity * sizeof(Kept), capacity_for(all->count) * sizeof(Kept), heap_bytes);
    return all->numbers + all->count - extra;
}

static inline void append(Numbers *all, Value number, size_t *heap_bytes)
{
    if (number.type == VALUE_FLOAT)
        number = value_canonical(number);
    *extend(all, 1, heap_bytes) = (Kept){.integer = number.integer, .type = number.type};
}

static void numbers_add(const Addition *addition)
{
    for (size_t i = 0; i < addition->count; i++) {
        Value number = addition->values[addition->rows[i]];
        if (number.type != VALUE_NULL)
            append(addition_part(addition, i), number, addition->heap_bytes);
    }
}

static void numbers_merge(void *into, const void *from, size_t *heap_bytes)
{
    const Numbers *other = from;
    if (other->count)
        memcpy(extend(into, other->count, heap_bytes), other->numbers, other->count * sizeof(Kept));
}

static void numbers_release(void *part, size_t *heap_bytes)
{
    Numbers *all = part;
    heap_resize(all->numbers, capacity_for(all->count) * sizeof(Kept), 0, heap_bytes);
}

static void numbers_save(const void *part, Buffer *out)
{
    const Numbers *all = part;
    put_unsigned(out, all->count);
    for (size_t i = 0; i < all->count; i++)
        put_value(out, kept_value(&all->numbers[i]));
}

static void numbers_load(void *part, Reader *reader, size_t *heap_bytes)
{
    for (size_t left = get_count(reader); left > 0 && !reader->failed; left--) {
        Value number = get_value(reader);
        if (number.type == VALUE_INT || number.type == VALUE_FLOAT)
            append(part, number, heap_bytes);
        else
            reader_fail(reader);
    }
}

static inline bool is_less(const Kept *left_kept, const Kept *right_kept)
{
    Value left = kept_value(left_kept), right = kept_value(right_kept);
    if (left.type != right.type)
        return value_compare(left, right) < 0;
    return left.type == VALUE_INT ? left.integer < right.integer : left.real < right.real;
}

/* Hoare's selection: puts the number of that rank in its sorted place, with none greater before it and none less
 * after. Scattered pivots keep it linear on sorted and repetitive input. */
static void select_rank(Kept *numbers, ptrdiff_t count, ptrdiff_t rank)
{
    uint64_t scatter = (uint64_t)count;
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        scatter = scatter * 6364136223846793005U + 1442695040888963407U;
        Kept pivot = numbers[low + (ptrdiff_t)(scatter >> 16) % (high - low + 1)];
        ptrdiff_t up = low, down = high;
        while (up <= down) {
            while (is_less(&numbers[up], &pivot))
                up++;
            while (is_less(&pivot, &numbers[down]))
                down--;
            if (up > down)
                break;
            Kept swapped = numbers[up];
            numbers[up++] = numbers[down];
            numbers[down--] = swapped;
        }
        low = down < rank ? up : low;
        high = rank < up ? down : high;
    }
}

PercentilePlace percentile_place(uint64_t count, double fraction)
{
    double position = (double)(count - 1) * fraction;
    if (position >= (double)(count - 1))
        return (PercentilePlace){count - 1, 0};
    return (PercentilePlace){(uint64_t)position, position - floor(position)};
}

double interpolate(double lower, double upper, double weight)
{
    double distance = upper - lower;
    return isfinite(distance) ? lower + distance * weight : lower * (1 - weight) + upper * weight;
}

static int compare_numbers(const void *left, const void *right)
{
    return is_less(right, left) - is_less(left, right);
}

/* Merges the sorted runs on either side of `middle`, of which the second is the shorter as a rule. */
static void merge_runs(Kept *numbers, size_t middle, size_t end, Arena *scratch)
{
    size_t size = (end - middle) * sizeof(Kept);
    const Kept *second = memcpy(arena_alloc(scratch, size), numbers + middle, size);
    for (size_t left = end - middle; left > 0; left--) {
        size_t place = 0;
        for (size_t high = middle; place < high;) {
            size_t half = place + (high - place) / 2;
            if (is_less(&second[left - 1], &numbers[half]))
                high = half;
            else
                place = half + 1;
        }
        memmove(numbers + place + left, numbers + place, (middle - place) * sizeof(Kept));
        numbers[place + left - 1] = second[left - 1];
        middle = place;
    }
}

/* Afterwards the numbers are two sorted runs, or else `settled` is 0. */
static void sort_if_worthwhile(Numbers *all, Arena *scratch)
{
    size_t seen = all->seen, added = all->count - seen;
    all->seen = all->count;
    if (added == 0)
        return;
    if (all->settled) {
        size_t short_run = all->count - all->settled;
        qsort(all->numbers + seen, added, sizeof(Kept), compare_numbers);
        merge_runs(all->numbers + all->settled, seen - all->settled, short_run, scratch);
        if (short_run > all->settled / short_run) {
            merge_runs(all->numbers, all->settled, all->count, scratch);
            all->settled = all->count;
        }
    } else if (all->count > FEW_NUMBERS && added < all->count / SMALL_SHARE) {
        qsort(all->numbers, all->count, sizeof(Kept), compare_numbers);
        all->settled = all->count;
    }
}

/* Searches for how many of the `rank` lowest numbers are in the short run. */
static const Kept *ranked_in_runs(const Numbers *all, size_t rank)
{
    const Kept *first = all->numbers, *second = first + all->settled;
    size_t second_count = all->count - all->settled, low = rank > all->settled ? rank - all->settled : 0;
    for (size_t high = MIN(rank, second_count); low < high;) {
        size_t half = low + (high - low) / 2;
        if (is_less(&second[half], &first[rank - half - 1]))
            low = half + 1;
        else
            high = half;
    }
    bool is_second = low < second_count && (rank - low == all->settled || is_less(&second[low], &first[rank - low]));
    return is_second ? &second[low] : &first[rank - low];
}

static const Kept *least_of(const Kept *first, const Kept *end)
{
    const Kept *least = first;
    for (const Kept *other = first + 1; other < end; other++)
        least = is_less(other, least) ? other : least;
    return least;
}

Value finish_percentile(void *part, double fraction, Arena *scratch)
{
    Numbers *all = part;
    if (all->count == 0)
        return value_null();
    PercentilePlace place = percentile_place(all->count, fraction);
    sort_if_worthwhile(all, scratch);
    if (!all->settled)
        select_rank(all->numbers, (ptrdiff_t)all->count, (ptrdiff_t)place.lower);
    const Kept *lower = all->settled ? ranked_in_runs(all, place.lower) : &all->numbers[place.lower];
    if (place.weight == 0)
        return kept_value(lower);
    const Kept *upper =
        all->settled ? ranked_in_runs(all, place.lower + 1) : least_of(lower + 1, all->numbers + all->count);
    if (!is_less(lower, upper))
        return kept_value(lower);
    return value_float(
        interpolate(value_to_double(kept_value(lower)), value_to_double(kept_value(upper)), place.weight));
}

const AccumulatorKind ALL_NUMBERS = {sizeof(Numbers), CONVERT_TO_NUMBER, false,        numbers_add,
                                     numbers_merge,   numbers_release,   numbers_save, numbers_load};
