#include "engine/base/simdjson_bridge.h"

#include <charconv>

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
