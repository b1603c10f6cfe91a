/* The functions that an expression can call. */
#pragma once

#include "engine/expr/evaluation.h"

/* What an argument is turned into before the function sees it. */
enum {
    PARAMETER_ANY = 'a',
    PARAMETER_NUMBER = 'n',
    PARAMETER_INTEGER = 'i',
    PARAMETER_TEXT = 't',
    PARAMETER_REGEX = 'r', /* literal text, which the node holds compiled */
};

enum {
    MAX_PARAMETERS = 3
};

struct Function {
    const char *name, *usage;
    NodeKind kind;
    const char *parameters;
    size_t required;
    /* For NODE_CALL. An argument is null only if it was left out, since a null one makes the call null. */
    Value (*apply)(const Site *site, const Value *arguments);
};

/* Ends with one that has no name. */
extern const Function FUNCTIONS[];
/* The quickest function that does LIKE with these operands: subject, pattern and perhaps an escape character. */
const Function *like_function(const Node *like);

/* text_functions.c */
Value text_lower(const Site *site, const Value *arguments);
Value text_upper(const Site *site, const Value *arguments);
Value text_trim(const Site *site, const Value *arguments);
Value text_length(const Site *site, const Value *arguments);
Value text_substr(const Site *site, const Value *arguments);
Value text_split_part(const Site *site, const Value *arguments);
Value text_replace(const Site *site, const Value *arguments);
