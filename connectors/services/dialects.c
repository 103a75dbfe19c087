/* The services' dialects. All leave out arithmetic and functions, whose rounding and overflow depend on
 * declared precisions and on settings; windows, whose required clauses vary; and strings other than plain
 * ASCII, which not every driver passes on intact. */
#include "connectors/services/dialects.h"

#define COMMON_RULES                                                                                        \
    (RULE_BIT(RULE_INTEGER_COMPARISON) | RULE_BIT(RULE_NUMERIC_COMPARISON) | RULE_BIT(RULE_TEXT_EQUALITY) | \
     RULE_BIT(RULE_TIME_COMPARISON) | RULE_BIT(RULE_NULL_TEST) | RULE_BIT(RULE_IN_LIST) |                   \
     RULE_BIT(RULE_CASE) | RULE_BIT(RULE_COUNT_AGGREGATE) | RULE_BIT(RULE_SUM) | RULE_BIT(RULE_MIN_MAX) |   \
     RULE_BIT(RULE_DISTINCT_AGGREGATE) | RULE_BIT(RULE_DERIVED_TABLE) | RULE_BIT(RULE_INNER_JOIN) |         \
     RULE_BIT(RULE_GROUPING) | RULE_BIT(RULE_SORT) | RULE_BIT(RULE_LIMIT))

#define COMMON_FIELDS .needs_plain_strings = true, .list_limit = 1000, .decimal_digits = 38

#define COMPUTED_NUMBERS                                                       \
    [TYPE_SMALLINT] = &plain_column_form, [TYPE_INTEGER] = &plain_column_form, \
    [TYPE_BIGINT] = &plain_column_form, [TYPE_NUMERIC] = &plain_column_form

#define EXTREMES \
    { .names = "min max", .arguments = "*", .form = "$0($1)", .rule = RULE_MIN_MAX }
#define SUM(types, text) \
    { .names = "sum", .arguments = (types), .form = (text), .rule = RULE_SUM }
/* A sum of integers would otherwise have their type, and overflow or wrap where ours does not. */
#define WIDE_INTEGER_SUM SUM("i", "sum(CAST($1 AS DECIMAL(38, 0)))")

enum {
    /* Where two decimals are compared in a common type of 38 digits, this leaves room for a column's. */
    SHORT_DECIMAL_LENGTH = 12
};

/* An empty collation takes off any that the column has, which leaves the order of code points. */
static const ColumnForm uncollated_text = {
    .exact = "COLLATE($, '')", .nullness = "$", .equality = FIDELITY_SUPERSET};

static const FunctionForm sqlserver_aggregates[] = {
    {.names = "count", .arguments = "", .form = "count_big(*)", .rule = RULE_COUNT_AGGREGATE},
    {.names = "count", .arguments = "*", .form = "count_big($1)", .rule = RULE_COUNT_AGGREGATE},
    WIDE_INTEGER_SUM,
    SUM("n", "sum($1)"),
    EXTREMES,
    {0},
};

/* Synapse's too, whose dedicated pools have no OFFSET. */
const Dialect sqlserver_dialect = {
    COMMON_FIELDS,
    .rules = COMMON_RULES | RULE_BIT(RULE_LEFT_JOIN) | RULE_BIT(RULE_EXISTS),
    .identifier_quote = '"',
    .limit_syntax = LIMIT_SYNTAX_TOP,
    .null_order = NULL_ORDER_FIRST,
    .decimal_literal_length = SHORT_DECIMAL_LENGTH,
    .aggregates = sqlserver_aggregates,
    .computed = {COMPUTED_NUMBERS, [TYPE_DATE] = &plain_column_form, [TYPE_TIMESTAMP] = &plain_column_form},
    .literals = {COMMON_LITERALS, [TYPE_NUMERIC] = {.form = "$"},
                 [TYPE_DATE] = {.form = "CAST($ AS date)", .is_quoted = true},
                 [TYPE_TIMESTAMP] = {.form = "CAST($ AS datetime2)", .is_quoted = true}},
};

/* Where all numbers are decimals of 38 digits. */
static const FunctionForm decimal_aggregates[] = {STANDARD_AGGREGATES, SUM("i n", "sum($1)"), EXTREMES, {0}};

/* As text it would follow the session's format. */
static const ColumnForm oracle_timestamp = {.fetched =
                                                "TO_CHAR(CAST($ AS TIMESTAMP), 'YYYY-MM-DD HH24:MI:SS.FF6')",
                                            .exact = "$",
                                            .nullness = "$",
                                            .equality = FIDELITY_EXACT,
                                            .order = FIDELITY_EXACT};

const Dialect oracle_dialect = {
    COMMON_FIELDS,
    .rules = COMMON_RULES | RULE_BIT(RULE_LEFT_JOIN) | RULE_BIT(RULE_EXISTS) | RULE_BIT(RULE_OFFSET),
    .identifier_quote = '"',
    .limit_syntax = LIMIT_SYNTAX_FETCH,
    .null_order = NULL_ORDER_LAST,
    .has_nulls_clause = true,
    .aggregates = decimal_aggregates,
    .computed = {COMPUTED_NUMBERS, [TYPE_TIMESTAMP] = &oracle_timestamp},
    .literals = {COMMON_LITERALS, [TYPE_NUMERIC] = {.form = "$"},
                 [TYPE_TIMESTAMP] = {.form = "TIMESTAMP $", .is_quoted = true}},
};

