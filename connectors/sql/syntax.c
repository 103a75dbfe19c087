#include "connectors/sql/syntax.h"

const SelectSyntax postgres_syntax = {
    .full_join = FULL_JOIN_ON_EQUALITY,
    .has_subqueries = true,
    .has_windows = true,
    .has_all_frames = true,
    .has_shared_queries = true,
    .has_values = true,
    .has_nested_joins = true,
    .has_computed_having = true,
    .has_nested_top = true,
    .table_limit = 100,
    .column_limit = 1600,
};

const SelectSyntax mysql_syntax = {
    .no_limit = "18446744073709551615",
    .null_order = NULL_ORDER_ALWAYS_LOWEST,
    .has_subqueries = true,
    .has_windows = true,
    .has_nested_joins = true,
    .has_nested_top = true,
    .table_limit = 61,
    .column_limit = 1000,
    .sort_bytes = 1024,
};

const SelectSyntax sqlite_syntax = {
    .no_limit = "-1",
    .null_order = NULL_ORDER_LOWEST,
    .has_subqueries = true,
    .has_windows = true,
    .has_computed_having = true,
    .has_nested_top = true,
    .table_limit = 64,
    .column_limit = 2000,
};

/* The rest follow their manuals, and leave out whatever those do not make certain. */
#define CAUTIOUS_LIMITS .table_limit = 32, .column_limit = 1000

const SelectSyntax sqlserver_syntax = {
    .limit = LIMIT_SYNTAX_TOP,
    .null_order = NULL_ORDER_ALWAYS_LOWEST,
    .has_subqueries = true,
    .has_nested_top = true,
    CAUTIOUS_LIMITS,
};

const SelectSyntax oracle_syntax = {
    .limit = LIMIT_SYNTAX_FETCH,
    .has_subqueries = true,
    .has_nested_top = true,
    .one_row = "dual",
    CAUTIOUS_LIMITS,
};

const SelectSyntax teradata_syntax = {
    .limit = LIMIT_SYNTAX_TOP,
    .null_order = NULL_ORDER_ALWAYS_LOWEST,
    CAUTIOUS_LIMITS,
};

#define WAREHOUSE_SYNTAX \
    { .null_order = NULL_ORDER_UNKNOWN, .has_nested_top = true, CAUTIOUS_LIMITS }

const SelectSyntax redshift_syntax = WAREHOUSE_SYNTAX;
const SelectSyntax snowflake_syntax = WAREHOUSE_SYNTAX;
const SelectSyntax bigquery_syntax = WAREHOUSE_SYNTAX;
const SelectSyntax databricks_syntax = WAREHOUSE_SYNTAX;
const SelectSyntax hyper_syntax = WAREHOUSE_SYNTAX;
