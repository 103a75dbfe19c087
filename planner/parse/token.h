/* token.h: a small tokenizer that runs before any grammar. It agrees with PostgreSQL about where strings,
 * quoted names and comments end, which is all that is needed to split statements, measure their depth
 * and read Headgate's own. It never fails: the parsers word the errors. */
#pragma once

#include "base/array.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_WORD,        /* a keyword or an unquoted name */
    TOKEN_QUOTED_NAME, /* in double quotes or backquotes */
    TOKEN_STRING,      /* in any kind of quotes */
    TOKEN_NUMBER,
    TOKEN_OPERATOR,     /* one character of an operator, or :: */
    TOKEN_PUNCTUATION,  /* any other single character */
    TOKEN_UNTERMINATED, /* a string, quoted name or comment that runs to the end of the text */
} TokenKind;

typedef struct Token {
    TokenKind kind;
    uint32_t offset;
    uint32_t length;
} Token;

/* The tokens of one statement. */
typedef struct Tokens {
    const char *text; /* the whole text, from which offsets count */
    ARRAY(Token) list;
    Token end; /* the semicolon's place, with length 1, or the end of the text, with length 0 */
} Tokens;

/* Reads from `offset` to the first semicolon outside brackets and outside BEGIN ATOMIC ... END. */
Tokens tokens_read_statement(const char *text, size_t offset, Arena *arena);

/* Those from `first` to before `stop`, as a statement of their own. */
Tokens tokens_slice(const Tokens *tokens, size_t first, size_t stop);

/* Past the last token, these see the TOKEN_END. */
Token tokens_get(const Tokens *tokens, size_t index);
/* Whether the token is that keyword, in any case, or that symbol. */
bool tokens_match(const Tokens *tokens, size_t index, const char *spelling);
/* The same for any of `spellings`, which end with NULL. */
bool tokens_match_any(const Tokens *tokens, size_t index, const char *const *spellings);

/* What is between the quotes of a quoted name that has no prefix. */
char *tokens_unquote(const Tokens *tokens, size_t index, Arena *arena);
/* Whether the token is a name that must be matched exactly. One in backquotes need not be. */
bool tokens_is_double_quoted(const Tokens *tokens, size_t index);

/* The index of the first token that starts at or after `offset`. */
size_t tokens_find(const Tokens *tokens, size_t offset);
/* The offset after the last token, of which there must be one. */
size_t tokens_stop(const Tokens *tokens);
