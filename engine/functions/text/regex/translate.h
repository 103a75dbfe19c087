/* translate.h: PostgreSQL's regular expressions, rewritten for PCRE2. Nothing is passed through: each
 * construct is read by PostgreSQL's rules and written anew, so what only PCRE2 knows is refused, and what
 * the two spell alike but mean otherwise (\b, $, \w) keeps PostgreSQL's meaning. */
#pragma once

#include "base/buffer.h"
#include "base/regex.h"

typedef enum RegexSyntax {
    SYNTAX_ADVANCED,
    SYNTAX_EXTENDED,
    SYNTAX_BASIC,
    SYNTAX_LITERAL,
} RegexSyntax;

/* Zeroed, these are the defaults. */
typedef struct RegexOptions {
    RegexSyntax syntax;
    bool ignores_case;
    bool is_expanded;      /* white space and comments mean nothing */
    bool stops_at_newline; /* "." and "[^x]" */
    bool anchors_at_newline;
    bool knows_only_ascii; /* no other character has a case, or is in a class */
} RegexOptions;

/* By its letter, as in "(?i)". False if there is no such option. */
MUST_USE bool regex_apply_option(RegexOptions *options, char letter);

/* The source's text is in `output`, which is empty beforehand. */
MUST_USE bool regex_translate(const char *pattern, size_t length, RegexOptions options, Buffer *output,
                              RegexSource *source, Error *error);
