/* Checks and steps over single JSON tokens in text that is known to be UTF-8.
 *
 * The text has BATCH_PADDING readable bytes of any content after `end`. The scan functions never give a position
 * past `end`; the helpers that look at one block know nothing of it, so their callers check. */
#pragma once

#include "engine/base/bytes.h"

#include <stdint.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    BLOCK_SIZE = 16
};

typedef uint8_t Block [[gnu::vector_size(BLOCK_SIZE)]];
typedef int8_t BlockTest [[gnu::vector_size(BLOCK_SIZE)]]; /* what comparing blocks gives */

static inline Block load_block(const char *at)
{
    Block block;
    memcpy(&block, at, sizeof block);
    return block;
}

static inline uint64_t load_word(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* One bit for each byte that passed, the first byte's lowest. */
static inline unsigned block_bits(BlockTest test)
{
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)test);
#else
    const uint64_t own_bit = 0x8040201008040201, sum_in_top_byte = 0x0101010101010101;
    uint64_t halves[2];
    memcpy(halves, &test, sizeof halves);
    return (unsigned)((halves[0] & own_bit) * sum_in_top_byte >> 56 |
                      (halves[1] & own_bit) * sum_in_top_byte >> 56 << 8);
#endif
}

static inline bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline bool is_space(char byte)
{
    return (unsigned char)byte <= ' ' && (byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t');
}

static inline const char *skip_space(const char *at, const char *end)
{
    while (at < end && is_space(*at))
        at++;
    return at;
}

/* How many of the next BLOCK_SIZE bytes are digits, up to the first that is not. */
static inline unsigned leading_digits(const char *at)
{
    BlockTest moved = (BlockTest)(load_block(at) + (0x80 - '0')); /* digits become the lowest signed bytes */
    return (unsigned)__builtin_ctz(block_bits(moved > INT8_MIN + 9) | 1U << BLOCK_SIZE);
}

/* The bytes that do not stand for themselves in a string. */
static inline unsigned string_stops(const char *at)
{
    Block block = load_block(at);
    return block_bits((block == '"') | (block == '\\') | (block <= 0x1f));
}

/* Past a member's name and its colon, to its value; or nullptr and the place of the fault. */
const char *scan_name(const char *at, const char *end, Bytes *name, const char **fault);
/* Past any value, which may hold `depth` levels of objects and arrays. If malformed, gives nullptr and the place. */
const char *scan_value(const char *at, const char *end, int depth, const char **fault);