/* A setting decides how many digits a sum of decimals has. */
static const FunctionForm teradata_aggregates[] = {STANDARD_AGGREGATES, WIDE_INTEGER_SUM, EXTREMES, {0}};

/* It compares a date with a timestamp by the day alone, and has no TOP in a subquery. */
const Dialect teradata_dialect = {
    COMMON_FIELDS,
    .rules = COMMON_RULES | RULE_BIT(RULE_LEFT_JOIN),
    .identifier_quote = '"',
    .limit_syntax = LIMIT_SYNTAX_TOP,
    .null_order = NULL_ORDER_FIRST,
    .decimal_literal_length = SHORT_DECIMAL_LENGTH,
    .aggregates = teradata_aggregates,
    .computed = {COMPUTED_NUMBERS, [TYPE_DATE] = &plain_column_form},
    .literals = {COMMON_LITERALS, [TYPE_NUMERIC] = {.form = "$"},
                 [TYPE_DATE] = {.form = "DATE $", .is_quoted = true}},
};

static const FunctionForm widening_aggregates[] = {
    STANDARD_AGGREGATES, WIDE_INTEGER_SUM, SUM("n", "sum($1)"), EXTREMES, {0}};

/* This and those after it refuse some correlated subqueries, so they are sent none. */
const Dialect redshift_dialect = {
    COMMON_FIELDS,
    .rules = COMMON_RULES | RULE_BIT(RULE_LEFT_JOIN) | RULE_BIT(RULE_OFFSET),
    .identifier_quote = '"',
    .has_nulls_clause = true,
    .decimal_literal_length = SHORT_DECIMAL_LENGTH,
    .aggregates = widening_aggregates,
    .computed = {COMPUTED_NUMBERS, [TYPE_DATE] = &plain_column_form, [TYPE_TIMESTAMP] = &plain_column_form},
    .literals =
        {COMMON_LITERALS, [TYPE_NUMERIC] = {.form = "$"}, [TYPE_DATE] = {.form = "DATE $", .is_quoted = true},
         [TYPE_TIMESTAMP] = {.form = "TIMESTAMP $", .is_quoted = true}},
};

const Dialect snowflake_dialect = {
    COMMON_FIELDS,
    .rules = COMMON_RULES | RULE_BIT(RULE_LEFT_JOIN) | RULE_BIT(RULE_OFFSET) | RULE_BIT(RULE_TEXT_ORDER) |
             RULE_BIT(RULE_LIKE),
    .identifier_quote = '"',
    .pattern_syntax = PATTERN_LIKE,
    .has_nulls_clause = true,
    .aggregates = decimal_aggregates,
    .computed = {COMPUTED_NUMBERS, [TYPE_DATE] = &plain_column_form, [TYPE_TIMESTAMP] = &plain_column_form,
                 [TYPE_TEXT] = &uncollated_text},
    .literals = {COMMON_LITERALS, [TYPE_NUMERIC] = {.form = "$"},
                 [TYPE_DATE] = {.form = "CAST($ AS DATE)", .is_quoted = true},
                 [TYPE_TIMESTAMP] = {.form = "CAST($ AS TIMESTAMP_NTZ)", .is_quoted = true}},
};

static const FunctionForm bigquery_aggregates[] = {
    STANDARD_AGGREGATES, SUM("i n", "sum(CAST($1 AS BIGNUMERIC))"), EXTREMES, {0}};

/* A bare 1.5 is a float there. Its outer joins need an equality, and its LIKE has no ESCAPE. */
const Dialect bigquery_dialect = {
    COMMON_FIELDS,
    .rules = COMMON_RULES | RULE_BIT(RULE_OFFSET) | RULE_BIT(RULE_TEXT_ORDER),
    .identifier_quote = '`',
    .backslash = BACKSLASH_ONLY_ESCAPE,
    .has_nulls_clause = true,
    .aggregates = bigquery_aggregates,
    .computed = {COMPUTED_NUMBERS, [TYPE_DATE] = &plain_column_form, [TYPE_TIMESTAMP] = &plain_column_form,
                 [TYPE_TEXT] = &uncollated_text},
    .literals = {COMMON_LITERALS, [TYPE_NUMERIC] = {.form = "BIGNUMERIC $", .is_quoted = true},
                 [TYPE_DATE] = {.form = "DATE $", .is_quoted = true},
                 [TYPE_TIMESTAMP] = {.form = "DATETIME $", .is_quoted = true}},
};

const Dialect databricks_dialect = {
    COMMON_FIELDS,
    .rules = COMMON_RULES | RULE_BIT(RULE_LEFT_JOIN),
    .identifier_quote = '`',
    .backslash = BACKSLASH_ONLY_ESCAPE,
    .has_nulls_clause = true,
    .decimal_literal_length = SHORT_DECIMAL_LENGTH,
    .aggregates = widening_aggregates,
    .computed = {COMPUTED_NUMBERS, [TYPE_DATE] = &plain_column_form},
    .literals = {COMMON_LITERALS, [TYPE_NUMERIC] = {.form = "$"},
                 [TYPE_DATE] = {.form = "DATE $", .is_quoted = true}},
};
