/* Operators, by recursive descent. From the loosest to the tightest:
 *
 *   OR;  AND;  NOT;  comparisons, IS, IN, BETWEEN, LIKE;  ||;  + -;  * / %;  a sign before an operand */
#include "engine/expr/functions.h"
#include "engine/expr/parser.h"

enum {
    MAX_NESTING = 256
};

typedef struct {
    NodeKind kind;
    Node *(*parse_link)(Parser *parser);
    const char *spellings[4];
} Chain;

static const struct {
    const char *spelling;
    unsigned accepts;
} COMPARISONS[] = {
    {"=", ORDER_EQUAL},
    {"!=", ORDER_LESS | ORDER_GREATER},
    {"<>", ORDER_LESS | ORDER_GREATER},
    {"<", ORDER_LESS},
    {"<=", ORDER_LESS | ORDER_EQUAL},
    {">", ORDER_GREATER},
    {">=", ORDER_GREATER | ORDER_EQUAL},
};

Node *parse_nested(Parser *parser, Node *(*parse)(Parser *))
{
    if (parser->depth > MAX_NESTING) /* the whole expression takes one level */
        return parser_fail(parser, parser->token.text.data, "the expression is nested more than %d deep; flatten it",
                           MAX_NESTING);
    parser->depth++;
    Node *node = parse(parser);
    parser->depth--;
    return node;
}

bool parse_into(Parser *parser, Node *(*parse)(Parser *), GPtrArray *nodes)
{
    Node *node = parse(parser);
    if (node)
        g_ptr_array_add(nodes, node);
    return node != nullptr;
}

bool parse_list(Parser *parser, GPtrArray *nodes)
{
    do {
        if (!parse_into(parser, parse_expression, nodes))
            return false;
    } while (parser_accept(parser, ","));
    return parser_accept(parser, ")") || parser_fail_expecting(parser, "\",\" or \")\"");
}

Node *parser_node(Parser *parser, NodeKind kind, const GPtrArray *operands, const char *start)
{
    Node *node = node_new(parser->expr, kind, (const Node *const *)operands->pdata, operands->len);
    node->source = parser_since(parser, start);
    return node;
}

static bool accept_operator(Parser *parser, const Chain *chain, GString *signs)
{
    for (const char *const *spelling = chain->spellings; *spelling; spelling++) {
        if (parser_accept(parser, *spelling)) {
            g_string_append_c(signs, **spelling);
            return true;
        }
    }
    return false;
}

static Node *parse_chain(Parser *parser, const Chain *chain)
{
    const char *start = parser->token.text.data;
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    g_autoptr(GString) signs = g_string_new("");
    do {
        if (!parse_into(parser, chain->parse_link, operands))
            return nullptr;
    } while (accept_operator(parser, chain, signs));
    if (operands->len == 1)
        return operands->pdata[0];
    Node *node = parser_node(parser, chain->kind, operands, start);
    if (chain->kind == NODE_ARITHMETIC)
        node->signs = arena_copy(&parser->expr->memory, bytes_of(signs->str));
    return node;
}

static Node *parse_product(Parser *parser)
{
    static const Chain product = {NODE_ARITHMETIC, parse_operand, {"*", "/", "%"}};
    return parse_chain(parser, &product);
}

static Node *parse_sum(Parser *parser)
{
    static const Chain sum = {NODE_ARITHMETIC, parse_product, {"+", "-"}};
    return parse_chain(parser, &sum);
}

static Node *parse_concat(Parser *parser)
{
    static const Chain concat = {NODE_CONCAT, parse_sum, {"||"}};
    return parse_chain(parser, &concat);
}

static Node *negated(Parser *parser, const Node *node)
{
    return node ? node_new(parser->expr, NODE_NOT, &node, 1) : nullptr;
}

/* The next three start after their keyword, with the subject in `operands`. */

static Node *parse_is(Parser *parser, const GPtrArray *operands, const char *start)
{
    bool is_not = parser_accept(parser, "NOT"), is_true = parser_accept(parser, "TRUE");
    Node *node = parser_node(parser, NODE_IS, operands, start);
    if (is_true || parser_accept(parser, "FALSE"))
        node->constant = value_bool(is_true);
    else if (!parser_accept(parser, "NULL"))
        return parser_fail_expecting(parser, "NULL, TRUE or FALSE");
    return is_not ? negated(parser, node) : node;
}

