#include "engine/base/simdjson_bridge.h"

#include <charconv>

char *write_float(char *out, double number)
{
    return std::to_chars(out, out + FLOAT_TEXT_MAX, number).ptr;
}
