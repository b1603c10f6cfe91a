/* Splits an expression into tokens. Keywords are words like any other: only their place makes them keywords. */
#pragma once

#include "engine/base/buffer.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD, /* a field's path, a function's name or a keyword */
    TOKEN_NUMBER,
    TOKEN_TEXT, /* with its quotes */
    TOKEN_SIGN, /* an operator or any other character, an opening quote without its partner included */
} TokenKind;

typedef struct {
    TokenKind kind;
    Bytes text;
} Token;

/* The first token of `rest`, which is UTF-8 with a NUL after it. */
Token token_read(Bytes rest);
/* Whether the token is that keyword, in any case, or that sign. */
bool token_is(Token token, const char *spelling);
/* Appends what lies between the first and last byte of `quoted`, where a doubled quote stands for one. */
void append_unquoted(Buffer *out, Bytes quoted);
/* The length of the quoted run that starts `text`, quotes included, or 0 if it never ends. */
size_t quoted_length(const char *text);
