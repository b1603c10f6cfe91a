#include "engine/expr/lexer.h"

#include "engine/event/field.h"

#include <glib.h>

#define DIGITS "0123456789"

static size_t number_length(const char *text)
{
    size_t length = strspn(text, DIGITS);
    if (text[length] == '.')
        length += 1 + strspn(text + length + 1, DIGITS);
    if (g_ascii_tolower(text[length]) != 'e')
        return length;
    size_t exponent = length + 1 + (text[length + 1] == '+' || text[length + 1] == '-');
    return g_ascii_isdigit(text[exponent]) ? exponent + strspn(text + exponent, DIGITS) : length;
}

size_t quoted_length(const char *text)
{
    for (size_t i = 1; text[i]; i++)
        if (text[i] == text[0] && text[++i] != text[0])
            return i;
    return 0;
}

static size_t sign_length(const char *text)
{
    static const char *const pairs[] = {"<=", ">=", "<>", "!=", "||", "==", "&&", "--"};
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        if (strncmp(text, pairs[i], 2) == 0)
            return 2;
    return (size_t)(g_utf8_next_char(text) - text);
}

Token token_read(Bytes rest)
{
    const char *at = rest.data, *end = rest.data + rest.length;
    while (g_unichar_isspace(g_utf8_get_char(at)))
        at = g_utf8_next_char(at);
    if (at == end)
        return (Token){TOKEN_END, {at, 0}};
    if (g_ascii_isdigit(at[0]) || (at[0] == '.' && g_ascii_isdigit(at[1])))
        return (Token){TOKEN_NUMBER, {at, number_length(at)}};
    size_t length = at[0] == '\'' ? quoted_length(at) : 0;
    if (length)
        return (Token){TOKEN_TEXT, {at, length}};
    /* Paths may hold any letter, but a typographic quote is a slip that deserves its hint. */
    GUnicodeType type = g_unichar_type(g_utf8_get_char(at));
    if (type != G_UNICODE_INITIAL_PUNCTUATION && type != G_UNICODE_FINAL_PUNCTUATION)
        length = field_path_length((Bytes){at, (size_t)(end - at)});
    return length ? (Token){TOKEN_WORD, {at, length}} : (Token){TOKEN_SIGN, {at, sign_length(at)}};
}

bool token_is(Token token, const char *spelling)
{
    return token.text.length == strlen(spelling) &&
           g_ascii_strncasecmp(token.text.data, spelling, token.text.length) == 0;
}

void append_unquoted(Buffer *out, Bytes quoted)
{
    for (size_t i = 1; i + 1 < quoted.length; i += quoted.data[i] == quoted.data[0] ? 2 : 1)
        buffer_append_byte(out, quoted.data[i]);
}
