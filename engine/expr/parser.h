/* What the parts of the parser share. A function that fails has set the error, and returns nullptr or false. */
#pragma once

#include "engine/expr/aggregate_call.h"
#include "engine/expr/lexer.h"
#include "engine/expr/tree.h"
#include "engine/expr/utf8.h"

/* A call of an aggregate, and the node that will read its value. */
typedef struct {
    AggregateCall call;
    Node *reader;
} FoundAggregate;

typedef struct {
    Bytes text;           /* all of it, in the outermost expression's memory */
    Token token;          /* the next one */
    const char *consumed; /* the end of the last one */
    unsigned depth;
    const ExprScope *scope;
    Expr *expr;         /* that new nodes belong to */
    GArray *aggregates; /* of FoundAggregate, or nullptr where none is allowed */
    bool in_aggregate;
    Error *error;
} Parser;

/* parser.c: tokens and errors */
Token parser_peek(const Parser *parser);
void parser_advance(Parser *parser);
/* Advances if the next token has that spelling. */
bool parser_accept(Parser *parser, const char *spelling);
bool parser_expect(Parser *parser, const char *spelling);
/* What has been consumed since `start`. */
Bytes parser_since(const Parser *parser, const char *start);
[[gnu::format(printf, 3, 4)]] Node *parser_fail(Parser *parser, const char *at, const char *format, ...);
/* Fails at the next token, with a hint if that is a common slip. */
Node *parser_fail_expecting(Parser *parser, const char *expected);

/* parse_operators.c */
Node *parse_expression(Parser *parser);
/* Parses with `parse` one level deeper. */
Node *parse_nested(Parser *parser, Node *(*parse)(Parser *));
/* Appends what `parse` gives to `nodes`. */
bool parse_into(Parser *parser, Node *(*parse)(Parser *), GPtrArray *nodes);
/* Appends expressions separated by commas, and consumes the closing parenthesis. */
bool parse_list(Parser *parser, GPtrArray *nodes);
Node *parser_node(Parser *parser, NodeKind kind, const GPtrArray *operands, const char *start);

/* parse_operands.c */
Node *parse_operand(Parser *parser);
/* Whether the next token is the keyword, and not a field of that name. */
bool parser_at_prefix(const Parser *parser, const char *keyword);

/* parse_calls.c */
Node *parse_call(Parser *parser);
