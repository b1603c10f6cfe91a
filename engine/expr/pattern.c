#include "engine/expr/pattern.h"

#include "engine/expr/utf8.h"

#include <glib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    BASE_STEPS = 100000,
    STEPS_PER_BYTE = 256,
    MAX_GROUPS = 99,
    FIRST_STACK_BYTES = 32 << 10,
    MAX_STACK_BYTES = 8 << 20
};

static int64_t steps_allowed(Bytes text)
{
    return BASE_STEPS + STEPS_PER_BYTE * (int64_t)text.length;
}

/* The characters that start the pattern and stand for themselves. */
static Bytes leading_literal(Bytes pattern, int escape)
{
    size_t length = 0;
    while (length < pattern.length && pattern.data[length] != '%' && pattern.data[length] != '_' &&
           (unsigned char)pattern.data[length] != escape)
        length++;
    return (Bytes){pattern.data, length};
}

/* Consumes the pattern up to its next % and the text that this matches, or stops at the first difference. */
static inline bool match_segment(Bytes *text, Bytes *pattern, int escape)
{
    size_t in_text = 0, in_pattern = 0;
    bool matches = true;
    while (matches && in_pattern < pattern->length && (pattern->data[in_pattern] != '%' || escape == '%')) {
        bool is_escaped = (unsigned char)pattern->data[in_pattern] == escape && in_pattern + 1 < pattern->length;
        if (G_UNLIKELY(is_escaped))
            in_pattern++;
        char wanted = pattern->data[in_pattern++];
        if (in_text == text->length)
            matches = false;
        else if (G_UNLIKELY(wanted == '_' && !is_escaped))
            in_text += characters_length(bytes_from(*text, in_text), 1);
        else if (text->data[in_text] == wanted)
            in_text++;
        else
            matches = false;
    }
    *text = bytes_from(*text, in_text);
    *pattern = bytes_from(*pattern, in_pattern);
    return matches;
}

/* Moves past the earliest match of the pattern's first segment; the last segment must end with the text. No later
 * match could serve better, so nothing before a % is ever tried again. */
static Match find_segment(Bytes *text, Bytes *pattern, int escape, int64_t *steps)
{
    Bytes literal = leading_literal(*pattern, escape), start = *text;
    if (literal.length == pattern->length && literal.length <= start.length)
        start = bytes_from(start, start.length - literal.length);
    for (; *steps > 0; start = bytes_from(start, characters_length(start, 1))) {
        start = bytes_from(start, literal.length ? text_find(start, literal) : 0);
        Bytes text_rest = start, pattern_rest = *pattern;
        if (match_segment(&text_rest, &pattern_rest, escape) && (pattern_rest.length || !text_rest.length)) {
            *text = text_rest;
            *pattern = pattern_rest;
            return MATCH_FOUND;
        }
        if (text_rest.length == 0)
            return MATCH_NONE;
        *steps -= (int64_t)(start.length - text_rest.length);
    }
    return MATCH_TOO_COSTLY;
}

Match like_match(Bytes text, Bytes pattern, int escape)
{
    int64_t steps = steps_allowed(text);
    if (!match_segment(&text, &pattern, escape))
        return MATCH_NONE;
    while (pattern.length) {
        pattern = bytes_from(pattern, 1);
        if (pattern.length == 0)
            return MATCH_FOUND;
        Match match = find_segment(&text, &pattern, escape, &steps);
        if (match != MATCH_FOUND)
            return match;
    }
    return text.length ? MATCH_NONE : MATCH_FOUND;
}

/* What one thread needs for matching, so that a match allocates nothing. */
typedef struct {
    pcre2_match_data *groups;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
    int64_t steps;
    size_t position;
} Matcher;

/* PCRE2's own limit does not count the bytes that a repeat runs over, which leaves \w+@ quadratic. This is called
 * before each item of the pattern, and counts those too. */
static int count_steps(pcre2_callout_block *block, void *context)
{
    Matcher *matcher = context;
    matcher->steps -= 1 + llabs((int64_t)block->current_position - (int64_t)matcher->position);
    matcher->position = block->current_position;
    return matcher->steps < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
}

static void matcher_free(void *pointer)
{
    Matcher *matcher = pointer;
    pcre2_match_data_free(matcher->groups);
    pcre2_match_context_free(matcher->context);
    pcre2_jit_stack_free(matcher->stack);
    g_free(matcher);
}

static Matcher *thread_matcher()
{
    static GPrivate key = G_PRIVATE_INIT(matcher_free);
    Matcher *matcher = g_private_get(&key);
    if (matcher)
        return matcher;
    matcher = g_new0(Matcher, 1);
    matcher->groups = pcre2_match_data_create(MAX_GROUPS + 1, nullptr);
    matcher->context = pcre2_match_context_create(nullptr);
    matcher->stack = pcre2_jit_stack_create(FIRST_STACK_BYTES, MAX_STACK_BYTES, nullptr);
    pcre2_jit_stack_assign(matcher->context, nullptr, matcher->stack);
    pcre2_set_heap_limit(matcher->context, MAX_STACK_BYTES >> 10);
    pcre2_set_match_limit(matcher->context, UINT32_MAX);
    pcre2_set_callout(matcher->context, count_steps, matcher);
    g_private_set(&key, matcher);
    return matcher;
}

Regex *regex_new(Bytes pattern, Error *error)
{
    int code;
    PCRE2_SIZE offset;
    uint32_t options = PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C | PCRE2_AUTO_CALLOUT;
    pcre2_code *compiled = pcre2_compile((PCRE2_SPTR)pattern.data, pattern.length, options, &code, &offset, nullptr);
    if (!compiled) {
        PCRE2_UCHAR message[160];
        pcre2_get_error_message(code, message, sizeof message);
        error_set(error, ERROR_INVALID, "the regular expression is wrong at its byte %zu: %s", offset, (char *)message);
        return nullptr;
    }
    if (regex_group_count((Regex *)compiled) > MAX_GROUPS) {
        pcre2_code_free(compiled);
        error_set(error, ERROR_INVALID, "the regular expression has over %d groups; write (?:...) for those not needed",
                  MAX_GROUPS);
        return nullptr;
    }
    pcre2_jit_compile(compiled, PCRE2_JIT_COMPLETE);
    return (Regex *)compiled;
}

void regex_free(Regex *regex)
{
    pcre2_code_free((pcre2_code *)regex);
}

uint32_t regex_group_count(const Regex *regex)
{
    uint32_t count = 0;
    pcre2_pattern_info((const pcre2_code *)regex, PCRE2_INFO_CAPTURECOUNT, &count);
    return count;
}

Match regex_match(const Regex *regex, Bytes text, uint64_t group, Bytes *found)
{
    Matcher *matcher = thread_matcher();
    matcher->steps = steps_allowed(text);
    matcher->position = 0;
    const char *subject = text.length ? text.data : "";
    int group_count = pcre2_match((const pcre2_code *)regex, (PCRE2_SPTR)subject, text.length, 0, 0, matcher->groups,
                                  matcher->context);
    if (group_count < 0)
        return group_count == PCRE2_ERROR_NOMATCH ? MATCH_NONE : MATCH_TOO_COSTLY;
    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(matcher->groups);
    if (group >= (uint64_t)group_count || bounds[2 * group] == PCRE2_UNSET)
        return MATCH_NONE;
    *found = (Bytes){subject + bounds[2 * group], bounds[2 * group + 1] - bounds[2 * group]};
    return MATCH_FOUND;
}
