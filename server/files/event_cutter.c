#include "server/files/event_cutter.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool is_space(char byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

/* A string cannot hold a line break, and nothing nested has "}" and "{" with no comma between them. So the two with a
 * line break between them part two events, and all before the last such place need not be scanned. */
static void leap_to_last_line(EventCutter *cutter, const Buffer *text)
{
    const char *floor = text->data + cutter->scanned, *end = text->data + text->length;
    for (const char *before = end, *newline; (newline = memrchr(floor, '\n', (size_t)(before - floor)));) {
        const char *after = newline;
        for (before = newline; before > floor && is_space(before[-1]);)
            before--;
        while (after < end && is_space(*after))
            after++;
        if (before > floor && before[-1] == '}' && after < end && *after == '{') {
            size_t cut = (size_t)(after - text->data);
            *cutter = (EventCutter){.scanned = cut, .complete = cut, .place = BETWEEN_OBJECTS};
            return;
        }
    }
}

/* To the string's closing quote, a line break, or as far as can be told. */
static const char *skip_string(const char *at, const char *end)
{
    static const bool stops[256] = {['"'] = true, ['\\'] = true, ['\n'] = true};
    for (;; at += 2) {
        while (!stops[(unsigned char)*at])
            at++;
        if (*at != '\\' || at + 1 == end)
            return at;
    }
}

/* To the end of the event or of the text. Both loops count on the quote that cutter_scan puts after the text. */
static bool scan_event(EventCutter *cutter, const Buffer *text, Error *error)
{
    static const bool stops[256] = {['"'] = true, ['{'] = true, ['}'] = true};
    const char *at = text->data + cutter->scanned, *end = text->data + text->length;
    size_t depth = cutter->depth;
    bool in_string = cutter->in_string;
    for (; depth > 0; at++) {
        if (in_string) {
            at = skip_string(at, end);
            if (at == end || *at != '"')
                break;
            in_string = false;
            continue;
        }
        while (!stops[(unsigned char)*at])
            at++;
        if (at == end)
            break;
        in_string = *at == '"';
        depth = depth + (*at == '{') - (*at == '}');
    }
    cutter->scanned = (size_t)(at - text->data);
    cutter->depth = depth;
    cutter->in_string = in_string;
    if (depth == 0)
        cutter->complete = cutter->scanned;
    return !in_string || *at != '\n' ||
           error_set(error, ERROR_INVALID, "A string is not closed on its line. Write a line break within it as \\n.");
}

static bool refuse(CutterPlace place, char found, Error *error)
{
    static const char *const complaints[] = {
        [AT_START] = "Give JSON objects one after another, or an array of them, in UTF-8 and with nothing before.",
        [BETWEEN_OBJECTS] = "Expected the next event, a JSON object. Outside an array, put no commas between events.",
        [AFTER_ARRAY_OPENS] = "Each item of the array must be an event, a JSON object.",
        [AFTER_ITEM] = "Expected \",\" or \"]\" after an event in the array.",
        [AFTER_COMMA] = "Expected an event, a JSON object, after the comma. Put none after the last event.",
    };
    if (found > ' ' && found <= '~')
        return error_set(error, ERROR_INVALID, "Found '%c'. %s", found, complaints[place]);
    return error_set(error, ERROR_INVALID, "Found the byte 0x%02X. %s", (unsigned char)found, complaints[place]);
}

static bool scan_byte_between_events(EventCutter *cutter, char *byte, Error *error)
{
    static const struct {
        CutterPlace from;
        char byte;
        CutterPlace to;
    } moves[] = {
        {AFTER_ITEM, ',', AFTER_COMMA},
        {AFTER_COMMA, '{', AFTER_ITEM},
        {BETWEEN_OBJECTS, '{', BETWEEN_OBJECTS},
        {AT_START, '{', BETWEEN_OBJECTS},
        {AT_START, '[', AFTER_ARRAY_OPENS},
        {AFTER_ARRAY_OPENS, '{', AFTER_ITEM},
        {AFTER_ARRAY_OPENS, ']', BETWEEN_OBJECTS},
        {AFTER_ITEM, ']', BETWEEN_OBJECTS},
        {BETWEEN_OBJECTS, '[', AFTER_ARRAY_OPENS},
    };
    if (!is_space(*byte)) {
        size_t row = 0;
        while (moves[row].from != cutter->place || moves[row].byte != *byte)
            if (++row == sizeof moves / sizeof *moves)
                return refuse(cutter->place, *byte, error);
        cutter->place = moves[row].to;
        if (*byte == '{')
            cutter->depth = 1;
        else
            *byte = ' ';
    }
    cutter->scanned++;
    if (cutter->depth == 0)
        cutter->complete = cutter->scanned;
    return true;
}

static bool is_outside_arrays(const EventCutter *cutter)
{
    return cutter->place == AT_START || cutter->place == BETWEEN_OBJECTS;
}

/* Files that were joined end to end each bring their own. False if the text ends within what may be one. */
static bool blank_out_mark(Buffer *text, size_t at)
{
    size_t mark = strlen(BYTE_ORDER_MARK), left = text->length - at;
    if (memcmp(text->data + at, BYTE_ORDER_MARK, left < mark ? left : mark) != 0)
        return true;
    if (left >= mark)
        memset(text->data + at, ' ', mark);
    return left >= mark;
}

bool cutter_scan(EventCutter *cutter, Buffer *text, Error *error)
{
    *buffer_reserve(text, 1) = '"';
    for (bool leapt = false; cutter->scanned < text->length;) {
        if (cutter->place == BETWEEN_OBJECTS && !leapt) {
            leap_to_last_line(cutter, text);
            leapt = true;
        }
        if (cutter->depth == 0 && is_outside_arrays(cutter) && !blank_out_mark(text, cutter->scanned))
            break;
        if (cutter->depth == 0 ? !scan_byte_between_events(cutter, text->data + cutter->scanned, error)
                               : !scan_event(cutter, text, error))
            return false;
        if (cutter->in_string)
            break; /* at the end, or at a backslash just before it */
    }
    return true;
}

void cutter_forget_complete(EventCutter *cutter)
{
    cutter->scanned -= cutter->complete;
    cutter->complete = 0;
}

bool cutter_finish(const EventCutter *cutter, const Buffer *text, Error *error)
{
    if (cutter->complete < text->length)
        return error_set(error, ERROR_INVALID, "The event that starts here is not closed before the input ends.");
    return is_outside_arrays(cutter) ||
           error_set(error, ERROR_INVALID, "The input ends before its array is closed with \"]\".");
}

Bytes cutter_first_events(Bytes text, size_t count)
{
    size_t depth = 0, at = 0;
    for (bool in_string = false; count > 0 && at < text.length; at++) {
        char byte = text.data[at];
        if (byte == '"')
            in_string = !in_string;
        else if (in_string)
            at += byte == '\\';
        else if (byte == '{')
            depth++;
        else if (byte == '}')
            count -= --depth == 0;
    }
    return (Bytes){text.data, count ? 0 : at};
}
