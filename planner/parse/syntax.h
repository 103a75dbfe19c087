/* syntax.h: a query as it was written, before any name or type is looked up. The tree lives in an
 * arena and never changes once built, so it can be bound many times. It carries every clause that
 * the parser accepted: what it has no place for was refused. A `position` is a byte of the parsed
 * text, counted from 1 as in Error, or 0 where the grammar keeps none. Names that a query defines
 * are plain strings; names that it looks up are Names, which know whether they were quoted.
 *
 * PostgreSQL's grammar has already reduced some spellings to others:
 *
 *   a LIKE b, NOT LIKE, ILIKE, NOT ILIKE    the operators ~~, !~~, ~~* and !~~*
 *   ... ESCAPE e                            the pattern becomes like_escape(b, e)
 *   a SIMILAR TO b                          a ~ similar_to_escape(b)
 *   EXTRACT(year FROM d)                    extract('year', d)
 *   SUBSTRING, POSITION, TRIM, OVERLAY      substring, position, btrim, ltrim, rtrim, overlay
 *   t AT TIME ZONE z                        timezone(z, t)
 *   DATE '2020-01-01', INTERVAL '3' MONTH   casts of string literals
 *   -5, -1.5                                negative literals
 *   a NOT IN (SELECT ...)                   NOT (a = ANY (SELECT ...))
 *   TABLE t                                 SELECT * FROM t
 *
 * The qualifier pg_catalog is dropped from functions, operators, types and collations; any other is
 * an error. */
#pragma once

#include "catalog/name.h"

typedef struct Syntax Syntax;
typedef struct SyntaxFrom SyntaxFrom;
typedef struct SyntaxQuery SyntaxQuery;

typedef ARRAY(const Syntax *) SyntaxList;

typedef struct SyntaxType {
    const char *name; /* as in pg_type: "int4", "bpchar" */
    /* The numbers in "numeric(15, 2)". For an interval: PostgreSQL's mask of fields, then the precision. */
    ARRAY(int32_t) modifiers;
    int position;
} SyntaxType;

typedef enum SyntaxKind {
    SYNTAX_NULL,
    SYNTAX_BOOLEAN,   /* `integer` is 0 or 1 */
    SYNTAX_INTEGER,   /* `integer` */
    SYNTAX_NUMBER,    /* `text`: it has a point or an exponent, or its digits do not fit in 32 bits */
    SYNTAX_STRING,    /* `text`, valid UTF-8 */
    SYNTAX_PARAMETER, /* `integer`, as written after the $ */
    SYNTAX_COLUMN,    /* `names`: its qualifiers, if any, then the column */
    SYNTAX_STAR,      /* `names`: the qualifiers before the *, if any */

    SYNTAX_OPERATOR,       /* `text` on two arguments, or before one; != is given as <> */
    SYNTAX_CALL,           /* `text` on the arguments, with `call` */
    SYNTAX_VALUE_FUNCTION, /* `text`: "current_date", "user"...; `integer` is the precision, or -1 */
    SYNTAX_CAST,           /* one argument, to `type` */
    SYNTAX_COLLATE,        /* one argument; `text` names the collation */
    SYNTAX_ROW,

    SYNTAX_AND, /* two or more arguments */
    SYNTAX_OR,
    SYNTAX_NOT,
    SYNTAX_CASE, /* the arguments are WHEN and THEN in turn, with `choice` */
    SYNTAX_COALESCE,
    SYNTAX_NULLIF,
    SYNTAX_GREATEST,
    SYNTAX_LEAST,

    /* Each of these may have `is_negated`. */
    SYNTAX_IN_LIST, /* the value, then the list */
    SYNTAX_BETWEEN, /* the value, then the two bounds */
    SYNTAX_BETWEEN_SYMMETRIC,
    SYNTAX_IS_DISTINCT,
    SYNTAX_IS_NULL,
    SYNTAX_IS_TRUE,
    SYNTAX_IS_FALSE,
    SYNTAX_IS_UNKNOWN,

    /* Each of these has `query`. */
    SYNTAX_EXISTS,
    SYNTAX_SCALAR_SUBQUERY,
    SYNTAX_ANY_SUBQUERY, /* one argument, which may be a row, compared by the operator `text` */
    SYNTAX_ALL_SUBQUERY,
} SyntaxKind;

