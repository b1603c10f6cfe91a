#include "engine/event/json_scan.h"

#include <glib.h>

/* The length of the escape whose backslash is at `at`, or 0 if it is not one. */
static size_t escape_length(const char *at)
{
    static const bool IS_SHORT_FORM[256] = {['"'] = true, ['\\'] = true, ['/'] = true, ['b'] = true,
                                            ['f'] = true, ['n'] = true,  ['r'] = true, ['t'] = true};
    if (IS_SHORT_FORM[(unsigned char)at[1]])
        return 2;
    const uint16_t *classes = g_ascii_table;
    const unsigned char *digits = (const unsigned char *)at + 2;
    bool is_hex = classes[digits[0]] & classes[digits[1]] & classes[digits[2]] & classes[digits[3]] & G_ASCII_XDIGIT;
    return at[1] == 'u' && is_hex ? 6 : 0;
}

/* From within a string to its closing quote. If it is malformed: to the fault, which is no quote before `end`. */
static const char *scan_string(const char *at, const char *end)
{
    while (at < end) {
        unsigned stops = string_stops(at);
        if (!stops) {
            at += BLOCK_SIZE;
            continue;
        }
        at += __builtin_ctz(stops);
        if (*at != '\\')
            break;
        do {
            size_t length = escape_length(at);
            if (!length)
                return MIN(at, end);
            at += length;
        } while (at < end && *at == '\\');
    }
    return MIN(at, end);
}

/* Past one digit or more, or nullptr. */
static const char *scan_digits(const char *at, const char *end)
{
    const char *start = at;
    for (unsigned run = BLOCK_SIZE; run == BLOCK_SIZE && at < end; at += run)
        run = leading_digits(at);
    return at > start ? MIN(at, end) : nullptr;
}

static const char *scan_number(const char *at, const char *end)
{
    const char *first = at + (*at == '-');
    at = scan_digits(first, end);
    if (!at || (*first == '0' && at > first + 1))
        return nullptr;
    if (at < end && *at == '.')
        at = scan_digits(at + 1, end);
    if (at && at < end && (*at == 'e' || *at == 'E'))
        at = scan_digits(at + 1 + (at[1] == '+' || at[1] == '-'), end);
    return at;
}

/* Past a number, true, false or null; nullptr if there is none before `end`. */
static const char *scan_bare_value(const char *at, const char *end)
{
    if (*at <= '9')
        return scan_number(at, end);
    if (memcmp(at, "true", 4) == 0 || memcmp(at, "null", 4) == 0)
        return at + 4 <= end ? at + 4 : nullptr;
    return memcmp(at, "false", 5) == 0 && at + 5 <= end ? at + 5 : nullptr;
}

static const char *fail_at(const char *at, const char **fault)
{
    *fault = at;
    return nullptr;
}

static inline const char *scan_quoted(const char *at, const char *end, const char **fault)
{
    at = scan_string(at + 1, end);
    return at < end && *at == '"' ? at + 1 : fail_at(at, fault);
}

const char *scan_name(const char *at, const char *end, Bytes *name, const char **fault)
{
    if (at == end || *at != '"')
        return fail_at(at, fault);
    name->data = at + 1;
    at = scan_quoted(at, end, fault);
    if (!at)
        return nullptr;
    name->length = (size_t)(at - 1 - name->data);
    at = skip_space(at, end);
    return at < end && *at == ':' ? skip_space(at + 1, end) : fail_at(at, fault);
}

static const char *scan_container(const char *at, const char *end, int depth, const char **fault)
{
    char closer = *at == '{' ? '}' : ']';
    if (depth == 0)
        return fail_at(at, fault);
    at = skip_space(at + 1, end);
    if (at < end && *at == closer)
        return at + 1;
    for (;;) {
        if (closer == '}')
            at = scan_name(at, end, &(Bytes){}, fault);
        at = at ? scan_value(at, end, depth - 1, fault) : nullptr;
        if (!at)
            return nullptr;
        at = skip_space(at, end);
        if (at == end || *at != ',')
            return at < end && *at == closer ? at + 1 : fail_at(at, fault);
        at = skip_space(at + 1, end);
    }
}

const char *scan_value(const char *at, const char *end, int depth, const char **fault)
{
    if (at >= end)
        return fail_at(end, fault);
    if (*at == '"')
        return scan_quoted(at, end, fault);
    if (*at == '{' || *at == '[')
        return scan_container(at, end, depth, fault);
    const char *after = scan_bare_value(at, end);
    return after ? after : fail_at(at, fault);
}
