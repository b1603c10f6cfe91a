#include "engine/event/calendar_text.h"

#include <glib.h>

static inline bool next_is_digit(const TextCursor *cursor)
{
    return cursor->at < cursor->end && (unsigned char)(*cursor->at - '0') <= 9;
}

static inline bool take(TextCursor *cursor, char byte)
{
    bool found = cursor->at < cursor->end && *cursor->at == byte;
    cursor->at += found;
    return found;
}

static bool take_spaces(TextCursor *cursor)
{
    const char *start = cursor->at;
    while (cursor->at < cursor->end && g_ascii_isspace(*cursor->at))
        cursor->at++;
    return cursor->at > start;
}

static inline bool take_number(TextCursor *cursor, int fewest_digits, int most_digits, int *number)
{
    TextCursor rest = *cursor;
    int value = 0, digits = 0;
    for (; digits < most_digits && next_is_digit(&rest); digits++)
        value = value * 10 + *rest.at++ - '0';
    if (digits < fewest_digits)
        return false;
    *cursor = rest;
    *number = value;
    return true;
}

static Bytes next_word(const TextCursor *cursor)
{
    Bytes word = {cursor->at, 0};
    while (word.data + word.length < cursor->end && g_ascii_isalpha(word.data[word.length]))
        word.length++;
    return word;
}

static bool word_is(Bytes word, const char *name)
{
    return word.length == strlen(name) && g_ascii_strncasecmp(word.data, name, word.length) == 0;
}

/* One of `names`, in full or by its first three letters or more. Gives its number from 1, or 0. */
static int take_name(TextCursor *cursor, const char *const *names)
{
    Bytes word = next_word(cursor);
    for (int i = 0; word.length >= 3 && names[i]; i++) {
        if ((word.data[0] | ' ') == names[i][0] && g_ascii_strncasecmp(word.data, names[i], word.length) == 0) {
            cursor->at += word.length;
            return i + 1;
        }
    }
    return 0;
}

static bool take_month(TextCursor *cursor, CalendarTime *time)
{
    static const char *const MONTHS[] = {"january", "february",  "march",   "april",    "may",      "june", "july",
                                         "august",  "september", "october", "november", "december", nullptr};
    time->month = take_name(cursor, MONTHS);
    return time->month != 0;
}

static bool take_weekday(TextCursor *cursor)
{
    static const char *const DAYS[] = {"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday",    nullptr};
    return take_name(cursor, DAYS) != 0;
}

bool take_fraction(TextCursor *cursor, CalendarTime *time)
{
    if (!next_is_digit(cursor))
        return false;
    int millisecond = 100 * (*cursor->at++ - '0');
    millisecond += next_is_digit(cursor) ? 10 * (*cursor->at++ - '0') : 0;
    millisecond += next_is_digit(cursor) ? *cursor->at++ - '0' : 0;
    while (next_is_digit(cursor))
        cursor->at++;
    time->millisecond = millisecond;
    return true;
}

bool take_offset(TextCursor *cursor, CalendarTime *time)
{
    TextCursor rest = *cursor;
    int hours = 0, minutes = 0;
    bool behind = take(&rest, '-');
    if (behind || take(&rest, '+')) {
        if (!take_number(&rest, 2, 2, &hours))
            return false;
        bool has_minutes = take(&rest, ':') || next_is_digit(&rest);
        if ((has_minutes && !take_number(&rest, 2, 2, &minutes)) || hours > 23 || minutes > 59)
            return false;
    } else if (!take(&rest, 'Z') && !take(&rest, 'z')) {
        return false;
    }
    *cursor = rest;
    time->has_offset = true;
    time->offset = (behind ? -1 : 1) * (hours * HOUR + minutes * MINUTE);
    return true;
}

