#include "engine/base/value.h"

#include "engine/base/order.h"
#include "engine/base/simdjson_bridge.h"

#include <float.h>
#include <glib.h>
#include <stdckdint.h>

constexpr double TWO_TO_THE_63 = 9223372036854775808.0;

static Bytes without_spaces(Bytes text)
{
    while (text.length && text.data[0] == ' ')
        text = (Bytes){text.data + 1, text.length - 1};
    while (text.length && text.data[text.length - 1] == ' ')
        text.length--;
    return text;
}

/* Text that is all digits, after a minus sign perhaps. */
static Value read_integer(Bytes text)
{
    bool negative = text.data[0] == '-', overflowed = false;
    int64_t negated = 0; /* the negative range is the wider one */
    for (size_t i = negative; i < text.length; i++) {
        if (!g_ascii_isdigit(text.data[i]))
            return value_null();
        overflowed |= ckd_mul(&negated, negated, 10);
        overflowed |= ckd_sub(&negated, negated, text.data[i] - '0');
    }
    if (!overflowed && (negative || negated != INT64_MIN))
        return value_int(negative ? negated : -negated);
    /* A BIG is printed as it stands, and JSON allows no leading zero. */
    return text.data[negative] == '0' ? value_null() : value_of_bytes(VALUE_BIG, text);
}

Value value_as_number(Value value)
{
    if (value.type != VALUE_TEXT)
        return value_is_number(value) ? value : value_null();
    Bytes text = without_spaces(value_bytes(value));
    if (text.length > 1 && text.data[0] == '+' && text.data[1] != '-')
        text = (Bytes){text.data + 1, text.length - 1};
    if (text.length == 0 || (text.length == 1 && text.data[0] == '-'))
        return value_null();
    Value integer = read_integer(text);
    if (integer.type != VALUE_NULL)
        return integer;
    double real;
    return read_float(text.data, text.length, &real) ? value_float(real) : value_null();
}

double value_to_double(Value number)
{
    if (number.type != VALUE_BIG)
        return machine_number_to_double(number);
    double real;
    if (read_float(number.text, number.length, &real))
        return real;
    return number.length && number.text[0] == '-' ? -DBL_MAX : DBL_MAX;
}

static int compare_bytes(Bytes left, Bytes right)
{
    size_t shared = MIN(left.length, right.length);
    int order = shared ? memcmp(left.data, right.data, shared) : 0;
    return order ? SIGN_OF_DIFFERENCE(order, 0) : SIGN_OF_DIFFERENCE(left.length, right.length);
}

static int compare_int_with_float(int64_t integer, double real)
{
    if (real >= TWO_TO_THE_63 || real < -TWO_TO_THE_63)
        return real < 0 ? 1 : -1;
    int64_t whole = (int64_t)real;
    return integer != whole ? SIGN_OF_DIFFERENCE(integer, whole) : SIGN_OF_DIFFERENCE((double)whole, real);
}

static int sign_of_big(Value big)
{
    return big.length && big.text[0] == '-' ? -1 : 1;
}

static int compare_bigs(Value left, Value right)
{
    if (sign_of_big(left) != sign_of_big(right))
        return sign_of_big(left);
    int by_length = SIGN_OF_DIFFERENCE(left.length, right.length);
    return sign_of_big(left) * (by_length ? by_length : compare_bytes(value_bytes(left), value_bytes(right)));
}

static int compare_float_with_big(double real, Value big)
{
    if (real < TWO_TO_THE_63 && real >= -TWO_TO_THE_63)
        return -sign_of_big(big);
    char digits[DBL_MAX_10_EXP + 4];
    g_ascii_formatd(digits, sizeof digits, "%.0f", real);
    return compare_bigs(value_of_bytes(VALUE_BIG, bytes_of(digits)), big);
}

/* The left one's type is not above the right one's. */
static int compare_ordered_numbers(Value left, Value right)
{
    if (right.type == VALUE_INT)
        return SIGN_OF_DIFFERENCE(left.integer, right.integer);
    if (right.type == VALUE_FLOAT)
        return left.type == VALUE_INT ? compare_int_with_float(left.integer, right.real)
                                      : SIGN_OF_DIFFERENCE(left.real, right.real);
    if (left.type == VALUE_INT)
        return -sign_of_big(right);
    return left.type == VALUE_FLOAT ? compare_float_with_big(left.real, right) : compare_bigs(left, right);
}

int value_compare(Value left, Value right)
{
    if (value_is_number(left) && value_is_number(right))
        return left.type <= right.type ? compare_ordered_numbers(left, right) : -compare_ordered_numbers(right, left);
    uint32_t left_rank = value_is_number(left) ? VALUE_INT : left.type;
    uint32_t right_rank = value_is_number(right) ? VALUE_INT : right.type;
    if (left_rank != right_rank || left_rank == VALUE_NULL)
        return SIGN_OF_DIFFERENCE(left_rank, right_rank);
    if (left.type == VALUE_BOOL)
        return SIGN_OF_DIFFERENCE(left.integer, right.integer);
    return compare_bytes(value_bytes(left), value_bytes(right));
}

Value value_canonical(Value value)
{
    bool is_whole = value.type == VALUE_FLOAT && value.real >= -TWO_TO_THE_63 && value.real < TWO_TO_THE_63 &&
                    (double)(int64_t)value.real == value.real;
    return is_whole ? value_int((int64_t)value.real) : value;
}
