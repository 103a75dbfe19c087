/* copy.h: a parsed COPY, between the client and a table or query. Its options are as they were written;
 * they are checked when it is bound. */
#pragma once

#include "planner/parse/syntax.h"

typedef struct CopyOption {
    const char *name;  /* as in the bracketed syntax, whichever was used */
    const char *value; /* NULL if it has none, or has a list; "*" for a star */
    bool is_number;    /* the value was written without quotes, in digits */
    bool is_star;
    StringList columns; /* empty unless it has a list */
    int position;
} CopyOption;

typedef struct CopyStatement {
    bool is_from;
    const SyntaxQuery *query; /* NULL if it names a table */
    QualifiedName table;
    NameList columns;    /* none for all */
    const Syntax *where; /* or NULL */
    ARRAY(CopyOption) options;
} CopyStatement;
