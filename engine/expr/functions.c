/* The table of functions, and those on numbers and patterns. */
#include "engine/expr/functions.h"

#include "engine/expr/pattern.h"
#include "engine/expr/utf8.h"

#include <float.h>
#include <math.h>

enum {
    INT64_DIGITS = 19
};

static Value number_abs([[maybe_unused]] const Site *site, const Value *arguments)
{
    Value number = arguments[0];
    if (number.type == VALUE_INT && number.integer != INT64_MIN)
        return value_int(llabs(number.integer));
    return value_float(fabs(value_to_double(number)));
}

static Value made_whole(Value number, double (*make_whole)(double))
{
    return number.type == VALUE_FLOAT ? value_canonical(value_float(make_whole(number.real))) : number;
}

static Value number_floor([[maybe_unused]] const Site *site, const Value *arguments)
{
    return made_whole(arguments[0], floor);
}

static Value number_ceil([[maybe_unused]] const Site *site, const Value *arguments)
{
    return made_whole(arguments[0], ceil);
}

static Value round_integer(int64_t integer, int64_t zeros)
{
    __int128 unit = 1;
    for (int64_t i = 0; i < MIN(zeros, INT64_DIGITS + 1); i++)
        unit *= 10;
    __int128 rounded = (integer + (integer < 0 ? -unit : unit) / 2) / unit * unit;
    return rounded == (int64_t)rounded ? value_int((int64_t)rounded) : value_float((double)rounded);
}

/* Rounds the number as it is written: 1.005 gives 1.01, though the nearest double lies a little below it. */
static Value round_float(double real, int64_t digits)
{
    double scale = pow(10, (double)llabs(digits)), size = fabs(real);
    double whole = floor(digits < 0 ? size / scale : size * scale);
    if (whole >= 0x1p52)
        return value_float(real);
    whole += size >= (digits < 0 ? (whole + 0.5) * scale : (whole + 0.5) / scale);
    return value_canonical(value_float(copysign(digits < 0 ? whole * scale : whole / scale, real)));
}

static Value number_round([[maybe_unused]] const Site *site, const Value *arguments)
{
    Value number = arguments[0];
    int64_t digits = CLAMP(arguments[1].integer, -DBL_MAX_10_EXP, DBL_MAX_10_EXP);
    if (digits == 0)
        return made_whole(number, round);
    if (number.type != VALUE_FLOAT && digits > 0)
        return number;
    return number.type == VALUE_INT ? round_integer(number.integer, -digits)
                                    : round_float(value_to_double(number), digits);
}

static Value match_value(const Site *site, Match match)
{
    return match == MATCH_TOO_COSTLY ? site_too_costly(site) : value_bool(match == MATCH_FOUND);
}

static Value pattern_like(const Site *site, const Value *arguments)
{
    int escape = arguments[2].type == VALUE_TEXT ? (unsigned char)arguments[2].text[0] : NO_ESCAPE;
    return match_value(site, like_match(value_bytes(arguments[0]), value_bytes(arguments[1]), escape));
}

/* LIKE 'literal%' */
static Value pattern_starts_with([[maybe_unused]] const Site *site, const Value *arguments)
{
    Bytes text = value_bytes(arguments[0]), literal = {arguments[1].text, arguments[1].length - 1};
    return value_bool(bytes_equal((Bytes){text.data, MIN(text.length, literal.length)}, literal));
}

/* LIKE '%literal%' */
static Value pattern_contains([[maybe_unused]] const Site *site, const Value *arguments)
{
    Bytes text = value_bytes(arguments[0]), literal = {arguments[1].text + 1, arguments[1].length - 2};
    return value_bool(text_find(text, literal) < text.length);
}

static Value pattern_regexp_like(const Site *site, const Value *arguments)
{
    Bytes found;
    return match_value(site, regex_match(site->node->regex, value_bytes(arguments[0]), 0, &found));
}

static Value pattern_regexp_extract(const Site *site, const Value *arguments)
{
    Bytes found;
    Match match = regex_match(site->node->regex, value_bytes(arguments[0]), (uint64_t)arguments[2].integer, &found);
    if (match == MATCH_TOO_COSTLY)
        return site_too_costly(site);
    return match == MATCH_FOUND ? value_text(found) : value_null();
}

const Function *like_function(const Node *like)
{
    static const Function general = {"like", "", NODE_CALL, "ttt", 2, pattern_like};
    static const Function starts_with = {"like", "", NODE_CALL, "tt", 2, pattern_starts_with};
    static const Function contains = {"like", "", NODE_CALL, "tt", 2, pattern_contains};
    const Node *pattern = like->operands[1];
    if (like->count > 2 || pattern->kind != NODE_CONSTANT || pattern->constant.type != VALUE_TEXT)
        return &general;
    bool is_floating = pattern->constant.text[0] == '%';
    const char *literal = pattern->constant.text + is_floating;
    size_t length = strcspn(literal, "%_");
    if (length == 0 || strcmp(literal + length, "%") != 0)
        return &general;
    return is_floating ? &contains : &starts_with;
}

const Function FUNCTIONS[] = {
    {"coalesce", "x, y, ...", NODE_COALESCE, "", 1, nullptr},
    {"event_time", "", NODE_EVENT_TIME, "", 0, nullptr},
    {"abs", "number", NODE_CALL, "n", 1, number_abs},
    {"round", "number[, digits]", NODE_CALL, "ni", 1, number_round},
    {"floor", "number", NODE_CALL, "n", 1, number_floor},
    {"ceil", "number", NODE_CALL, "n", 1, number_ceil},
    {"lower", "text", NODE_CALL, "t", 1, text_lower},
    {"upper", "text", NODE_CALL, "t", 1, text_upper},
    {"trim", "text", NODE_CALL, "t", 1, text_trim},
    {"length", "text", NODE_CALL, "a", 1, text_length},
    {"substr", "text, start[, length]", NODE_CALL, "tii", 2, text_substr},
    {"split_part", "text, separator, number", NODE_CALL, "tti", 3, text_split_part},
    {"replace", "text, old, new", NODE_CALL, "ttt", 3, text_replace},
    {"regexp_like", "text, 'pattern'", NODE_CALL, "tr", 2, pattern_regexp_like},
    {"regexp_extract", "text, 'pattern'[, group]", NODE_CALL, "tri", 2, pattern_regexp_extract},
    {},
};
