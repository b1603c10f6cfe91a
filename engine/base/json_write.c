#include "engine/base/json_write.h"

#include "engine/base/simdjson_bridge.h"

static void write_escape(Buffer *out, unsigned char byte)
{
    static const char SHORT_FORMS[] = {['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
                                       ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't'};
    static const char HEX[] = "0123456789abcdef";
    if (SHORT_FORMS[byte])
        buffer_append(out, (char[]){'\\', SHORT_FORMS[byte]}, 2);
    else
        buffer_append(out, (char[]){'\\', 'u', '0', '0', HEX[byte >> 4], HEX[byte & 15]}, 6);
}

void json_write_string(Buffer *out, Bytes text)
{
    buffer_append_byte(out, '"');
    size_t written = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (json_needs_escape((unsigned char)text.data[i])) {
            buffer_append(out, text.data + written, i - written);
            write_escape(out, (unsigned char)text.data[i]);
            written = i + 1;
        }
    }
    if (written < text.length)
        buffer_append(out, text.data + written, text.length - written);
    buffer_append_byte(out, '"');
}

void json_write_int(Buffer *out, int64_t number)
{
    char *end = write_integer(buffer_reserve(out, INTEGER_TEXT_MAX), number);
    out->length = (size_t)(end - out->data);
}

static void write_real(Buffer *out, double number)
{
    char *end = write_float(buffer_reserve(out, FLOAT_TEXT_MAX), number);
    out->length = (size_t)(end - out->data);
}

void json_write_value(Buffer *out, Value value)
{
    switch (value.type) {
    case VALUE_INT:
        json_write_int(out, value.integer);
        break;
    case VALUE_FLOAT:
        write_real(out, value.real);
        break;
    case VALUE_TEXT:
        json_write_string(out, value_bytes(value));
        break;
    case VALUE_BIG:
    case VALUE_JSON:
        buffer_append(out, value.text, value.length);
        break;
    case VALUE_BOOL:
        buffer_append_text(out, value.integer ? "true" : "false");
        break;
    default:
        buffer_append_text(out, "null");
    }
}

void json_write_time(Buffer *out, Millis time)
{
    if (time == TIME_NONE || time == TIME_NEVER) {
        buffer_append_text(out, "null");
        return;
    }
    buffer_append_byte(out, '"');
    buffer_append_text(out, time_text(time).text);
    buffer_append_byte(out, '"');
}

void json_write_name(Buffer *out, Bytes name)
{
    if (out->data[out->length - 1] != '{')
        buffer_append_byte(out, ',');
    json_write_string(out, name);
    buffer_append_byte(out, ':');
}

void json_write_member(Buffer *out, Bytes name, Value value)
{
    json_write_name(out, name);
    json_write_value(out, value);
}
