/* Looking into UTF-8 text that has no NUL after it, and may have one inside. */
#pragma once

#include "engine/base/bytes.h"

#include <stdint.h>

static inline bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

static inline Bytes bytes_from(Bytes text, size_t offset)
{
    return offset ? (Bytes){text.data + offset, text.length - offset} : text;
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
    const char *found = text.length && part.length ? memmem(text.data, text.length, part.data, part.length) : NULL;
    return found ? (size_t)(found - text.data) : text.length;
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
