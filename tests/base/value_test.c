#include "engine/base/value.h"

#include <criterion/criterion.h>
#include <glib.h>

static Value number_in(const char *text)
{
    return value_as_number(value_text(bytes_of(text)));
}

Test(value, a_string_counts_as_the_number_it_holds)
{
    cr_assert_eq(number_in("9007199254740993").integer, 9007199254740993);
    cr_assert_eq(number_in("-9223372036854775808").integer, INT64_MIN);
    cr_assert_eq(number_in(" +007 ").integer, 7);
    cr_assert_eq(number_in("9223372036854775808").type, VALUE_BIG);
    cr_assert_eq(number_in("-1.5e3").real, -1500.0);
    const char *others[] = {"", "-", "+", "+-1", "nan", "inf", "0x10", "1,5", "12ms", "1e999"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        cr_assert_eq(number_in(others[i]).type, VALUE_NULL, "%s", others[i]);
}

Test(value, order_is_total_and_exact_and_survives_storage)
{
    const Value rising[] = {value_null(),
                            value_bool(false),
                            value_bool(true),
                            number_in("-9223372036854775809"),
                            value_int(INT64_MIN),
                            value_float(-0.5),
                            value_int(0),
                            value_float(9007199254740992.0),
                            value_int(9007199254740993),
                            value_int(INT64_MAX),
                            value_float(9223372036854775808.0),
                            number_in("9223372036854775809"),
                            number_in("18446744073709551615"),
                            value_float(1e30),
                            value_text(bytes_of("")),
                            value_text(bytes_of("z")),
                            value_text(bytes_of("é")),
                            value_of_bytes(VALUE_JSON, bytes_of("[]"))};
    for (size_t i = 0; i < G_N_ELEMENTS(rising); i++) {
        Buffer stored = {};
        put_value(&stored, rising[i]);
        Reader reader = reader_of(buffer_bytes(&stored));
        Value read = get_value(&reader);
        for (size_t j = 0; j < G_N_ELEMENTS(rising); j++)
            cr_assert_eq(value_compare(read, rising[j]), (i > j) - (i < j), "%zu and %zu", i, j);
        buffer_free(&stored);
    }
}

Test(codec, a_reader_stops_at_its_end)
{
    Reader reader = reader_of((Bytes){"\x05xy", 3});
    cr_assert_eq(get_bytes(&reader).length, 0);
    cr_assert(reader.failed);
    cr_assert_eq(get_unsigned(&reader), 0);
}
