/* strptime has no %f, ignores the zone of %Z, reads %s in the process's own zone, and applies %p only within one call.
 * So a pattern is cut at those directives and at %z, they are read here, and strptime gets the pieces between. */
#include "engine/event/time_pattern.h"

#include <glib.h>
#include <time.h>

enum {
    TIME_TEXT_MAX = 255
};

static const char OWN_DIRECTIVES[] = "fzZsp";
static const char LIBRARY_DIRECTIVES[] = "aAbBcCdDeFhHIjklmMnrRStTuUwWxXyY%";

typedef struct {
    char *for_strptime;
    char then; /* one of OWN_DIRECTIVES, or NUL in the last piece */
} Piece;

struct TimePattern {
    char *text;
    GArray *pieces;
};

static void add_piece(TimePattern *pattern, const char *start, const char *end, char then)
{
    Piece piece = {g_strndup(start, (size_t)(end - start)), then};
    g_array_append_val(pattern->pieces, piece);
}

static bool cut_into_pieces(TimePattern *pattern, Error *error)
{
    const char *start = pattern->text;
    bool has_year = false;
    for (const char *at = strchr(start, '%'); at; at = strchr(at, '%')) {
        const char *letter = at + 1 + strspn(at + 1, "-_:0123456789");
        bool is_own = *letter && strchr(OWN_DIRECTIVES, *letter);
        if (!is_own && (!*letter || !strchr(LIBRARY_DIRECTIVES, *letter) || memchr(at, ':', (size_t)(letter - at))))
            return error_set(
                error, ERROR_INVALID,
                "\"%.*s\" is not a strptime directive; the usual ones are %%Y %%m %%b %%d %%H %%M %%S, %%f "
                "for a fraction of a second and %%z for an offset",
                (int)MIN(letter + 1 - at, 20), at);
        has_year |= strchr("YyFDcxs", *letter) != nullptr;
        if (is_own) {
            add_piece(pattern, start, at, *letter);
            start = letter + 1;
        }
        at = letter + 1;
    }
    add_piece(pattern, start, start + strlen(start), '\0');
    return has_year || error_set(error, ERROR_INVALID,
                                 "the format \"%.80s\" has no year; write a strptime pattern such as \"%%d.%%m.%%Y "
                                 "%%H:%%M:%%S\", or use \"time\": \"ingestion\" for events that do not give the year",
                                 pattern->text);
}

TimePattern *time_pattern_new(const char *text, Error *error)
{
    TimePattern *pattern = g_new(TimePattern, 1);
    *pattern = (TimePattern){g_strdup(text), g_array_new(false, false, sizeof(Piece))};
    if (cut_into_pieces(pattern, error))
        return pattern;
    time_pattern_free(pattern);
    return nullptr;
}

void time_pattern_free(TimePattern *pattern)
{
    if (!pattern)
        return;
    for (size_t i = 0; i < pattern->pieces->len; i++)
        g_free(g_array_index(pattern->pieces, Piece, i).for_strptime);
    g_array_unref(pattern->pieces);
    g_free(pattern->text);
    g_free(pattern);
}

const char *time_pattern_text(const TimePattern *pattern)
{
    return pattern->text;
}

typedef struct {
    TextCursor cursor; /* over text with a NUL after it */
    struct tm parts;
    CalendarTime *time;
    char half_day; /* 'a', 'p' or NUL */
    bool is_instant;
} Match;

static bool take_epoch_seconds(Match *match)
{
    if (!g_ascii_isdigit(*match->cursor.at))
        return false;
    char *end;
    uint64_t seconds = g_ascii_strtoull(match->cursor.at, &end, 10);
    match->cursor.at = end;
    match->is_instant = true;
    match->time->has_offset = true;
    match->time->offset = 0;
    return seconds <= TIME_MAX / SECOND && gmtime_r(&(time_t){(time_t)seconds}, &match->parts);
}

static bool take_half_day(Match *match)
{
    const char *at = match->cursor.at;
    if (g_ascii_strncasecmp(at, "am", 2) != 0 && g_ascii_strncasecmp(at, "pm", 2) != 0)
        return false;
    match->half_day = g_ascii_tolower(*at);
    match->cursor.at += 2;
    return true;
}

static bool take_own_directive(Match *match, char directive)
{
    /* Seconds since the epoch name an instant, whatever zone is written beside them. */
    CalendarTime ignored = {.has_offset = true};
    CalendarTime *zoned = match->is_instant ? &ignored : match->time;
    switch (directive) {
    case 'f':
        return take_fraction(&match->cursor, match->time);
    case 'z':
        return take_offset(&match->cursor, zoned);
    case 'Z':
        return take_zone_abbreviation(&match->cursor, zoned);
    case 's':
        return take_epoch_seconds(match);
    case 'p':
        return take_half_day(match);
    default:
        return match->cursor.at + strspn(match->cursor.at, " \t\r\n") == match->cursor.end;
    }
}

bool time_pattern_read(const TimePattern *pattern, Bytes text, CalendarTime *time)
{
    char copy[TIME_TEXT_MAX + 1];
    if (text.length == 0 || text.length > TIME_TEXT_MAX)
        return false;
    *(char *)mempcpy(copy, text.data, text.length) = '\0';
    *time = (CalendarTime){};
    Match match = {.cursor = {copy, copy + text.length}, .parts = {.tm_mday = 1}, .time = time};
    for (size_t i = 0; i < pattern->pieces->len; i++) {
        const Piece *piece = &g_array_index(pattern->pieces, Piece, i);
        match.cursor.at = strptime(match.cursor.at, piece->for_strptime, &match.parts);
        if (!match.cursor.at || !take_own_directive(&match, piece->then))
            return false;
    }
    time->year = match.parts.tm_year + 1900;
    time->month = match.parts.tm_mon + 1;
    time->day = match.parts.tm_mday;
    time->hour = match.half_day ? match.parts.tm_hour % 12 : match.parts.tm_hour;
    time->hour += match.half_day == 'p' ? 12 : 0;
    time->minute = match.parts.tm_min;
    time->second = match.parts.tm_sec;
    return true;
}
