/* A key in 16 bytes: the stored forms (value.h) of its canonical values, one after another. Up to 15 bytes lie inside
 * it, padded with zeros; a longer one points to bytes that someone else owns. All zeros is the key with no parts. */
#pragma once

#include "engine/base/arena.h"
#include "engine/base/value.h"

enum {
    KEY_INLINE_MAX = 15,
    KEY_IS_LONG = 0xff
};

typedef union {
    uint64_t words[2];
    struct {
        char bytes[KEY_INLINE_MAX];
        uint8_t size; /* or KEY_IS_LONG */
    };
    struct {
        const char *data;
        uint32_t length;
    } outside;
} Key;

/* A long key borrows the bytes. */
static inline Key key_of(Bytes bytes)
{
    Key key = {};
    if (bytes.length > KEY_INLINE_MAX) {
        key.outside.data = bytes.data;
        key.outside.length = (uint32_t)bytes.length;
        key.size = KEY_IS_LONG;
    } else if (bytes.length) {
        memcpy(key.bytes, bytes.data, bytes.length);
        key.size = (uint8_t)bytes.length;
    }
    return key;
}

/* Valid while `key` stays where it is. */
static inline Bytes key_bytes(const Key *key)
{
    return key->size == KEY_IS_LONG ? (Bytes){key->outside.data, key->outside.length} : (Bytes){key->bytes, key->size};
}

static inline bool key_equal(const Key *left, const Key *right)
{
    if (left->words[1] != right->words[1])
        return false;
    return left->size == KEY_IS_LONG ? bytes_equal(key_bytes(left), key_bytes(right))
                                     : left->words[0] == right->words[0];
}

/* One key for each row of `part_count` columns; they and the bytes of long ones live in `arena`. */
Key *keys_from_columns(const Value *const *parts, size_t part_count, size_t row_count, Arena *arena);
/* Orders keys part by part, as value_compare does. */
int key_compare(const Key *left, const Key *right);
