/* Functions on text. Positions and lengths are in code points, and a part of a text borrows its bytes. */
#include "engine/event/json_text.h"
#include "engine/expr/functions.h"
#include "engine/expr/utf8.h"

static Value change_case_of_unicode(const Site *site, Bytes text, gunichar (*change)(gunichar))
{
    /* The other case of a letter takes at most half as many bytes again. */
    char *changed = site_make_text(site, text.length + text.length / 2);
    if (!changed)
        return value_null();
    size_t length = 0;
    for (const char *at = text.data; at < text.data + text.length; at = g_utf8_next_char(at))
        length += (size_t)g_unichar_to_utf8(change(g_utf8_get_char(at)), changed + length);
    return value_text((Bytes){changed, length});
}

/* `first` is the first of the 26 ASCII letters that change. */
static inline Value change_case(const Site *site, Value text, char first, gunichar (*change)(gunichar))
{
    unsigned all_bits = 0, changes = 0;
    for (size_t i = 0; i < text.length; i++) {
        all_bits |= (unsigned char)text.text[i];
        changes |= (unsigned char)(text.text[i] - first) < 26;
    }
    if (all_bits >= 0x80)
        return change_case_of_unicode(site, value_bytes(text), change);
    if (!changes)
        return text;
    char *changed = site_make_text(site, text.length);
    if (!changed)
        return value_null();
    for (size_t i = 0; i < text.length; i++)
        changed[i] = (char)(text.text[i] ^ ((unsigned char)(text.text[i] - first) < 26 ? 'a' ^ 'A' : 0));
    return value_text((Bytes){changed, text.length});
}

Value text_lower(const Site *site, const Value *arguments)
{
    return change_case(site, arguments[0], 'A', g_unichar_tolower);
}

Value text_upper(const Site *site, const Value *arguments)
{
    return change_case(site, arguments[0], 'a', g_unichar_toupper);
}

Value text_trim([[maybe_unused]] const Site *site, const Value *arguments)
{
    Bytes text = value_bytes(arguments[0]);
    while (text.length && g_ascii_isspace(text.data[0]))
        text = bytes_from(text, 1);
    while (text.length && g_ascii_isspace(text.data[text.length - 1]))
        text.length--;
    return value_text(text);
}

static int64_t count_characters(Bytes text)
{
    int64_t count = 0;
    for (size_t i = 0; i < text.length; i++)
        count += starts_character(text.data[i]);
    return count;
}

static int64_t count_items(Bytes container)
{
    int64_t count = 0;
    for (JsonItems items = json_items_of(container); json_items_next(&items);)
        count++;
    return count;
}

Value text_length([[maybe_unused]] const Site *site, const Value *arguments)
{
    NumberText room;
    Bytes text = text_of(arguments[0], &room);
    return value_int(arguments[0].type == VALUE_JSON ? count_items(text) : count_characters(text));
}

Value text_substr([[maybe_unused]] const Site *site, const Value *arguments)
{
    Bytes text = value_bytes(arguments[0]);
    int64_t start = arguments[1].integer;
    int64_t skipped = start < 0 ? count_characters(text) + start : start - 1;
    text = bytes_from(text, characters_length(text, skipped));
    if (arguments[2].type != VALUE_NULL)
        text.length = characters_length(text, arguments[2].integer + MIN(skipped, 0));
    return value_text(text);
}

static size_t count_occurrences(Bytes text, Bytes part)
{
    size_t count = 0;
    for (size_t at; (at = text_find(text, part)) < text.length; count++)
        text = bytes_from(text, at + part.length);
    return count;
}

Value text_split_part([[maybe_unused]] const Site *site, const Value *arguments)
{
    Bytes text = value_bytes(arguments[0]), separator = value_bytes(arguments[1]);
    int64_t number = arguments[2].integer;
    if (number < 0)
        number += (int64_t)count_occurrences(text, separator) + 2;
    for (; number >= 1; number--) {
        size_t at = text_find(text, separator);
        if (number == 1)
            return value_text((Bytes){text.data, at});
        if (at == text.length)
            break;
        text = bytes_from(text, at + separator.length);
    }
    return value_text(bytes_of(""));
}

Value text_replace(const Site *site, const Value *arguments)
{
    Bytes text = value_bytes(arguments[0]), old = value_bytes(arguments[1]), new = value_bytes(arguments[2]);
    size_t count = count_occurrences(text, old);
    if (count == 0)
        return arguments[0];
    size_t length = text.length - count * old.length + count * new.length;
    char *replaced = site_make_text(site, length), *end = replaced;
    if (!replaced)
        return value_null();
    for (size_t i = 0; i < count; i++) {
        size_t at = text_find(text, old);
        end = mempcpy(end, text.data, at);
        end = new.length ? mempcpy(end, new.data, new.length) : end;
        text = bytes_from(text, at + old.length);
    }
    memcpy(end, text.data, text.length);
    return value_text((Bytes){replaced, length});
}
