/* syntax.h: which clauses of SELECT a kind of source has, and how it spells them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum LimitSyntax {
    LIMIT_SYNTAX_LIMIT, /* LIMIT n OFFSET m */
    LIMIT_SYNTAX_FETCH, /* OFFSET m ROWS FETCH FIRST n ROWS ONLY */
    LIMIT_SYNTAX_TOP,   /* SELECT TOP n, with no offset */
} LimitSyntax;

typedef enum NullOrder {
    NULL_ORDER_HIGHEST, /* as in PostgreSQL; these three have NULLS FIRST and NULLS LAST */
    NULL_ORDER_LOWEST,
    NULL_ORDER_UNKNOWN,
    NULL_ORDER_ALWAYS_LOWEST,
} NullOrder;

typedef enum FullJoinSupport {
    FULL_JOIN_NONE,
    FULL_JOIN_ON_EQUALITY, /* one of its conditions must equate the two sides */
} FullJoinSupport;

typedef struct SelectSyntax {
    LimitSyntax limit;
    const char *no_limit; /* the count that goes with a lone OFFSET, if it needs one */
    NullOrder null_order;
    FullJoinSupport full_join;
    bool has_subqueries;       /* correlated EXISTS, with any condition and wherever a condition may be */
    bool has_windows;          /* with ROWS frames, and RANGE frames that have no offset */
    bool has_all_frames;       /* GROUPS, EXCLUDE, and RANGE with an offset */
    bool has_shared_queries;   /* WITH name AS MATERIALIZED */
    bool has_values;           /* (VALUES ...) t (a, b) */
    bool has_nested_joins;     /* a LEFT JOIN (b JOIN c ON ...) ON ... */
    bool has_computed_having;  /* HAVING may repeat any expression of GROUP BY */
    bool has_nested_top;       /* a derived table may have a limit */
    bool can_group_by_ordinal; /* and must, where it does not see that two expressions are the same */
    const char *one_row;       /* the table for a SELECT that needs none, if it must have one */
    size_t table_limit;        /* the most tables in one query */
    size_t column_limit;       /* the most columns in one SELECT */
    size_t sort_bytes;         /* how much of a string it looks at when it sorts; 0 for all */
} SelectSyntax;

extern const SelectSyntax postgres_syntax;
extern const SelectSyntax mysql_syntax;
extern const SelectSyntax sqlite_syntax;
extern const SelectSyntax sqlserver_syntax;
extern const SelectSyntax oracle_syntax;
extern const SelectSyntax teradata_syntax;
extern const SelectSyntax redshift_syntax;
extern const SelectSyntax snowflake_syntax;
extern const SelectSyntax bigquery_syntax;
extern const SelectSyntax databricks_syntax;
extern const SelectSyntax hyper_syntax;
