/* Literals, fields, parentheses, signs and CASE. */
#include "engine/expr/parser.h"

bool parser_at_prefix(const Parser *parser, const char *keyword)
{
    static const char *const after_field[] = {",", ")",  "=",  "!=", "<>",  "<",  "<=", ">",    ">=",      "*",   "/",
                                              "%", "||", "IS", "IN", "AND", "OR", "AS", "LIKE", "BETWEEN", "THEN"};
    if (!token_is(parser->token, keyword))
        return false;
    Token next = parser_peek(parser);
    for (size_t i = 0; i < G_N_ELEMENTS(after_field); i++)
        if (token_is(next, after_field[i]))
            return false;
    return next.kind != TOKEN_END;
}

static Node *parse_number(Parser *parser, const char *sign)
{
    Bytes digits = parser->token.text;
    char after = digits.data[digits.length];
    if (g_ascii_isalpha(after) || after == '_')
        return parser_fail(parser, digits.data,
                           "a number takes no unit or letters (times are in milliseconds), and a field whose name "
                           "starts with a digit goes in backticks, as in `5xx`");
    g_autofree char *text = g_strdup_printf("%s%.*s", sign, (int)digits.length, digits.data);
    Value number = value_as_number(value_text(bytes_of(text)));
    if (number.type == VALUE_NULL)
        return parser_fail(parser, digits.data, "the number %.*s is out of range", shown_length(digits), digits.data);
    parser_advance(parser);
    return node_new_constant(parser->expr, number);
}

static Node *parse_text(Parser *parser)
{
    Buffer text = {};
    append_unquoted(&text, parser->token.text);
    Node *node = node_new_constant(parser->expr, value_text(buffer_bytes(&text)));
    buffer_free(&text);
    parser_advance(parser);
    return node;
}

/* A sign is arithmetic on zero, which also turns a quoted number into a number. */
static Node *parse_signed(Parser *parser)
{
    const char *start = parser->token.text.data, *sign = *start == '-' ? "-" : "+";
    parser_advance(parser);
    if (parser->token.kind == TOKEN_NUMBER)
        return parse_number(parser, sign);
    const Node *operands[] = {node_new_constant(parser->expr, value_int(0)), parse_nested(parser, parse_operand)};
    if (!operands[1])
        return nullptr;
    Node *node = node_new(parser->expr, NODE_ARITHMETIC, operands, 2);
    node->signs = sign;
    node->source = parser_since(parser, start);
    return node;
}

static Node *parse_case(Parser *parser)
{
    const char *start = parser->token.text.data;
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    parser_advance(parser);
    bool has_subject = !token_is(parser->token, "WHEN");
    if ((has_subject && !parse_into(parser, parse_expression, operands)) || !parser_expect(parser, "WHEN"))
        return nullptr;
    do {
        if (!parse_into(parser, parse_expression, operands) || !parser_expect(parser, "THEN") ||
            !parse_into(parser, parse_expression, operands))
            return nullptr;
    } while (parser_accept(parser, "WHEN"));
    if (!parser_accept(parser, "ELSE"))
        g_ptr_array_add(operands, node_new_constant(parser->expr, value_null()));
    else if (!parse_into(parser, parse_expression, operands))
        return nullptr;
    if (!parser_expect(parser, "END"))
        return nullptr;
    return parser_node(parser, has_subject ? NODE_CASE_OF : NODE_CASE, operands, start);
}

static Node *parse_field(Parser *parser)
{
    Bytes path = parser->token.text;
    if (parser->aggregates && !parser->in_aggregate)
        return parser_fail(parser, path.data,
                           "a window has many values of %.*s: put it in an aggregate, such as last(%.*s), or in key_by",
                           shown_length(path), path.data, shown_length(path), path.data);
    int column = parser->scope->find_column(parser->scope->context, path, parser->error);
    if (column < 0)
        return parser_fail(parser, path.data, "%s", parser->error->detail);
    parser_advance(parser);
    Node *node = node_new(parser->expr, NODE_COLUMN, nullptr, 0);
    node_set_column(parser->expr, node, column);
    return node;
}

static Node *parse_word(Parser *parser)
{
    if (parser_accept(parser, "NULL"))
        return node_new_constant(parser->expr, value_null());
    bool is_true = parser_accept(parser, "TRUE");
    if (is_true || parser_accept(parser, "FALSE"))
        return node_new_constant(parser->expr, value_bool(is_true));
    if (parser_at_prefix(parser, "CASE"))
        return parse_case(parser);
    return token_is(parser_peek(parser), "(") ? parse_call(parser) : parse_field(parser);
}

Node *parse_operand(Parser *parser)
{
    if (parser->token.kind == TOKEN_WORD)
        return parse_word(parser);
    if (parser->token.kind == TOKEN_NUMBER)
        return parse_number(parser, "");
    if (parser->token.kind == TOKEN_TEXT)
        return parse_text(parser);
    if (token_is(parser->token, "-") || token_is(parser->token, "+"))
        return parse_signed(parser);
    if (!parser_accept(parser, "("))
        return parser_fail_expecting(parser, "a field, a number, 'text' or a function");
    Node *node = parse_expression(parser);
    return node && parser_expect(parser, ")") ? node : nullptr;
}
