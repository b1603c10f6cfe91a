/* approx_count_distinct, by HyperLogLog with 32,768 registers: a standard error of 0.57%.
 *
 * A hash is first cut to a code: its top 26 bits, and in 6 more the place of the first 1 among the rest. Up to
 * MAX_CODES of them are kept as a set, which is small and all but exact; one more turns the set into registers.
 * Either way the sketch depends only on which values it has seen.
 *
 * Stored form: 1 and the registers as they lie; or 0, the count of codes, and each as an unsigned number. */
#include "engine/aggregate/kept.h"

#include <glib.h>
#include <math.h>

enum {
    INDEX_BITS = 15,
    REGISTERS = 1 << INDEX_BITS,
    MAX_RANK = 64 - INDEX_BITS + 1,
    RANK_BITS = 6,
    PREFIX_BITS = 32 - RANK_BITS,
    FEWEST_SLOTS = 4,
    MAX_CODES = REGISTERS / sizeof(uint32_t) / 4 /* the set is then half the size of the registers */
};

/* A window with a trigger may be finished after every event. So once the ranks have been counted, that count is kept
 * up to date, until a merge changes them all at once. */
typedef struct {
    uint8_t ranks[REGISTERS];
    bool is_counted;
    uint16_t with_rank[UINT8_MAX + 1];
} Registers;

typedef struct PART {
    union PART {
        uint32_t *slots; /* open addressing, at most half full; no code is 0 */
        Registers *registers;
    };
    uint16_t code_count, slot_count; /* registers have no slots */
} Sketch;

static bool has_registers(const Sketch *sketch)
{
    return sketch->registers && sketch->slot_count == 0;
}

static inline uint32_t code_of(uint64_t hash)
{
    uint32_t rank = (uint32_t)__builtin_clzll(hash << PREFIX_BITS | (uint64_t)1 << (PREFIX_BITS - 1)) + 1;
    return (uint32_t)(hash >> (64 - PREFIX_BITS)) << RANK_BITS | rank;
}

static inline void raise_register(Registers *registers, uint32_t code)
{
    uint32_t after_index = code >> RANK_BITS << (RANK_BITS + INDEX_BITS);
    uint32_t rank =
        after_index ? (uint32_t)__builtin_clz(after_index) + 1 : PREFIX_BITS - INDEX_BITS + code % (1 << RANK_BITS);
    uint8_t *target = &registers->ranks[code >> (32 - INDEX_BITS)], raised = MAX(*target, (uint8_t)rank);
    if (registers->is_counted) {
        registers->with_rank[*target]--;
        registers->with_rank[raised]++;
    }
    *target = raised;
}

static uint32_t *slot_for(const Sketch *sketch, uint32_t code)
{
    uint32_t mask = sketch->slot_count - 1U, slot = code >> RANK_BITS & mask;
    while (sketch->slots[slot] && sketch->slots[slot] != code)
        slot = (slot + 1) & mask;
    return &sketch->slots[slot];
}

static size_t sketch_size(const Sketch *sketch)
{
    return has_registers(sketch) ? sizeof(Registers) : sketch->slot_count * sizeof(uint32_t);
}

static void sketch_release(void *part, size_t *heap_bytes)
{
    Sketch *sketch = part;
    heap_resize(sketch->slots, sketch_size(sketch), 0, heap_bytes);
}

/* Returns their number. Which slots are free is a matter of chance, so this does not branch on it. */
static size_t gather_codes(const Sketch *sketch, uint32_t codes[MAX_CODES + 1])
{
    size_t count = 0;
    for (size_t i = 0; i < sketch->slot_count; i++) {
        codes[count] = sketch->slots[i];
        count += sketch->slots[i] != 0;
    }
    return count;
}

/* Moves the codes into a set of `slot_count` slots, or with 0 into registers. */
static void rebuild(Sketch *sketch, uint16_t slot_count, size_t *heap_bytes)
{
    size_t size = slot_count ? slot_count * sizeof(uint32_t) : sizeof(Registers);
    Sketch rebuilt = {.slots = memset(heap_resize(nullptr, 0, size, heap_bytes), 0, size),
                      .code_count = sketch->code_count,
                      .slot_count = slot_count};
    uint32_t codes[MAX_CODES + 1];
    for (size_t i = 0, count = gather_codes(sketch, codes); i < count; i++) {
        if (slot_count)
            *slot_for(&rebuilt, codes[i]) = codes[i];
        else
            raise_register(rebuilt.registers, codes[i]);
    }
    sketch_release(sketch, heap_bytes);
    *sketch = rebuilt;
}

