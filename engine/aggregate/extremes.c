/* Aggregates that keep one value: min and max, and first, last, arg_min and arg_max, which choose it by a rank.
 *
 * Stored forms: an extreme is a value; a choice is its rank and its value, then its arrival as an unsigned number. */
#include "engine/aggregate/kept.h"
#include "engine/base/order.h"

#include <glib.h>

typedef enum {
    LOWEST = -1,
    HIGHEST = 1
} Direction;

typedef struct PART {
    Kept rank, value;
    uint64_t arrival;
} Choice;

typedef struct {
    Direction rank, arrival; /* the arrival decides between equal ranks */
    bool by_time;
} Preference;

static const Preference FIRST = {LOWEST, LOWEST, true}, LAST = {HIGHEST, HIGHEST, true};
static const Preference ARG_MIN = {LOWEST, LOWEST, false}, ARG_MAX = {HIGHEST, LOWEST, false};

/* Positive if `rank`, which is not null, beats `held`, and 0 for a tie. Any number beats any text. */
static inline int advantage(Value rank, Value held, Direction direction)
{
    if (rank.type == VALUE_INT && held.type == VALUE_INT)
        return direction * SIGN_OF_DIFFERENCE(rank.integer, held.integer);
    if (rank.type == VALUE_FLOAT && held.type == VALUE_FLOAT)
        return direction * SIGN_OF_DIFFERENCE(rank.real, held.real);
    if (held.type == VALUE_NULL)
        return 1;
    if (value_is_number(rank) != value_is_number(held))
        return value_is_number(rank) ? 1 : -1;
    return direction * value_compare(rank, held);
}

static void extreme_offer(Kept *extreme, Value value, Direction direction, size_t *heap_bytes)
{
    if (value.type == VALUE_NULL)
        return;
    Value held = kept_value(extreme);
    int lead = advantage(value, held, direction);
    /* Of 1 and 1.0, or 0.0 and -0.0, the same one wins in any order. */
    if (lead == 0 && value.type != held.type)
        lead = value.type == VALUE_FLOAT ? -1 : 1;
    else if (lead == 0 && value.type == VALUE_FLOAT)
        lead = value.integer > held.integer;
    if (lead > 0)
        kept_set(extreme, value, heap_bytes);
}

static inline void extreme_include(Kept *extreme, Value value, Direction direction, size_t *heap_bytes)
{
    if (G_LIKELY(value.type == VALUE_INT && extreme->type == VALUE_INT))
        extreme->integer =
            direction == HIGHEST ? MAX(extreme->integer, value.integer) : MIN(extreme->integer, value.integer);
    else if (extreme->type == VALUE_NULL)
        kept_set(extreme, value, heap_bytes);
    else
        extreme_offer(extreme, value, direction, heap_bytes);
}

static void minimum_add(const Addition *addition)
{
    const Addition all = *addition;
    for (size_t i = 0; i < all.count; i++)
        extreme_include(addition_part(&all, i), all.values[all.rows[i]], LOWEST, all.heap_bytes);
}

static void maximum_add(const Addition *addition)
{
    const Addition all = *addition;
    for (size_t i = 0; i < all.count; i++)
        extreme_include(addition_part(&all, i), all.values[all.rows[i]], HIGHEST, all.heap_bytes);
}

static void minimum_merge(void *into, const void *from, size_t *heap_bytes)
{
    extreme_include(into, kept_value(from), LOWEST, heap_bytes);
}

static void maximum_merge(void *into, const void *from, size_t *heap_bytes)
{
    extreme_include(into, kept_value(from), HIGHEST, heap_bytes);
}

static void extreme_release(void *part, size_t *heap_bytes)
{
    kept_set(part, value_null(), heap_bytes);
}

static void extreme_save(const void *part, Buffer *out)
{
    put_value(out, kept_value(part));
}

static void extreme_load(void *part, Reader *reader, size_t *heap_bytes)
{
    kept_set(part, get_checked_value(reader), heap_bytes);
}

Value finish_extreme(void *part, [[maybe_unused]] double fraction, [[maybe_unused]] Arena *scratch)
{
    return kept_value(part);
}

static inline void choice_offer(Choice *choice, Value rank, Value value, uint64_t arrival, Preference preference,
                                size_t *heap_bytes)
{
    if (value.type == VALUE_NULL || rank.type == VALUE_NULL)
        return;
    int lead = advantage(rank, kept_value(&choice->rank), preference.rank);
    if (lead < 0 || (lead == 0 && (arrival > choice->arrival) != (preference.arrival == HIGHEST)))
        return;
    kept_set(&choice->rank, rank, heap_bytes);
    kept_set(&choice->value, value, heap_bytes);
    choice->arrival = arrival;
}

static inline void choice_add(const Addition *addition, Preference preference)
{
    for (size_t i = 0; i < addition->count; i++) {
        size_t row = addition->rows[i];
        Value rank = preference.by_time ? value_int(addition_time(addition, row)) : addition->ranks[row];
        choice_offer(addition_part(addition, i), rank, addition->values[row], addition->first_arrival + row, preference,
                     addition->heap_bytes);
    }
}

static void choice_merge(Choice *into, const Choice *from, Preference preference, size_t *heap_bytes)
{
    choice_offer(into, kept_value(&from->rank), kept_value(&from->value), from->arrival, preference, heap_bytes);
}

static void choice_release(void *part, size_t *heap_bytes)
{
    Choice *choice = part;
    extreme_release(&choice->rank, heap_bytes);
    extreme_release(&choice->value, heap_bytes);
}

static void choice_save(const void *part, Buffer *out)
{
    const Choice *choice = part;
    extreme_save(&choice->rank, out);
    extreme_save(&choice->value, out);
    put_unsigned(out, choice->arrival);
}

static void choice_load(void *part, Reader *reader, size_t *heap_bytes)
{
    Choice *choice = part;
    extreme_load(&choice->rank, reader, heap_bytes);
    extreme_load(&choice->value, reader, heap_bytes);
    choice->arrival = get_unsigned(reader);
}

Value finish_choice(void *part, [[maybe_unused]] double fraction, [[maybe_unused]] Arena *scratch)
{
    return kept_value(&((const Choice *)part)->value);
}

const AccumulatorKind MINIMUM = {sizeof(Kept),  CONVERT_TO_RANK, true,         minimum_add,
                                 minimum_merge, extreme_release, extreme_save, extreme_load};
const AccumulatorKind MAXIMUM = {sizeof(Kept),  CONVERT_TO_RANK, true,         maximum_add,
                                 maximum_merge, extreme_release, extreme_save, extreme_load};

#define DEFINE_CHOICE(KIND, name, preference)                                               \
    static void name##_add(const Addition *addition)                                        \
    {                                                                                       \
        choice_add(addition, preference);                                                   \
    }                                                                                       \
    static void name##_merge(void *into, const void *from, size_t *heap_bytes)              \
    {                                                                                       \
        choice_merge(into, from, preference, heap_bytes);                                   \
    }                                                                                       \
    const AccumulatorKind KIND = {sizeof(Choice), CONVERT_NOTHING, true,        name##_add, \
                                  name##_merge,   choice_release,  choice_save, choice_load}

DEFINE_CHOICE(EARLIEST, earliest, FIRST);
DEFINE_CHOICE(LATEST, latest, LAST);
DEFINE_CHOICE(AT_MINIMUM, at_minimum, ARG_MIN);
DEFINE_CHOICE(AT_MAXIMUM, at_maximum, ARG_MAX);