static Node *parse_like(Parser *parser, GPtrArray *operands, const char *start)
{
    if (!parse_into(parser, parse_concat, operands))
        return nullptr;
    if (parser_accept(parser, "ESCAPE")) {
        const char *at = parser->token.text.data;
        Node *escape = parse_operand(parser);
        if (!escape)
            return nullptr;
        if (escape->constant.type != VALUE_TEXT || escape->constant.length != 1)
            return parser_fail(parser, at, "ESCAPE takes one ASCII character in quotes, as in ESCAPE '!'");
        g_ptr_array_add(operands, escape);
    }
    Node *node = parser_node(parser, NODE_CALL, operands, start);
    node->function = like_function(node);
    return node;
}

static Node *parse_in(Parser *parser, GPtrArray *operands, const char *start)
{
    if (!parser_expect(parser, "(") || !parse_list(parser, operands))
        return nullptr;
    Node *node = parser_node(parser, NODE_IN, operands, start);
    node_sort_list(parser->expr, node);
    return node;
}

/* IN, LIKE or BETWEEN; without one of those, the subject itself. */
static Node *parse_match(Parser *parser, GPtrArray *operands, const char *start)
{
    if (parser_accept(parser, "IN"))
        return parse_in(parser, operands, start);
    if (parser_accept(parser, "LIKE"))
        return parse_like(parser, operands, start);
    if (!parser_accept(parser, "BETWEEN"))
        return operands->pdata[0];
    if (!parse_into(parser, parse_concat, operands) || !parser_expect(parser, "AND") ||
        !parse_into(parser, parse_concat, operands))
        return nullptr;
    return parser_node(parser, NODE_BETWEEN, operands, start);
}

/* What the comparison at the next token accepts, or 0 if it is none. */
static unsigned next_comparison(const Parser *parser)
{
    for (size_t i = 0; i < G_N_ELEMENTS(COMPARISONS); i++)
        if (token_is(parser->token, COMPARISONS[i].spelling))
            return COMPARISONS[i].accepts;
    return 0;
}

static Node *parse_comparison(Parser *parser, GPtrArray *operands, const char *start)
{
    unsigned accepts = next_comparison(parser);
    parser_advance(parser);
    if (!parse_into(parser, parse_concat, operands))
        return nullptr;
    if (next_comparison(parser))
        return parser_fail(parser, parser->token.text.data,
                           "comparisons cannot be chained: join them with AND or OR (|| joins text)");
    Node *node = parser_node(parser, NODE_COMPARE, operands, start);
    node->accepts = accepts;
    return node;
}

static Node *parse_predicate(Parser *parser)
{
    const char *start = parser->token.text.data;
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    if (!parse_into(parser, parse_concat, operands))
        return nullptr;
    if (next_comparison(parser))
        return parse_comparison(parser, operands, start);
    if (parser_accept(parser, "IS"))
        return parse_is(parser, operands, start);
    if (!parser_accept(parser, "NOT"))
        return parse_match(parser, operands, start);
    Node *match = parse_match(parser, operands, start);
    if (match == operands->pdata[0])
        return parser_fail_expecting(parser, "IN, LIKE or BETWEEN after NOT");
    return negated(parser, match);
}

static Node *parse_negation(Parser *parser)
{
    if (!parser_at_prefix(parser, "NOT"))
        return parse_predicate(parser);
    parser_advance(parser);
    return negated(parser, parse_nested(parser, parse_negation));
}

static Node *parse_conjunction(Parser *parser)
{
    static const Chain conjunction = {NODE_AND, parse_negation, {"AND"}};
    return parse_chain(parser, &conjunction);
}

static Node *parse_disjunction(Parser *parser)
{
    static const Chain disjunction = {NODE_OR, parse_conjunction, {"OR"}};
    return parse_chain(parser, &disjunction);
}

Node *parse_expression(Parser *parser)
{
    return parse_nested(parser, parse_disjunction);
}
