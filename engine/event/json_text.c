#include "engine/event/json_text.h"

#include "engine/event/json_scan.h"

#include <glib.h>

enum {
    UNICODE_ESCAPE_LENGTH = 6,
    REPLACEMENT_CHARACTER = 0xfffd
};

/* Past the string whose opening quote is at `at`. */
static const char *string_end(const char *at, const char *end)
{
    while ((at = memchr(at + 1, '"', (size_t)(end - at - 1)))) {
        const char *backslashes = at;
        while (backslashes[-1] == '\\')
            backslashes--;
        if ((at - backslashes) % 2 == 0)
            return at + 1;
    }
    return end;
}

const char *json_value_end(const char *at, const char *end, size_t *depth)
{
    size_t open = 0;
    *depth = 0;
    while (at < end) {
        char byte = *at;
        bool closes = byte == '}' || byte == ']';
        if (open == 0 && (closes || byte == ',' || is_space(byte)))
            break;
        at = byte == '"' ? string_end(at, end) : at + 1;
        if ((byte == '{' || byte == '[') && ++open > *depth)
            *depth = open;
        if (closes && --open == 0)
            break;
    }
    return at;
}

JsonItems json_items_of(Bytes container)
{
    return (JsonItems){container.data, container.data + container.length, .named = container.data[0] == '{'};
}

/* Past the bracket, comma or colon that comes next, and the white space around it. */
static const char *skip_punctuation(const char *at, const char *end)
{
    at = skip_space(at, end);
    return at < end ? skip_space(at + 1, end) : end;
}

bool json_items_next(JsonItems *items)
{
    const char *at = skip_punctuation(items->at, items->end);
    if (items->named && items->end - at > 1) {
        const char *name_end = string_end(at, items->end);
        items->name = (Bytes){at + 1, (size_t)(name_end - at - 2)};
        at = skip_punctuation(name_end, items->end);
    }
    size_t depth;
    items->at = json_value_end(at, items->end, &depth);
    items->value = (Bytes){at, (size_t)(items->at - at)};
    return items->value.length > 0;
}

/* Bit 6 tells a letter from a digit. */
static gunichar hex_digit(char digit)
{
    return (gunichar)(digit & 15) + (digit & 64 ? 9 : 0);
}

/* The UTF-16 unit that a \u escape at `at` stands for, or 0. */
static gunichar escaped_unit(const char *at, const char *end)
{
    if (end - at < UNICODE_ESCAPE_LENGTH || at[0] != '\\' || at[1] != 'u')
        return 0;
    return hex_digit(at[2]) << 12 | hex_digit(at[3]) << 8 | hex_digit(at[4]) << 4 | hex_digit(at[5]);
}

static const char *read_unicode_escape(const char *at, const char *end, gunichar *character)
{
    *character = escaped_unit(at, end);
    at += UNICODE_ESCAPE_LENGTH;
    if ((*character & 0xf800) != 0xd800)
        return at;
    gunichar low = escaped_unit(at, end);
    bool paired = *character < 0xdc00 && (low & 0xfc00) == 0xdc00;
    *character = paired ? 0x10000 + ((*character & 0x3ff) << 10 | (low & 0x3ff)) : REPLACEMENT_CHARACTER;
    return paired ? at + UNICODE_ESCAPE_LENGTH : at;
}

Bytes json_text_unescape(Bytes inside, Arena *arena)
{
    static const char CONTROLS[256] = {['b'] = '\b', ['f'] = '\f', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t'};
    if (!memchr(inside.data, '\\', inside.length))
        return inside;
    char *start = arena_alloc(arena, inside.length), *out = start;
    for (const char *at = inside.data, *end = at + inside.length; at < end;) {
        if (*at != '\\' || at + 1 == end) {
            *out++ = *at++;
        } else if (at[1] == 'u' && end - at >= UNICODE_ESCAPE_LENGTH) {
            gunichar character;
            at = read_unicode_escape(at, end, &character);
            out += g_unichar_to_utf8(character, out);
        } else {
            const char *control = &CONTROLS[(unsigned char)at[1]];
            *out++ = *(*control ? control : at + 1);
            at += 2;
        }
    }
    return (Bytes){start, (size_t)(out - start)};
}

char *json_text_minify(Bytes text, char *out)
{
    for (const char *at = text.data, *end = at + text.length; at < end;) {
        if (*at == '"') {
            const char *next = string_end(at, end);
            out = mempcpy(out, at, (size_t)(next - at));
            at = next;
        } else {
            *out = *at;
            out += !is_space(*at++);
        }
    }
    return out;
}

static Value read_number(Bytes text, Arena *arena)
{
    Value number = value_as_number(value_text(text));
    /* What is left lies outside a double's range, and strtod tells too small, which is zero, from too large. */
    return number.type != VALUE_NULL ? number : value_float(g_ascii_strtod(arena_copy(arena, text), nullptr));
}

Value json_text_value(Bytes text, Arena *arena)
{
    switch (text.data[0]) {
    case '"':
        return value_text(json_text_unescape((Bytes){text.data + 1, text.length - 2}, arena));
    case '{':
    case '[': {
        char *minified = arena_alloc(arena, text.length);
        return value_of_bytes(VALUE_JSON, (Bytes){minified, (size_t)(json_text_minify(text, minified) - minified)});
    }
    case 't':
    case 'f':
        return value_bool(text.data[0] == 't');
    case 'n':
        return value_null();
    default:
        return read_number(text, arena);
    }
}
