/* dialect.h: how a kind of source spells things, as tables that the judge and the writer read. In a
 * form, each "$" stands for the thing that the form is about. */
#pragma once

#include "connectors/connector.h"
#include "connectors/sql/rule.h"

enum {
    /* Days from 2000-01-01 to the ends of the years 1000 to 9999, which every source can hold. */
    FIRST_COMMON_DAY = -365242,
    LAST_COMMON_DAY = 2921939,
};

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
    BACKSLASH_ONLY_ESCAPE,   /* it always escapes, and a quote cannot be doubled: 'a\\b\'s' */
} Backslash;

typedef enum PatternSyntax {
    PATTERN_NONE,
    PATTERN_LIKE,
    PATTERN_GLOB,
} PatternSyntax;

typedef enum LimitSyntax {
    LIMIT_SYNTAX_LIMIT, /* LIMIT n OFFSET m */
    LIMIT_SYNTAX_FETCH, /* OFFSET m ROWS FETCH FIRST n ROWS ONLY */
    LIMIT_SYNTAX_TOP,   /* SELECT TOP n */
} LimitSyntax;

/* Where an ascending sort puts nulls. */
typedef enum NullOrder {
    NULL_ORDER_UNKNOWN,
    NULL_ORDER_FIRST,
    NULL_ORDER_LAST,
} NullOrder;

/* How a source computes some overloads of one of our functions or aggregates, with our result. */
typedef struct FunctionForm {
    const char *names; /* ours, with spaces between them; NULL ends a table */
    /* The overloads, with spaces between them. Each has a letter for each argument: Boolean, Integer,
     * Numeric, Float, String (text or varchar), Character, bYtea, Date, Hour (time), Timestamp, Zoned
     * timestamp, interVal, Uuid or Jsonb, in lower case, or "*" for any. A "+" repeats the last, and
     * ">" is followed by the result's. */
    const char *arguments;
    const char *units; /* if it is not NULL, the first argument must be a constant among these words */
    /* "$1" to "$9" stand for the arguments, "$*" for them all, "$0" for our name, "$U" for the unit and "$T"
     * for PostgreSQL's name of the result's type. An aggregate's DISTINCT goes after the first "(". */
    const char *form;
    Rule rule;
    bool varies_by_release;                 /* so it holds only if the dialect `is_our_release` */
    bool (*admits)(const Expression *call); /* NULL if it holds for every call */
} FunctionForm;

/* What every source has. */
#define STANDARD_AGGREGATES                                                                         \
    {.names = "count", .arguments = "", .form = "count(*)", .rule = RULE_COUNT_AGGREGATE},          \
        {.names = "count", .arguments = "*", .form = "count($1)", .rule = RULE_COUNT_AGGREGATE}, {  \
        .names = "row_number rank dense_rank", .arguments = "", .form = "$0()", .rule = RULE_WINDOW \
    }

#define COMMON_LITERALS                                                                             \
    [TYPE_SMALLINT] = {.form = "$"}, [TYPE_INTEGER] = {.form = "$"}, [TYPE_BIGINT] = {.form = "$"}, \
    [TYPE_TEXT] = {.form = "$", .is_quoted = true}, [TYPE_VARCHAR] = {.form = "$", .is_quoted = true}

/* For `admits`. The first: whether an argument is a constant integer within the bounds. */
bool call_has_integer(const Expression *call, size_t index, int64_t minimum, int64_t maximum);
bool call_has_no_modifier(const Expression *call);
/* substr, left or right with constants: a start from 1 on, and no negative length. */
bool call_takes_plain_part(const Expression *call);
/* ntile, nth_value, lag or lead whose count, if it has one, is a positive constant. */
bool call_has_plain_count(const Expression *call);

typedef struct ColumnForm ColumnForm;