static inline void insert(Sketch *sketch, uint32_t code, size_t *heap_bytes)
{
    if (sketch->slot_count && *slot_for(sketch, code))
        return;
    if (!has_registers(sketch) && sketch->code_count == sketch->slot_count / 2)
        rebuild(sketch, sketch->code_count == MAX_CODES ? 0 : MAX(2 * sketch->slot_count, FEWEST_SLOTS), heap_bytes);
    if (sketch->slot_count == 0) {
        raise_register(sketch->registers, code);
        return;
    }
    *slot_for(sketch, code) = code;
    sketch->code_count++;
}

static void sketch_add(const Addition *addition)
{
    for (size_t i = 0; i < addition->count; i++) {
        Value hash = addition->values[addition->rows[i]];
        if (hash.type != VALUE_NULL)
            insert(addition_part(addition, i), code_of((uint64_t)hash.integer), addition->heap_bytes);
    }
}

static void raise_registers(uint8_t *restrict registers, const uint8_t *restrict others)
{
    for (size_t i = 0; i < REGISTERS; i++)
        registers[i] = MAX(registers[i], others[i]);
}

static void include_registers(Sketch *sketch, const uint8_t *registers, size_t *heap_bytes)
{
    if (!has_registers(sketch))
        rebuild(sketch, 0, heap_bytes);
    raise_registers(sketch->registers->ranks, registers);
    sketch->registers->is_counted = false;
}

static void sketch_merge(void *into, const void *from, size_t *heap_bytes)
{
    Sketch *sketch = into;
    const Sketch *other = from;
    if (!sketch->slots && other->slots) {
        *sketch = *other;
        sketch->slots =
            memcpy(heap_resize(nullptr, 0, sketch_size(other), heap_bytes), other->slots, sketch_size(other));
        return;
    }
    if (has_registers(other))
        include_registers(sketch, other->registers->ranks, heap_bytes);
    uint32_t codes[MAX_CODES + 1];
    for (size_t i = 0, count = gather_codes(other, codes); i < count; i++)
        insert(sketch, codes[i], heap_bytes);
}

static void sketch_save(const void *part, Buffer *out)
{
    const Sketch *sketch = part;
    put_unsigned(out, has_registers(sketch));
    if (has_registers(sketch))
        buffer_append(out, sketch->registers->ranks, REGISTERS);
    else
        put_unsigned(out, sketch->code_count);
    for (size_t i = 0; i < sketch->slot_count; i++)
        if (sketch->slots[i])
            put_unsigned(out, sketch->slots[i]);
}

static void sketch_load(void *part, Reader *reader, size_t *heap_bytes)
{
    if (get_unsigned(reader)) {
        Bytes registers = get_raw(reader, REGISTERS);
        if (!reader->failed)
            include_registers(part, (const uint8_t *)registers.data, heap_bytes);
        return;
    }
    for (size_t left = get_count(reader); left > 0 && !reader->failed; left--) {
        uint32_t code = (uint32_t)get_unsigned(reader);
        if (code)
            insert(part, code, heap_bytes);
        else
            reader_fail(reader);
    }
}

/* The weight of the empty registers, whose share is below 1, in Ertl's estimator. */
static double weight_of_empty(double share)
{
    double weight = share;
    for (int doublings = 0; share > 0; doublings++) {
        share *= share;
        weight += ldexp(share, doublings);
    }
    return weight;
}

static const uint16_t *count_ranks(Registers *registers)
{
    if (!registers->is_counted) {
        memset(registers->with_rank, 0, sizeof registers->with_rank);
        for (size_t i = 0; i < REGISTERS; i++)
            registers->with_rank[registers->ranks[i]]++;
        registers->is_counted = true;
    }
    return registers->with_rank;
}

/* Ertl's estimator, which needs no table of corrections. Its term for full registers matters only near 2^64. */
static double estimate(const uint16_t *with_rank)
{
    if (with_rank[0] == REGISTERS)
        return 0;
    double sum = 0;
    for (size_t rank = MAX_RANK; rank >= 1; rank--)
        sum = (sum + with_rank[rank]) / 2;
    sum += REGISTERS * weight_of_empty((double)with_rank[0] / REGISTERS);
    return (double)REGISTERS * REGISTERS / (2 * M_LN2 * sum);
}

Value finish_approx_count_distinct(void *part, [[maybe_unused]] double fraction, [[maybe_unused]] Arena *scratch)
{
    const Sketch *sketch = part;
    if (!has_registers(sketch))
        return value_int(sketch->code_count);
    return value_canonical(value_float(round(estimate(count_ranks(sketch->registers)))));
}

const AccumulatorKind HYPERLOGLOG = {sizeof(Sketch), CONVERT_TO_HASH, true,        sketch_add,
                                     sketch_merge,   sketch_release,  sketch_save, sketch_load};
