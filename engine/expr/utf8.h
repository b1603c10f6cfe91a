/* Looking into UTF-8 text that has no NUL after it, and may have one inside. */
#pragma once

#include "engine/base/bytes.h"

#include <stdint.h>

static inline bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

/* The bytes taken by the first `count` characters, or by all if there are fewer. */
static inline size_t characters_length(Bytes text, int64_t count)
{
    size_t length = 0;
    for (; count > 0 && length < text.length; count--)
        for (length++; length < text.length && !starts_character(text.data[length]);)
            length++;
    return length;
}

/* Where `part` first occurs, in linear time; the text's length if it does not, or is empty. */
static inline size_t text_find(Bytes text, Bytes part)
{
    enum {
        FALSE_STARTS = 4 /* memmem is linear, but slow to start */
    };
    if (part.length == 0 || part.length > text.length)
        return text.length;
    const char *at = text.data, *end = text.data + text.length;
    for (int tries = 0; tries < FALSE_STARTS; tries++, at++) {
        at = memchr(at, part.data[0], (size_t)(end - at) - part.length + 1);
        if (!at)
            return text.length;
        if (memcmp(at, part.data, part.length) == 0)
            return (size_t)(at - text.data);
    }
    at = memmem(at, (size_t)(end - at), part.data, part.length);
    return at ? (size_t)(at - text.data) : text.length;
}

/* How much of `text` a message shows, for "%.*s". */
static inline int shown_length(Bytes text)
{
    enum {
        LONGEST_SHOWN = 48
    };
    size_t length = text.length < LONGEST_SHOWN ? text.length : LONGEST_SHOWN;
    while (length > 0 && length < text.length && !starts_character(text.data[length]))
        length--;
    return (int)length;
}