/* An expression. */
struct Syntax {
    SyntaxKind kind;
    int position; /* of its own token: for a + b, the operator's */
    bool is_negated;
    int32_t integer;
    const char *text;
    SyntaxList arguments;
    union {
        NameList names;
        SyntaxType type;
        const SyntaxQuery *query;
        struct {
            StringList argument_names; /* one per argument; NULL unless written as name => value */
            const Syntax *filter;      /* or NULL */
            bool is_star;              /* count(*) */
            bool is_distinct;
        } call;
        struct {
            const Syntax *subject;   /* NULL in CASE WHEN ... */
            const Syntax *otherwise; /* or NULL */
        } choice;
    };
};

/* Where the expression begins, which is where PostgreSQL points for most errors about it. */
int syntax_start(const Syntax *expression);

typedef struct SyntaxAlias {
    const char *name; /* NULL if there is none */
    StringList columns;
} SyntaxAlias;

typedef enum SyntaxFromKind {
    SYNTAX_FROM_TABLE,
    SYNTAX_FROM_SUBQUERY,
    SYNTAX_FROM_FUNCTION,
    SYNTAX_FROM_JOIN,
} SyntaxFromKind;

typedef enum SyntaxJoinKind {
    SYNTAX_JOIN_INNER, /* a CROSS JOIN if it has no condition of any kind */
    SYNTAX_JOIN_LEFT,
    SYNTAX_JOIN_RIGHT,
    SYNTAX_JOIN_FULL,
} SyntaxJoinKind;

typedef struct SyntaxJoin {
    SyntaxJoinKind kind;
    const SyntaxFrom *left;
    const SyntaxFrom *right;
    const Syntax *condition; /* ON, or NULL */
    NameList using_columns;
    const char *using_alias; /* USING (...) AS name, or NULL */
    bool is_natural;
} SyntaxJoin;

struct SyntaxFrom {
    SyntaxFromKind kind;
    int position;
    SyntaxAlias alias;
    bool is_lateral; /* as written */
    union {
        QualifiedName table;
        const SyntaxQuery *subquery;
        const Syntax *function; /* a call, or a form that reads like one, such as COALESCE */
        SyntaxJoin join;
    };
};

typedef struct SyntaxTarget {
    const Syntax *expression; /* may be a star */
    const char *alias;        /* or NULL */
    int position;
} SyntaxTarget;

typedef struct SyntaxSelect {
    bool is_distinct; /* over all columns; false with DISTINCT ON */
    SyntaxList distinct_on;
    ARRAY(SyntaxTarget) targets; /* may be empty */
    ARRAY(const SyntaxFrom *) from;
    const Syntax *where; /* or NULL */
    SyntaxList group_by;
    const Syntax *having; /* or NULL */
} SyntaxSelect;

typedef struct SyntaxOrder {
    const Syntax *expression;
    bool is_descending;
    bool nulls_first; /* the default is already applied */
} SyntaxOrder;

typedef enum SyntaxMaterialization {
    SYNTAX_MATERIALIZE_DEFAULT,
    SYNTAX_MATERIALIZE_ALWAYS,
    SYNTAX_MATERIALIZE_NEVER,
} SyntaxMaterialization;

/* One entry of a WITH clause. */
typedef struct SyntaxCommonTable {
    SyntaxAlias alias;
    const SyntaxQuery *query;
    SyntaxMaterialization materialization;
    int position;
} SyntaxCommonTable;

typedef enum SyntaxQueryKind {
    SYNTAX_QUERY_SELECT, /* `select` */
    SYNTAX_QUERY_VALUES, /* `rows`, whose lengths have not been compared */
    SYNTAX_QUERY_UNION,  /* this and the rest: `set` */
    SYNTAX_QUERY_INTERSECT,
    SYNTAX_QUERY_EXCEPT,
} SyntaxQueryKind;

struct SyntaxQuery {
    SyntaxQueryKind kind;
    ARRAY(SyntaxCommonTable) with;
    union {
        SyntaxSelect select;
        ARRAY(SyntaxList) rows;
        struct {
            const SyntaxQuery *left;
            const SyntaxQuery *right;
            bool is_all;
        } set;
    };
    ARRAY(SyntaxOrder) order_by;
    const Syntax *limit; /* either may be NULL; LIMIT ALL is a null literal */
    const Syntax *offset;
};
