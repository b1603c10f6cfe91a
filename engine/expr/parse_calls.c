/* Calls of functions and aggregates. */
#include "engine/base/name.h"
#include "engine/expr/functions.h"
#include "engine/expr/parser.h"
#include "engine/expr/pattern.h"

enum {
    COLLECT_MAX_LIMIT = 100000
};

typedef enum {
    SECOND_NONE,
    SECOND_RANK,
    SECOND_FRACTION,
    SECOND_LIMIT
} SecondArgument;

static const struct {
    const char *name, *example;
    SecondArgument second;
} AGGREGATES[AGGREGATE_KINDS] = {
    [AGGREGATE_COUNT] = {"count", "*", SECOND_NONE},
    [AGGREGATE_SUM] = {"sum", "x", SECOND_NONE},
    [AGGREGATE_MIN] = {"min", "x", SECOND_NONE},
    [AGGREGATE_MAX] = {"max", "x", SECOND_NONE},
    [AGGREGATE_AVG] = {"avg", "x", SECOND_NONE},
    [AGGREGATE_STDDEV] = {"stddev", "x", SECOND_NONE},
    [AGGREGATE_VARIANCE] = {"variance", "x", SECOND_NONE},
    [AGGREGATE_COUNT_DISTINCT] = {"count_distinct", "x", SECOND_NONE},
    [AGGREGATE_FIRST] = {"first", "x", SECOND_NONE},
    [AGGREGATE_LAST] = {"last", "x", SECOND_NONE},
    [AGGREGATE_ARG_MIN] = {"arg_min", "x, by", SECOND_RANK},
    [AGGREGATE_ARG_MAX] = {"arg_max", "x, by", SECOND_RANK},
    [AGGREGATE_COLLECT] = {"collect", "x, 100", SECOND_LIMIT},
    [AGGREGATE_MEDIAN] = {"median", "x", SECOND_NONE},
    [AGGREGATE_PERCENTILE] = {"percentile", "x, 0.99", SECOND_FRACTION},
    [AGGREGATE_APPROX_COUNT_DISTINCT] = {"approx_count_distinct", "x", SECOND_NONE},
    [AGGREGATE_APPROX_PERCENTILE] = {"approx_percentile", "x, 0.99", SECOND_FRACTION},
};

/* An argument or filter of an aggregate is an expression of its own, over events. */
static const Expr *parse_input(Parser *parser)
{
    Expr *output = parser->expr, *input = expr_new();
    g_ptr_array_add(output->inputs, input);
    parser->expr = input;
    parser->in_aggregate = true;
    input->root = parse_expression(parser);
    parser->in_aggregate = false;
    parser->expr = output;
    return input->root ? input : nullptr;
}

static bool parse_second_argument(Parser *parser, AggregateCall *call)
{
    const char *at = parser->token.text.data;
    const Expr *second = parse_input(parser);
    if (!second)
        return false;
    Value number = second->root->kind == NODE_CONSTANT ? second->root->constant : value_null();
    if (AGGREGATES[call->kind].second == SECOND_RANK) {
        call->rank = second;
    } else if (AGGREGATES[call->kind].second == SECOND_LIMIT) {
        if (number.type != VALUE_INT || number.integer < 1 || number.integer > COLLECT_MAX_LIMIT)
            return parser_fail(parser, at, "the limit must be a whole number from 1 to %d", COLLECT_MAX_LIMIT);
        call->limit = (size_t)number.integer;
    } else {
        call->fraction = value_is_number(number) ? value_to_double(number) : -1;
        if (call->fraction < 0 || call->fraction > 1)
            return parser_fail(parser, at, "the percentile must be a number from 0 to 1, such as 0.99 for the 99th");
    }
    return true;
}

static bool fail_with_usage(Parser *parser, AggregateKind kind)
{
    g_autofree char *expected =
        g_strdup_printf("arguments as in %s(%s)", AGGREGATES[kind].name, AGGREGATES[kind].example);
    return parser_fail_expecting(parser, expected);
}

static bool parse_aggregate_arguments(Parser *parser, AggregateCall *call)
{
    AggregateKind written = call->kind;
    if (written == AGGREGATE_COUNT && parser_accept(parser, "*"))
        return parser_expect(parser, ")");
    if (parser_at_prefix(parser, "DISTINCT")) {
        if (written != AGGREGATE_COUNT)
            return parser_fail(parser, parser->token.text.data, "DISTINCT works only in count(DISTINCT x)");
        parser_advance(parser);
        call->kind = AGGREGATE_COUNT_DISTINCT;
    }
    if (token_is(parser->token, ")") || token_is(parser->token, "*"))
        return fail_with_usage(parser, call->kind);
    call->argument = parse_input(parser);
    if (!call->argument)
        return false;
    if (AGGREGATES[written].second != SECOND_NONE) {
        if (!parser_accept(parser, ","))
            return fail_with_usage(parser, written);
        if (!parse_second_argument(parser, call))
            return false;
    }
    return token_is(parser->token, ",") ? fail_with_usage(parser, call->kind) : parser_expect(parser, ")");
}

static bool parse_filter(Parser *parser, AggregateCall *call)
{
    if (!parser_accept(parser, "FILTER"))
        return true;
    if (!parser_expect(parser, "(") || !parser_expect(parser, "WHERE"))
        return false;
    call->filter = parse_input(parser);
    return call->filter && parser_expect(parser, ")");
}

