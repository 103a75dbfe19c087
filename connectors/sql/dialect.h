/* dialect.h: how a kind of source spells things, as tables that the judge and the writer read. In a
 * form, each "$" stands for the thing that the form is about. */
#pragma once

#include "connectors/connector.h"

typedef struct LiteralForm {
    const char *form; /* NULL if no constant of the type may be sent */
    bool is_quoted;   /* "$" is a string literal, not the bare text of the value */
} LiteralForm;

typedef enum Backslash {
    BACKSLASH_PLAIN,
    /* A setting decides whether it escapes, so a string that has one is written in a way that no
     * setting changes. */
    BACKSLASH_ESCAPE_STRING, /* E'a\\b' */
    BACKSLASH_HEXADECIMAL,   /* _utf8mb4 x'615c62' */
} Backslash;

typedef enum PatternSyntax {
    PATTERN_NONE,
    PATTERN_LIKE,
    PATTERN_GLOB,
} PatternSyntax;

typedef struct Dialect {
    char identifier_quote;
    Backslash backslash;
    PatternSyntax pattern_syntax;
    const char *not_distinct; /* the equality that treats null as a value, or NULL */
    bool has_limit;           /* LIMIT n OFFSET m */
    /* It reads PostgreSQL's text forms and holds all its values: NaN, infinities, distant dates, long
     * numerics and the padding of character(n). */
    bool has_postgres_values;
    bool needs_plain_strings; /* nothing is known about empty strings, backslashes or other than ASCII */
    size_t list_limit;        /* the most values in one IN */
    LiteralForm literals[TYPE_COUNT];
} Dialect;

extern const Dialect postgres_dialect;
extern const Dialect mysql_dialect; /* MariaDB's too: they differ only in the forms of text columns */
extern const Dialect sqlite_dialect;
extern const Dialect unknown_dialect;

/* What one column's type and collation at the source mean for the SQL that uses it. */
typedef struct ColumnForm {
    const char *fetched;  /* what to select; NULL for the bare column */
    const char *exact;    /* compares and matches just as our value does; NULL if nothing does */
    const char *nullness; /* is null just when our value is; NULL if nothing is */
    /* What comparing the bare column with constants gives. Only that can use an index. */
    Fidelity equality; /* = and IN */
    Fidelity order;    /* the other comparisons, and NOT IN */
    /* Whether the two hold for a constant; NULL if they do for all. */
    bool (*admits)(const Value *constant);
    int encoding; /* how the driver reads what is fetched; its own business */
} ColumnForm;

/* A column that the source treats just as we do. */
extern const ColumnForm plain_column_form;

void dialect_write_form(const char *form, const char *subject, Buffer *output);
const char *dialect_quote_name(const Dialect *dialect, const char *name, Arena *arena);
const char *dialect_quote_string(const Dialect *dialect, const char *text, Arena *arena);
/* Whether dialect_literal can write the constant so that the source reads the same value. */
bool dialect_has_literal(const Dialect *dialect, const Expression *constant, Arena *arena);
const char *dialect_literal(const Dialect *dialect, const Expression *constant, Arena *arena);
/* A LIKE pattern, whose escape is the backslash, as the operator and literal that follow the text to
 * match. NULL if the dialect has no way to say it, or if it is not a valid pattern. */
const char *dialect_pattern(const Dialect *dialect, const StringView *pattern, Arena *arena);
