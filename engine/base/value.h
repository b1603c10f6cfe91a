/* One JSON value as the engine sees it. A column is an array of these. Text is borrowed, and has no NUL after it. */
#pragma once

#include "engine/base/codec.h"

typedef enum : uint32_t {
    VALUE_NULL, /* also a missing field; all zeros */
    VALUE_BOOL, /* `integer` is 0 or 1 */
    VALUE_INT,
    VALUE_FLOAT, /* finite */
    VALUE_TEXT,  /* unescaped UTF-8 */
    VALUE_BIG,   /* an integer beyond int64_t, as its digits: exact as a key or an output, a float in arithmetic */
    VALUE_JSON,  /* an object or an array, minified */
} ValueType;

typedef struct {
    union {
        int64_t integer;
        double real;
        const char *text;
    };
    uint32_t length; /* of `text` */
    ValueType type;
} Value;

static inline Value value_null()
{
    return (Value){.type = VALUE_NULL};
}

static inline Value value_bool(bool truth)
{
    return (Value){.integer = truth, .type = VALUE_BOOL};
}

static inline Value value_int(int64_t integer)
{
    return (Value){.integer = integer, .type = VALUE_INT};
}

/* Null where the number is not finite, since JSON has no spelling for that. */
static inline Value value_float(double real)
{
    return __builtin_isfinite(real) ? (Value){.real = real, .type = VALUE_FLOAT} : value_null();
}

static inline Value value_of_bytes(ValueType type, Bytes bytes)
{
    return (Value){.text = bytes.data, .length = (uint32_t)bytes.length, .type = type};
}

static inline Value value_text(Bytes bytes)
{
    return value_of_bytes(VALUE_TEXT, bytes);
}

static inline bool value_has_bytes(Value value)
{
    return value.type >= VALUE_TEXT;
}

static inline Bytes value_bytes(Value value)
{
    return (Bytes){value.text, value.length};
}

static inline bool value_is_true(Value value)
{
    return value.type == VALUE_BOOL && value.integer;
}

static inline bool value_is_number(Value value)
{
    return value.type == VALUE_INT || value.type == VALUE_FLOAT || value.type == VALUE_BIG;
}

/* value_to_double for the per-event path, where the value is known to be an integer or a float. */
static inline double machine_number_to_double(Value number)
{
    return number.type == VALUE_INT ? (double)number.integer : number.real;
}

/* A number as it is, the number that a string holds (which borrows the string's text if BIG), or else null. */
Value value_as_number(Value value);
/* The nearest double to a value for which value_is_number holds. */
double value_to_double(Value number);
/* A total order: null, booleans, numbers (compared exactly), text by code point, then objects and arrays. */
int value_compare(Value left, Value right);
/* The one form of values that are the same key: a float that holds an int64_t becomes that integer. */
Value value_canonical(Value value);

/* The stored form is the type in a byte, then a signed number, a double or bytes. */
static inline size_t value_encoded_bound(Value value)
{
    return 1 + VARINT_MAX_BYTES + (value_has_bytes(value) ? value.length : 0);
}

static inline char *write_value(char *out, Value value)
{
    *out++ = (char)value.type;
    if (value.type == VALUE_INT || value.type == VALUE_BOOL)
        return write_varint(out, zigzag(value.integer));
    if (value.type == VALUE_FLOAT)
        return (char *)memcpy(out, &value.real, sizeof value.real) + sizeof value.real;
    if (value.type == VALUE_NULL)
        return out;
    out = write_varint(out, value.length);
    return value.length ? (char *)memcpy(out, value.text, value.length) + value.length : out;
}

static inline void put_value(Buffer *out, Value value)
{
    char *end = write_value(buffer_reserve(out, value_encoded_bound(value)), value);
    out->length = (size_t)(end - out->data);
}

/* Text is borrowed from the reader's bytes. */
static inline Value get_value(Reader *reader)
{
    uint64_t type = get_unsigned(reader);
    if (type == VALUE_INT)
        return value_int(get_signed(reader));
    if (type >= VALUE_TEXT && type <= VALUE_JSON)
        return value_of_bytes((ValueType)type, get_bytes(reader));
    if (type == VALUE_FLOAT)
        return value_float(get_double(reader));
    if (type == VALUE_BOOL)
        return value_bool(get_signed(reader) != 0);
    if (type != VALUE_NULL)
        reader_fail(reader);
    return value_null();
}