bool take_zone_abbreviation(TextCursor *cursor, CalendarTime *time)
{
    static const struct {
        const char *name;
        int hours;
    } KNOWN[] = {{"UTC", 0},  {"GMT", 0},  {"UT", 0},   {"Z", 0},    {"EST", -5}, {"EDT", -4},
                 {"CST", -6}, {"CDT", -5}, {"MST", -7}, {"MDT", -6}, {"PST", -8}, {"PDT", -7}};
    Bytes word = next_word(cursor);
    for (size_t i = 0; i < G_N_ELEMENTS(KNOWN) && !time->has_offset; i++) {
        time->has_offset = word_is(word, KNOWN[i].name);
        time->offset = KNOWN[i].hours * HOUR;
    }
    if (!time->has_offset || word.length == 0)
        return false;
    cursor->at += word.length;
    return true;
}

/* The end of every form: nothing, or a zone. Programs may follow an offset with the zone's name, which adds nothing:
 * bare (Go), in parentheses (mail) or in brackets (Java). */
static bool take_ending(TextCursor *cursor, CalendarTime *time)
{
    take_spaces(cursor);
    if (!take_offset(cursor, time) && take_zone_abbreviation(cursor, time) && time->offset == 0)
        take_offset(cursor, time); /* GMT+0200 */
    if (cursor->at == cursor->end)
        return true;
    take_spaces(cursor);
    if (!time->has_offset)
        return false;
    if (take(cursor, '(') || take(cursor, '['))
        return cursor->end[-1] == ')' || cursor->end[-1] == ']';
    return take_zone_abbreviation(cursor, time) && cursor->at == cursor->end;
}

/* Hours and minutes, perhaps seconds, perhaps a fraction; `compact` is ISO 8601's form without colons. */
static bool take_clock(TextCursor *cursor, bool compact, CalendarTime *time)
{
    if (!take_number(cursor, compact ? 2 : 1, 2, &time->hour) || !(take(cursor, ':') || compact) ||
        !take_number(cursor, 2, 2, &time->minute))
        return false;
    if (!take(cursor, ':') && !(compact && next_is_digit(cursor)))
        return true;
    if (!take_number(cursor, 2, 2, &time->second))
        return false;
    return !(take(cursor, '.') || take(cursor, ',')) || take_fraction(cursor, time);
}

static bool read_iso_8601(TextCursor cursor, CalendarTime *time)
{
    if (!take_number(&cursor, 4, 4, &time->year))
        return false;
    bool compact = !take(&cursor, '-');
    if (!take_number(&cursor, compact ? 2 : 1, 2, &time->month) || !(compact || take(&cursor, '-')) ||
        !take_number(&cursor, compact ? 2 : 1, 2, &time->day))
        return false;
    bool has_clock = take(&cursor, 'T') || take(&cursor, 't') || (take_spaces(&cursor) && next_is_digit(&cursor));
    /* Digits alone are a number, not a compact date. */
    if (has_clock ? !take_clock(&cursor, compact, time) : compact)
        return false;
    return take_ending(&cursor, time);
}

static bool read_rfc_2822(TextCursor cursor, CalendarTime *time)
{
    if (take_weekday(&cursor))
        take(&cursor, ',');
    take_spaces(&cursor);
    if (!take_number(&cursor, 1, 2, &time->day) || !take_spaces(&cursor) || !take_month(&cursor, time) ||
        !take_spaces(&cursor))
        return false;
    if (!take_number(&cursor, 4, 4, &time->year) && take_number(&cursor, 2, 2, &time->year))
        time->year += time->year < 50 ? 2000 : 1900;
    return take_spaces(&cursor) && take_clock(&cursor, false, time) && take_ending(&cursor, time);
}

static bool read_web_server_form(TextCursor cursor, CalendarTime *time)
{
    if (take(&cursor, '[') && cursor.end[-1] == ']')
        cursor.end--;
    return take_number(&cursor, 1, 2, &time->day) && take(&cursor, '/') && take_month(&cursor, time) &&
           take(&cursor, '/') && take_number(&cursor, 4, 4, &time->year) &&
           (take(&cursor, ':') || take(&cursor, ' ')) && take_clock(&cursor, false, time) && take_ending(&cursor, time);
}

