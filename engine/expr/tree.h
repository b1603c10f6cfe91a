/* The compiled form of an expression, private to this folder.
 *
 * A run of operators of one precedence is a single node with many operands, so a tree's depth follows the nesting of
 * its text, which is limited, and never its length. */
#pragma once

#include "engine/expr/expr.h"

#include <glib.h>

typedef struct Function Function;
typedef struct Regex Regex;

/* Each with its operands. */
typedef enum {
    NODE_CONSTANT,
    NODE_COLUMN,
    NODE_EVENT_TIME,
    NODE_ARITHMETIC, /* two or more, joined by `signs` */
    NODE_CONCAT,     /* two or more */
    NODE_COMPARE,    /* left, right */
    NODE_BETWEEN,    /* subject, low, high */
    NODE_IN,         /* subject, then the list */
    NODE_IS,         /* subject, compared with `constant`: null, true or false */
    NODE_AND,        /* two or more */
    NODE_OR,         /* two or more */
    NODE_NOT,        /* one */
    NODE_CASE,       /* pairs of WHEN and THEN, then ELSE */
    NODE_CASE_OF,    /* subject, then as NODE_CASE */
    NODE_COALESCE,   /* one or more */
    NODE_CALL,       /* the arguments of `function` */
} NodeKind;

/* How two values compare. A comparison operator is the set of these that it accepts. */
typedef enum {
    ORDER_UNKNOWN = 0,
    ORDER_LESS = 1,
    ORDER_EQUAL = 2,
    ORDER_GREATER = 4
} Order;

typedef struct {
    Value *items;
    size_t count;
} SortedValues;

/* The list of an IN, arranged for searching. */
typedef struct {
    SortedValues texts, numbers;
    SortedValues quoted_numbers; /* those that the texts hold */
    Value not_number;            /* a text that holds none, or null */
    bool has_null;
} LiteralList;

typedef struct Node {
    NodeKind kind;
    const struct Node *const *operands;
    size_t count;
    Bytes source;   /* as written, for warnings */
    Value constant; /* text has a NUL after it */
    int column;
    unsigned accepts;        /* NODE_COMPARE: a set of Order */
    const char *signs;       /* NODE_ARITHMETIC: signs[i] stands between operands i and i + 1 */
    const LiteralList *list; /* NODE_IN, unless an item is computed or a boolean */
    const Function *function;
    const Regex *regex;
} Node;

struct Expr {
    const Node *root;
    Arena memory;
    GPtrArray *regexes;
    GPtrArray *inputs;   /* of Expr: the arguments and filters of its aggregates */
    GHashTable *columns; /* the set of those that it reads */
};

Expr *expr_new();
/* A node in the expression's memory, with a copy of `operands`. */
Node *node_new(Expr *expr, NodeKind kind, const Node *const *operands, size_t count);
Node *node_new_constant(Expr *expr, Value constant);
void node_set_column(Expr *expr, Node *node, int column);
/* Sets the `list` of a NODE_IN, if its items allow. */
void node_sort_list(Expr *expr, Node *node);
