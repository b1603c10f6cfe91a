#include "engine/base/simdjson_bridge.h"

#include <charconv>
#include <simdjson.h>

char *write_float(char *out, double number)
{
    return std::to_chars(out, out + FLOAT_TEXT_MAX, number).ptr;
}

char *write_integer(char *out, int64_t number)
{
    return std::to_chars(out, out + INTEGER_TEXT_MAX, number).ptr;
}

bool read_float(const char *text, size_t length, double *number)
{
    std::from_chars_result result = std::from_chars(text, text + length, *number);
    return result.ec == std::errc() && result.ptr == text + length;
}

bool simdjson_accepts(const char *text, size_t length)
{
    /* A parser holds many times its largest input, so a thread keeps only one that has seen small ones. */
    const size_t largest_kept = 16384;
    thread_local simdjson::dom::parser kept;
    simdjson::dom::parser passing;
    return (length <= largest_kept ? kept : passing).parse(text, length, false).error() == simdjson::SUCCESS;
}

bool is_utf8(const char *text, size_t length)
{
    return simdjson::validate_utf8(text, length);
}