static Node *parse_aggregate(Parser *parser, AggregateKind kind, const char *start)
{
    const char *name = AGGREGATES[kind].name;
    if (parser->in_aggregate)
        return parser_fail(parser, start, "the aggregate %s cannot be inside another; chain two queries with \"into\"",
                           name);
    if (!parser->aggregates)
        return parser_fail(parser, start,
                           "%s is an aggregate, and belongs in \"aggregates\"; \"having\" and a trigger's \"when\" can "
                           "then use the name it has there",
                           name);
    FoundAggregate found = {.call = {.kind = kind, .fraction = kind == AGGREGATE_MEDIAN ? 0.5 : 0}};
    if (!parse_aggregate_arguments(parser, &found.call))
        return nullptr;
    found.call.source = parser_since(parser, start);
    if (!parse_filter(parser, &found.call))
        return nullptr;
    found.reader = node_new(parser->expr, NODE_COLUMN, nullptr, 0);
    g_array_append_val(parser->aggregates, found);
    return found.reader;
}

static Node *with_regex(Parser *parser, Node *call)
{
    const Node *pattern = call->operands[1];
    if (pattern->kind != NODE_CONSTANT || pattern->constant.type != VALUE_TEXT)
        return parser_fail(parser, call->source.data, "the pattern of %s must be written out in single quotes",
                           call->function->name);
    Regex *regex = regex_new(value_bytes(pattern->constant), parser->error);
    if (!regex)
        return parser_fail(parser, call->source.data, "%s", parser->error->detail);
    g_ptr_array_add(parser->expr->regexes, regex);
    call->regex = regex;
    Value group =
        call->count > 2 && call->operands[2]->kind == NODE_CONSTANT ? call->operands[2]->constant : value_int(0);
    if (group.type != VALUE_INT || group.integer < 0 || group.integer > regex_group_count(regex))
        return parser_fail(parser, call->source.data, "the group must be a whole number from 0 (the whole match) to %u",
                           regex_group_count(regex));
    return call;
}

static Node *parse_function(Parser *parser, const Function *function, const char *start)
{
    g_autoptr(GPtrArray) arguments = g_ptr_array_new();
    if (!parser_accept(parser, ")") && !parse_list(parser, arguments))
        return nullptr;
    size_t most = function->kind == NODE_COALESCE ? SIZE_MAX : strlen(function->parameters);
    if (arguments->len < function->required || arguments->len > most)
        return parser_fail(parser, start, "wrong number of arguments: write %s(%s)", function->name, function->usage);
    if (function->kind == NODE_EVENT_TIME && parser->aggregates && !parser->in_aggregate)
        return parser_fail(parser, start, "a window has many event times: write max(event_time()) or the like");
    if (function->kind == NODE_EVENT_TIME && !parser->scope->has_event_time)
        return parser_fail(parser, start, "event_time() is known only in expressions over events that have a time");
    Node *call = parser_node(parser, function->kind, arguments, start);
    call->function = function;
    return strchr(function->parameters, PARAMETER_REGEX) ? with_regex(parser, call) : call;
}

/* Names from other dialects, for which the nearest spelling would be something else. */
static const struct {
    const char *name, *advice;
} FOREIGN_NAMES[] = {
    {"mean", "write avg"},
    {"average", "write avg"},
    {"cast", "a quoted number counts as a number already, +x makes it one, and x || '' makes text"},
    {"concat", "join text with ||"},
    {"if", "write CASE WHEN condition THEN a ELSE b END"},
    {"ifnull", "write coalesce"},
    {"substring", "write substr"},
    {"now", "event_time() is the event's time, which under \"processing\" is the server's clock"},
};

static Node *fail_unknown(Parser *parser, Bytes name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(FOREIGN_NAMES); i++)
        if (name.length == strlen(FOREIGN_NAMES[i].name) &&
            !g_ascii_strncasecmp(name.data, FOREIGN_NAMES[i].name, name.length))
            return parser_fail(parser, name.data, "there is no function %s; %s", FOREIGN_NAMES[i].name,
                               FOREIGN_NAMES[i].advice);
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    g_autoptr(GString) functions = g_string_new("");
    for (const Function *function = FUNCTIONS; function->name; function++) {
        g_ptr_array_add(known, (char *)function->name);
        g_string_append_printf(functions, "%s%s", functions->len ? ", " : "", function->name);
    }
    for (size_t kind = 0; kind < AGGREGATE_KINDS; kind++)
        g_ptr_array_add(known, (char *)AGGREGATES[kind].name);
    g_autofree char *word = g_strndup(name.data, (size_t)shown_length(name));
    const char *nearest = nearest_word(word, (const char *const *)known->pdata, known->len);
    if (nearest)
        return parser_fail(parser, name.data, "there is no function %s; did you mean %s?", word, nearest);
    return parser_fail(parser, name.data, "there is no function %s; besides the aggregates, there are %s", word,
                       functions->str);
}

Node *parse_call(Parser *parser)
{
    Token name = parser->token;
    parser_advance(parser);
    parser_advance(parser);
    for (const Function *function = FUNCTIONS; function->name; function++)
        if (token_is(name, function->name))
            return parse_function(parser, function, name.text.data);
    for (AggregateKind kind = 0; kind < AGGREGATE_KINDS; kind++)
        if (token_is(name, AGGREGATES[kind].name))
            return parse_aggregate(parser, kind, name.text.data);
    return fail_unknown(parser, name.text);
}