typedef struct Dialect {
    RuleSet rules;
    char identifier_quote;
    Backslash backslash;
    PatternSyntax pattern_syntax;
    /* What goes before a pattern to match "$" with it, blind to the case of at least ASCII letters; or NULL.
     */
    const char *case_blind_like;
    const char *not_distinct; /* the equality that treats null as a value, or NULL */
    bool has_limit;           /* LIMIT n OFFSET m */
    /* It reads PostgreSQL's text forms and holds all its values: NaN, infinities, distant dates, long
     * numerics and the padding of character(n). */
    bool has_postgres_values;
    bool needs_plain_strings; /* nothing is known about empty strings, backslashes or other than ASCII */
    size_t list_limit;        /* the most values in one IN */
    LiteralForm literals[TYPE_COUNT];

    const FunctionForm *functions;  /* may be NULL */
    const FunctionForm *aggregates; /* and window functions; NULL for the standard ones alone */
    /* The form of a value that the source computes. NULL for a type that it is not to compute. */
    const ColumnForm *computed[TYPE_COUNT];
    bool is_in_utc;        /* its sessions are */
    bool is_our_release;   /* it is the release of PostgreSQL whose behaviour we have */
    bool has_long_strings; /* one that it computes is never cut short or made null for its length */
    int decimal_digits;    /* the most that its exact numbers hold; 0 if it has none to compute with */
    /* The most characters of a decimal constant, if that is fewer than other sources take. */
    size_t decimal_literal_length;

    LimitSyntax limit_syntax;
    NullOrder null_order;
    bool has_nulls_clause; /* NULLS FIRST and NULLS LAST */
    bool has_nested_joins; /* a JOIN (b JOIN c ON ...) ON ... */
    bool has_bare_select;  /* a SELECT needs no FROM */
    /* Every window frame, OFFSET alone, IN as a value, and a scalar subquery that fails as ours does.
     */
    bool has_postgres_clauses;
    size_t sort_bytes; /* how much of a string it looks at to sort or group; 0 for all */
} Dialect;

extern const Dialect postgres_dialect;
extern const Dialect mysql_dialect; /* MariaDB's too; it computes no text until it is given a flavor */
extern const Dialect sqlite_dialect;
extern const Dialect unknown_dialect;

/* What one column's type and collation at the source mean for the SQL that uses it. */
struct ColumnForm {
    const char *fetched;  /* what to select; NULL for the bare column */
    const char *exact;    /* compares and matches just as our value does; NULL if nothing does */
    const char *operand;  /* gives our value to a function; NULL if `exact` does */
    const char *nullness; /* is null just when our value is; NULL if nothing is */
    /* What comparing the bare column with constants gives. Only that can use an index. */
    Fidelity equality; /* = and IN */
    Fidelity order;    /* the other comparisons, and NOT IN */
    /* Whether the two hold for a constant; NULL if they do for all. */
    bool (*admits)(const Value *constant);
    /* Of a string. Two bare columns are compared only if they have the same, or one has "", which yields. */
    const char *collation;
    /* Its collation sorts strings that begin alike by the next ASCII letter or digit, in the usual order. */
    bool keeps_alphabet;
    /* The bare column sorts nearly as our values do, if it holds numbers, or moments as ISO text. That is so
     * except in the rows of which `strays` is true, which may be NULL. */
    bool is_roughly_ordered;
    const char *strays;
    int size;     /* as in SqlValue, where the source's type tells more than ours; else 0 */
    int encoding; /* how the driver reads what is fetched; its own business */
};

/* A column that the source treats just as we do. */
extern const ColumnForm plain_column_form;

static inline bool dialect_has_rule(const Dialect *dialect, Rule rule) {
    return (dialect->rules & RULE_BIT(rule)) != 0;
}

void dialect_write_form(const char *form, const char *subject, Buffer *output);
const char *dialect_apply_form(const char *form, const char *subject, Arena *arena);
/* These two are for PostgreSQL. */
const char *dialect_type_name(Type type, Arena *arena);
const char *dialect_write_cast(const char *subject, Type type, Arena *arena);
const char *dialect_quote_name(const Dialect *dialect, const char *name, Arena *arena);
const char *dialect_quote_string(const Dialect *dialect, const char *text, Arena *arena);
/* Whether dialect_literal can write the constant so that the source reads the same value. */
bool dialect_has_literal(const Dialect *dialect, const Expression *constant, Arena *arena);
const char *dialect_literal(const Dialect *dialect, const Expression *constant, Arena *arena);
/* A LIKE pattern, whose escape is the backslash, as the operator and literal that follow the text to
 * match. NULL if the dialect has no way to say it, or if it is not a valid pattern. */
const char *dialect_pattern(const Dialect *dialect, const StringView *pattern, Arena *arena);
