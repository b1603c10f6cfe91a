/* approx_percentile, from a histogram whose bins grow with their numbers, as in DDSketch.
 *
 * A number's bin is the number itself, rounded to 7 significant bits. That is off by at most 1 part in 128, keeps
 * small integers exact, and needs no logarithm. The bins in use are kept in pages of neighbours, sorted by number; a
 * factor of 2 spans 64 bins, and the range of doubles bounds them all.
 *
 * Stored form: the least and greatest number as doubles, the count of pages, then each page's number and counts. */
#include "engine/aggregate/kept.h"

#include <glib.h>
#include <math.h>

enum {
    DROPPED_BITS = 46,
    LARGEST_BIN = (0x7ff << (52 - DROPPED_BITS)) - 1, /* the next would be infinity */
    BINS_PER_PAGE = 8,
    BIN_OFFSET = LARGEST_BIN + 1 /* makes every index positive */
};

typedef struct {
    uint64_t number; /* it holds the bins from number * BINS_PER_PAGE */
    uint64_t counts[BINS_PER_PAGE];
} Page;

typedef struct PART {
    Page *pages;
    uint32_t count, capacity;
    double least, greatest;
} Histogram;

static inline size_t bin_of(double number)
{
    double size = fabs(number);
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    size_t steps = MIN((bits + ((uint64_t)1 << (DROPPED_BITS - 1))) >> DROPPED_BITS, LARGEST_BIN);
    return number < 0 ? BIN_OFFSET - steps : BIN_OFFSET + steps;
}

static double number_of(size_t bin)
{
    uint64_t bits = (uint64_t)(bin < BIN_OFFSET ? BIN_OFFSET - bin : bin - BIN_OFFSET) << DROPPED_BITS;
    double size;
    memcpy(&size, &bits, sizeof size);
    return bin < BIN_OFFSET ? -size : size;
}

static void make_room(Histogram *histogram, uint32_t pages, size_t *heap_bytes)
{
    if (pages <= histogram->capacity)
        return;
    uint32_t capacity = MAX(pages, histogram->capacity + histogram->capacity / 2 + 1);
    histogram->pages =
        heap_resize(histogram->pages, histogram->capacity * sizeof(Page), capacity * sizeof(Page), heap_bytes);
    histogram->capacity = capacity;
}

static Page *insert_page(Histogram *histogram, size_t place, uint64_t number, size_t *heap_bytes)
{
    make_room(histogram, histogram->count + 1, heap_bytes);
    Page *page = histogram->pages + place;
    memmove(page + 1, page, (histogram->count++ - place) * sizeof(Page));
    *page = (Page){.number = number};
    return page;
}

static inline Page *find_page(Histogram *histogram, uint64_t number, size_t *heap_bytes)
{
    if (histogram->count == 0)
        return insert_page(histogram, 0, number, heap_bytes);
    Page *page = histogram->pages;
    for (size_t left = histogram->count; left > 1; left -= left / 2)
        page += page[left / 2].number <= number ? left / 2 : 0;
    if (page->number == number)
        return page;
    return insert_page(histogram, (size_t)(page - histogram->pages) + (page->number < number), number, heap_bytes);
}

/* To be called before the numbers are counted. */
static inline void widen(Histogram *histogram, double least, double greatest)
{
    histogram->least = histogram->count ? MIN(histogram->least, least) : least;
    histogram->greatest = histogram->count ? MAX(histogram->greatest, greatest) : greatest;
}

static void histogram_add(const Addition *addition)
{
    for (size_t i = 0; i < addition->count; i++) {
        Value value = addition->values[addition->rows[i]];
        if (value.type == VALUE_NULL)
            continue;
        Histogram *histogram = addition_part(addition, i);
        double number = machine_number_to_double(value);
        size_t bin = bin_of(number);
        widen(histogram, number, number);
        find_page(histogram, bin / BINS_PER_PAGE, addition->heap_bytes)->counts[bin % BINS_PER_PAGE]++;
    }
}

static void histogram_merge(void *into, const void *from, size_t *heap_bytes)
{
    Histogram *histogram = into;
    const Histogram *other = from;
    if (other->count)
        widen(histogram, other->least, other->greatest);
    make_room(histogram, other->count, heap_bytes);
    for (size_t i = 0, place = 0; i < other->count; i++) {
        const Page *added = &other->pages[i];
        while (place < histogram->count && histogram->pages[place].number < added->number)
            place++;
        if (place == histogram->count || histogram->pages[place].number != added->number)
            insert_page(histogram, place, added->number, heap_bytes);
        for (size_t bin = 0; bin < BINS_PER_PAGE; bin++)
            histogram->pages[place].counts[bin] += added->counts[bin];
    }
}

static void histogram_release(void *part, size_t *heap_bytes)
{
    Histogram *histogram = part;
    heap_resize(histogram->pages, histogram->capacity * sizeof(Page), 0, heap_bytes);
}

static void histogram_save(const void *part, Buffer *out)
{
    const Histogram *histogram = part;
    put_double(out, histogram->least);
    put_double(out, histogram->greatest);
    put_unsigned(out, histogram->count);
    for (size_t i = 0; i < histogram->count; i++) {
        put_unsigned(out, histogram->pages[i].number);
        for (size_t bin = 0; bin < BINS_PER_PAGE; bin++)
            put_unsigned(out, histogram->pages[i].counts[bin]);
    }
}

static void histogram_load(void *part, Reader *reader, size_t *heap_bytes)
{
    Histogram *histogram = part;
    histogram->least = get_double(reader);
    histogram->greatest = get_double(reader);
    for (size_t left = get_count(reader); left > 0 && !reader->failed; left--) {
        Page *page = find_page(histogram, get_unsigned(reader) % (2 * BIN_OFFSET / BINS_PER_PAGE), heap_bytes);
        for (size_t bin = 0; bin < BINS_PER_PAGE; bin++)
            page->counts[bin] = get_unsigned(reader);
    }
}

static uint64_t count_at(const Histogram *histogram, size_t index)
{
    return histogram->pages[index / BINS_PER_PAGE].counts[index % BINS_PER_PAGE];
}

/* `rank` is below `total`. The two ends are known exactly. */
static double number_at(const Histogram *histogram, uint64_t rank, uint64_t total)
{
    if (rank == 0 || rank == total - 1)
        return rank ? histogram->greatest : histogram->least;
    size_t index = 0;
    for (; rank >= count_at(histogram, index); index++)
        rank -= count_at(histogram, index);
    double number = number_of(histogram->pages[index / BINS_PER_PAGE].number * BINS_PER_PAGE + index % BINS_PER_PAGE);
    return CLAMP(number, histogram->least, histogram->greatest);
}

Value finish_approx_percentile(void *part, double fraction, [[maybe_unused]] Arena *scratch)
{
    const Histogram *histogram = part;
    uint64_t total = 0;
    for (size_t index = 0; index < (size_t)histogram->count * BINS_PER_PAGE; index++)
        total += count_at(histogram, index);
    if (total == 0)
        return value_null();
    PercentilePlace place = percentile_place(total, fraction);
    double number = number_at(histogram, place.lower, total);
    if (place.weight > 0)
        number = interpolate(number, number_at(histogram, place.lower + 1, total), place.weight);
    return value_canonical(value_float(number));
}

const AccumulatorKind HISTOGRAM = {sizeof(Histogram), CONVERT_TO_NUMBER, true,           histogram_add,
                                   histogram_merge,   histogram_release, histogram_save, histogram_load};
