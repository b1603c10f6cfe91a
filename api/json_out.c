#include "api/json_out.h"

void json_put_name(Buffer *out, const char *name)
{
    const char *last = out->length ? &out->data[out->length - 1] : nullptr;
    if (last && *last != '{' && *last != '[' && *last != ',')
        buffer_append_byte(out, ',');
    if (!name)
        return;
    buffer_append_byte(out, '"');
    buffer_append_text(out, name);
    buffer_append_text(out, "\":");
}

void json_open_object(Buffer *out, const char *name)
{
    json_put_name(out, name);
    buffer_append_byte(out, '{');
}

void json_close_object(Buffer *out)
{
    buffer_append_byte(out, '}');
}

void json_open_array(Buffer *out, const char *name)
{
    json_put_name(out, name);
    buffer_append_byte(out, '[');
}

void json_close_array(Buffer *out)
{
    buffer_append_byte(out, ']');
}

void json_put_text(Buffer *out, const char *name, const char *text)
{
    json_put_name(out, name);
    json_write_value(out, text ? value_text(bytes_of(text)) : value_null());
}

void json_put_texts(Buffer *out, const char *name, TextList texts)
{
    json_open_array(out, name);
    for (size_t i = 0; i < texts.count; i++)
        json_put_text(out, nullptr, texts.items[i]);
    json_close_array(out);
}

void json_put_count(Buffer *out, const char *name, uint64_t count)
{
    json_put_name(out, name);
    json_write_int(out, (int64_t)count);
}

void json_put_bool(Buffer *out, const char *name, bool truth)
{
    json_put_name(out, name);
    json_write_value(out, value_bool(truth));
}

void json_put_time(Buffer *out, const char *name, Millis time)
{
    json_put_name(out, name);
    json_write_time(out, time);
}

void json_put_duration(Buffer *out, const char *name, Millis duration)
{
    json_put_text(out, name, duration == TIME_NEVER ? "never" : duration_text(duration).text);
}