bool calendar_text_read(Bytes text, CalendarTime *time)
{
    static bool (*const FORMS[])(TextCursor, CalendarTime *) = {read_iso_8601, read_web_server_form, read_rfc_2822};
    TextCursor cursor = {text.data, text.data + text.length};
    take_spaces(&cursor);
    while (cursor.end > cursor.at && g_ascii_isspace(cursor.end[-1]))
        cursor.end--;
    for (size_t form = 0; form < G_N_ELEMENTS(FORMS); form++) {
        *time = (CalendarTime){};
        if (FORMS[form](cursor, time))
            return true;
    }
    return false;
}

bool calendar_time_local(const CalendarTime *time, Millis *local)
{
    if (time->year < 1 || time->year > 9999 || time->month < 1 || time->month > 12 || time->day < 1 ||
        (time->day > 28 && time->day > g_date_get_days_in_month(time->month, (GDateYear)time->year)))
        return false;
    /* A leap second belongs to the minute that it ends, and 24:00 is the end of the day. */
    Millis of_minute = MIN(time->second * SECOND + time->millisecond, MINUTE - 1);
    Millis of_day = time->hour * HOUR + time->minute * MINUTE + of_minute;
    *local = days_from_date(time->year, time->month, time->day) * DAY + of_day;
    return time->minute <= 59 && time->second <= 60 && of_day <= DAY;
}

static bool read_date(const char *text, LastDate *last)
{
    if (last->known && memcmp(text, last->text, sizeof last->text) == 0)
        return true;
    CalendarTime date = {};
    TextCursor cursor = {text, text + sizeof last->text};
    last->known = take_number(&cursor, 4, 4, &date.year) && take(&cursor, '-') &&
                  take_number(&cursor, 2, 2, &date.month) && take(&cursor, '-') &&
                  take_number(&cursor, 2, 2, &date.day) && calendar_time_local(&date, &last->midnight);
    memcpy(last->text, text, sizeof last->text);
    return last->known;
}

/* HH:MM:SS as one word. Taking the lowest text from it leaves each digit's value, and adding what the highest value
 * lacks to 127 sets a byte's top bit if it is too high. */
static bool read_clock(const char *text, Millis *of_day)
{
    const uint64_t top_bits = 0x8080808080808080, lack = 0x767a7f767a7f767d;
    uint64_t word, lowest;
    memcpy(&word, text, sizeof word);
    memcpy(&lowest, "00:00:00", sizeof lowest);
    uint64_t digits = word - lowest, pairs = digits * 10 + (digits >> 8);
    *of_day =
        (Millis)(pairs & 0xff) * HOUR + (Millis)(pairs >> 24 & 0xff) * MINUTE + (Millis)(pairs >> 48 & 0xff) * SECOND;
    return !((digits | (digits + lack)) & top_bits) && *of_day < DAY;
}

[[gnu::flatten]] bool calendar_text_read_usual(Bytes text, LastDate *last, CalendarTime *time, Millis *local)
{
    const size_t clock_start = sizeof last->text + 1, clock_end = clock_start + strlen("00:00:00");
    Millis of_day;
    if (text.length < clock_end || (text.data[clock_start - 1] != 'T' && text.data[clock_start - 1] != ' ') ||
        !read_clock(text.data + clock_start, &of_day) || !read_date(text.data, last))
        return false;
    TextCursor cursor = {text.data + clock_end, text.data + text.length};
    *time = (CalendarTime){};
    if (take(&cursor, '.') && !take_fraction(&cursor, time))
        return false;
    take_offset(&cursor, time);
    *local = last->midnight + of_day + time->millisecond;
    return cursor.at == cursor.end;
}
