#include "engine/event/batch_fault.h"

#include "engine/event/batch.h"
#include "engine/event/json_scan.h"

#include <glib.h>

enum {
    EXCERPT_MAX = 24
};

static const char *end_of(Bytes body)
{
    return body.data + body.length;
}

static size_t line_at(Bytes body, const char *at)
{
    size_t line = 1;
    for (const char *from = body.data; (from = memchr(from, '\n', (size_t)(at - from))); from++)
        line++;
    return line;
}

static bool refuse_at(Bytes body, const char *at, const char *cause, Error *error)
{
    int shown = 0;
    while (shown < EXCERPT_MAX && at + shown < end_of(body) && (unsigned char)at[shown] >= ' ')
        shown++;
    size_t line = line_at(body, at);
    if (shown)
        error_set(error, ERROR_INVALID, "line %zu, at `%.*s`: %s", line, shown, at, cause);
    else
        error_set(error, ERROR_INVALID, "line %zu: %s", line, cause);
    error->line = line;
    return false;
}

static bool starts_with(const char *at, const char *end, const char *prefix)
{
    return (size_t)(end - at) >= strlen(prefix) && memcmp(at, prefix, strlen(prefix)) == 0;
}

/* Recognises a whole body that is something other than JSON text, and then sets the error. */
static bool is_other_format(Bytes body, Error *error)
{
    const char *start = body.data, *end = end_of(body), *cause = nullptr;
    if (starts_with(start, end, "\x1f\x8b"))
        cause = "the body is compressed with gzip; send it with the header Content-Encoding: gzip";
    else if (starts_with(start, end, "\x28\xb5\x2f\xfd"))
        cause = "the body is compressed with zstd; send it with the header Content-Encoding: zstd";
    else if (starts_with(start, end, "\xff\xfe") || starts_with(start, end, "\xfe\xff") ||
             (body.length >= 2 && !start[0] != !start[1]))
        cause = "the body is in UTF-16; save it as UTF-8, or convert it with iconv -f UTF-16 -t UTF-8";
    if (!cause)
        return false;
    error_set(error, ERROR_INVALID, "%s", cause);
    error->line = 1;
    return true;
}

bool refuse_encoding(Bytes body, Error *error)
{
    if (is_other_format(body, error))
        return false;
    const char *at = body.data;
    while (!g_utf8_validate_len(at, (size_t)(end_of(body) - at), &at) && *at == '\0')
        at++;
    char cause[160];
    g_snprintf(cause, sizeof cause,
               "the byte 0x%02X is not valid UTF-8; send JSON in UTF-8, converting other encodings with iconv",
               (unsigned char)*at);
    return refuse_at(body, at, cause, error);
}

static bool looks_like_csv(Bytes body, const char *at)
{
    const char *end = end_of(body);
    if (memchr(body.data, '{', (size_t)(at - body.data)) || memchr(body.data, '[', (size_t)(at - body.data)))
        return false;
    bool has_separator = false;
    for (; at < end && *at != '\n' && *at != '{'; at++)
        has_separator |= *at == ',' || *at == ';' || *at == '\t';
    return has_separator && (at == end || *at == '\n');
}

bool refuse_item(Bytes body, const char *at, Error *error)
{
    if (is_other_format(body, error))
        return false;
    const char *cause = "each event must be a JSON object, as in {\"value\": 1}";
    if (looks_like_csv(body, at))
        cause = "this looks like CSV; send JSON, with one object for each row";
    else if (*at == ',')
        cause = "a comma outside an array; put the events in [ ], or leave out the commas between them";
    else if (*at == '}' || *at == ']')
        cause = "this bracket closes nothing; remove it";
    else if (starts_with(at, end_of(body), "\"{"))
        cause = "each event must be a JSON object, and this is a string that holds one; encode it only once";
    return refuse_at(body, at, cause, error);
}

/* Where a fault lies in the JSON before it, which is sound. */
typedef struct {
    bool in_string;
    size_t depth;
    const char *previous; /* the last byte that is not white space */
} Surroundings;

static Surroundings surroundings_of(const char *start, const char *fault)
{
    Surroundings around = {.previous = start};
    for (const char *at = start; at < fault; at++) {
        if (*at == '"')
            around.in_string = !around.in_string;
        else if (around.in_string)
            at += *at == '\\' && at + 1 < fault;
        else if (*at == '{' || *at == '[')
            around.depth++;
        else if (*at == '}' || *at == ']')
            around.depth--;
        if (!is_space(*at))
            around.previous = at;
    }
    return around;
}

static const char *cause_in_string(char byte)
{
    if (byte == '\\')
        return "this is not a JSON escape; write a backslash as \\\\";
    if (byte == '\n' || byte == '\r')
        return "a string is still open at the end of the line; close it, or write a line break in it as \\n";
    return "a string holds a control character; escape it, as in \\t or \\u001b";
}

static const char *cause_between_tokens(const char *at, const char *end, char previous)
{
    const char *unsigned_part = at + (*at == '-');
    if (*at == '\'')
        return "JSON strings take double quotes, not single ones";
    if (*at == '/' || *at == '#')
        return "JSON has no comments; remove this one";
    if (*at == ',' && strchr("{[,", previous))
        return "nothing comes before this comma; remove it";
    if (previous == ',' && (*at == '}' || *at == ']'))
        return "a comma comes before this bracket; remove the comma";
    if (!strchr("{[,:", previous))
        return "expected a comma, a colon after a name, or the matching closing bracket";
    if (starts_with(at, end, "NaN") || starts_with(unsigned_part, end, "Infinity"))
        return "JSON has no NaN or Infinity; send null";
    if (previous != '{' && (is_digit(*at) || *at == '-' || *at == '+' || *at == '.'))
        return "this is not a JSON number; write it as in 0.5, -12 or 1e3, or put it in double quotes";
    if (previous == ':' || previous == '[')
        return "expected a value: a string in double quotes, a number, true, false, null, an object or an array";
    return "expected a name or a string in double quotes";
}

bool refuse_syntax(Bytes body, const char *start, const char *fault, Error *error)
{
    if (is_other_format(body, error))
        return false;
    Surroundings around = surroundings_of(start, fault);
    if (fault == end_of(body))
        return refuse_at(body, start, "the body ends before this is closed; was it cut off?", error);
    if (around.in_string)
        return refuse_at(body, fault, cause_in_string(*fault), error);
    if (around.depth >= MAX_NESTING && (*fault == '{' || *fault == '['))
        return refuse_at(body, fault, "objects and arrays are nested deeper than the limit of 256; flatten the event",
                         error);
    /* In NDJSON, a line that was cut short shows only on the next, where another event starts. */
    if (*start == '{' && *fault == '{' && fault[-1] == '\n')
        return refuse_at(body, start, "this event is not closed before the next one starts; was it cut off?", error);
    return refuse_at(body, fault, cause_between_tokens(fault, end_of(body), *around.previous), error);
}
