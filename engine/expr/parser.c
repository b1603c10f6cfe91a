/* The parser's entry points, its view of the tokens, and its error messages. */
#include "engine/expr/parser.h"

static const struct {
    const char *slip, *hint;
} HINTS[] = {
    {"==", "compare with a single ="},
    {"&&", "write AND"},
    {"&", "write AND"},
    {"|", "write OR, or || to join text"},
    {"!", "write NOT"},
    {"\"", "put text in single quotes, as in 'text', and an unusual field name in backticks, as in `a name`"},
    {"“", "put text in plain single quotes, as in 'text'"},
    {"‘", "put text in plain single quotes, as in 'text'"},
    {"’", "put text in plain single quotes, as in 'text'"},
    {"'", "this text has no closing quote; a quote inside text is written twice, as in 'it''s'"},
    {"`", "a name in backticks needs a closing backtick"},
    {"--", "comments are not supported; to subtract a negative number, put a space between the signs"},
    {"[", "a list is written (1, 2), an element items[0], and a member user.id"},
    {"?", "write CASE WHEN condition THEN a ELSE b END"},
    {"~", "match a regular expression with regexp_like(text, 'pattern')"},
    {"ilike", "to ignore case, write lower(text) LIKE 'pattern'"},
    {"as", "only the expressions of key_by can be named with AS"},
};

static Token token_at(const Parser *parser, const char *at)
{
    return token_read((Bytes){at, (size_t)(parser->text.data + parser->text.length - at)});
}

Token parser_peek(const Parser *parser)
{
    return token_at(parser, parser->token.text.data + parser->token.text.length);
}

void parser_advance(Parser *parser)
{
    parser->consumed = parser->token.text.data + parser->token.text.length;
    parser->token = parser_peek(parser);
}

bool parser_accept(Parser *parser, const char *spelling)
{
    if (!token_is(parser->token, spelling))
        return false;
    parser_advance(parser);
    return true;
}

bool parser_expect(Parser *parser, const char *spelling)
{
    if (parser_accept(parser, spelling))
        return true;
    g_autofree char *quoted = g_strdup_printf("\"%s\"", spelling);
    parser_fail_expecting(parser, quoted);
    return false;
}

Bytes parser_since(const Parser *parser, const char *start)
{
    return (Bytes){start, (size_t)(parser->consumed - start)};
}

Node *parser_fail(Parser *parser, const char *at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    error_set(parser->error, ERROR_INVALID, "at character %ld: %s", g_utf8_pointer_to_offset(parser->text.data, at) + 1,
              message);
    return nullptr;
}

Node *parser_fail_expecting(Parser *parser, const char *expected)
{
    Bytes found = parser->token.text;
    if (parser->token.kind == TOKEN_END)
        return parser_fail(parser, found.data, "expected %s, but the expression ends", expected);
    const char *hint = nullptr;
    for (size_t i = 0; i < G_N_ELEMENTS(HINTS); i++)
        if (token_is(parser->token, HINTS[i].slip))
            hint = HINTS[i].hint;
    return parser_fail(parser, found.data, "expected %s, but found \"%.*s\"%s%s", expected, shown_length(found),
                       found.data, hint ? ": " : "", hint ? hint : "");
}

static char *name_from(Bytes written)
{
    Buffer name = {};
    if (written.data[0] == '`' && quoted_length(written.data) == written.length)
        append_unquoted(&name, written);
    else
        buffer_append(&name, written.data, written.length);
    char *text = g_strdup(buffer_text(&name));
    buffer_free(&name);
    return text;
}

/* Reads what follows the expression that began at `start`. */
static bool parse_ending(Parser *parser, const char *start, char **name)
{
    Bytes written = parser_since(parser, start);
    if (name && parser_accept(parser, "AS")) {
        if (parser->token.kind != TOKEN_WORD)
            return parser_fail_expecting(parser, "a name after AS");
        written = parser->token.text;
        parser_advance(parser);
    }
    if (parser->token.kind != TOKEN_END)
        return parser_fail_expecting(parser, "an operator or the end of the expression");
    if (name)
        *name = name_from(written);
    return true;
}

static Expr *compile(const char *text, const ExprScope *scope, GArray *aggregates, char **name, Error *error)
{
    if (!g_utf8_validate(text, -1, nullptr)) {
        error_set(error, ERROR_INVALID, "the expression is not valid UTF-8");
        return nullptr;
    }
    Expr *expr = expr_new();
    Parser parser = {.scope = scope, .expr = expr, .aggregates = aggregates, .error = error};
    parser.text = bytes_of(arena_copy(&expr->memory, bytes_of(text)));
    parser.token = token_read(parser.text);
    const char *start = parser.token.text.data;
    expr->root = parse_expression(&parser);
    if (expr->root && parse_ending(&parser, start, name))
        return expr;
    expr_free(expr);
    return nullptr;
}

Expr *expr_compile(const char *text, const ExprScope *scope, char **name, Error *error)
{
    return compile(text, scope, nullptr, name, error);
}

Expr *expr_compile_output(const char *text, const ExprScope *events, AggregateSink sink, void *context, Error *error)
{
    g_autoptr(GArray) aggregates = g_array_new(false, false, sizeof(FoundAggregate));
    Expr *expr = compile(text, events, aggregates, nullptr, error);
    for (guint i = 0; expr && i < aggregates->len; i++) {
        const FoundAggregate *found = &g_array_index(aggregates, FoundAggregate, i);
        node_set_column(expr, found->reader, sink(context, &found->call));
    }
    return expr;
}
