#include "connectors/sql/dialect.h"

#define COMMON_LITERALS                                                                             \
    [TYPE_SMALLINT] = {.form = "$"}, [TYPE_INTEGER] = {.form = "$"}, [TYPE_BIGINT] = {.form = "$"}, \
    [TYPE_TEXT] = {.form = "$", .is_quoted = true}, [TYPE_VARCHAR] = {.form = "$", .is_quoted = true}

/* PostgreSQL gives a bare string the type of the column that it is compared with. */
const Dialect postgres_dialect = {
    .rules = ALL_RULES,
    .null_order = NULL_ORDER_LAST,
    .has_nulls_clause = true,
    .has_nested_joins = true,
    .has_bare_select = true,
    .has_postgres_clauses = true,
    .identifier_quote = '"',
    .backslash = BACKSLASH_ESCAPE_STRING,
    .pattern_syntax = PATTERN_LIKE,
    .not_distinct = "IS NOT DISTINCT FROM",
    .has_limit = true,
    .has_postgres_values = true,
    .list_limit = 100000,
    .literals =
        {
            [TYPE_BOOLEAN] = {.form = "$"},
            COMMON_LITERALS,
            [TYPE_REAL] = {.form = "$::real", .is_quoted = true},
            [TYPE_DOUBLE] = {.form = "$::double precision", .is_quoted = true},
            [TYPE_NUMERIC] = {.form = "$::numeric", .is_quoted = true},
            [TYPE_CHARACTER] = {.form = "$", .is_quoted = true},
            [TYPE_NAME] = {.form = "$", .is_quoted = true},
            [TYPE_BYTEA] = {.form = "$::bytea", .is_quoted = true},
            [TYPE_DATE] = {.form = "$::date", .is_quoted = true},
            [TYPE_TIME] = {.form = "$::time", .is_quoted = true},
            [TYPE_TIMESTAMP] = {.form = "$::timestamp", .is_quoted = true},
            [TYPE_TIMESTAMPTZ] = {.form = "$::timestamptz", .is_quoted = true},
            [TYPE_INTERVAL] = {.form = "$::interval", .is_quoted = true},
            [TYPE_UUID] = {.form = "$::uuid", .is_quoted = true},
        },
};

const Dialect mysql_dialect = {
    .rules = ALL_RULES & ~RULE_BIT(RULE_FULL_JOIN),
    .null_order = NULL_ORDER_FIRST,
    .has_nested_joins = true,
    .has_bare_select = true,
    .sort_bytes = 1024,
    .identifier_quote = '`',
    .backslash = BACKSLASH_HEXADECIMAL,
    .pattern_syntax = PATTERN_LIKE,
    .not_distinct = "<=>",
    .has_limit = true,
    .list_limit = 10000,
    .literals =
        {
            [TYPE_BOOLEAN] = {.form = "$"},
            COMMON_LITERALS,
            [TYPE_REAL] = {.form = "$"},
            [TYPE_DOUBLE] = {.form = "$"},
            [TYPE_NUMERIC] = {.form = "$"},
            [TYPE_CHARACTER] = {.form = "$", .is_quoted = true},
            [TYPE_NAME] = {.form = "$", .is_quoted = true},
            [TYPE_BYTEA] = {.form = "x$", .is_quoted = true},
            [TYPE_DATE] = {.form = "DATE $", .is_quoted = true},
            [TYPE_TIMESTAMP] = {.form = "TIMESTAMP $", .is_quoted = true},
            [TYPE_TIMESTAMPTZ] = {.form = "TIMESTAMP $", .is_quoted = true},
        },
};

/* SQLite keeps decimals as doubles and times as text, and does not always read a double exactly. */
const Dialect sqlite_dialect = {
    .rules = ALL_RULES & ~RULE_BIT(RULE_FULL_JOIN),
    .null_order = NULL_ORDER_FIRST,
    .identifier_quote = '"',
    .has_bare_select = true,
    .pattern_syntax = PATTERN_GLOB,
    .not_distinct = "IS",
    .has_limit = true,
    .list_limit = 10000,
    .literals =
        {
            COMMON_LITERALS,
            [TYPE_NAME] = {.form = "$", .is_quoted = true},
        },
};

const Dialect unknown_dialect = {
    .rules = RULE_BIT(RULE_INTEGER_COMPARISON) | RULE_BIT(RULE_TEXT_EQUALITY) | RULE_BIT(RULE_NULL_TEST) |
             RULE_BIT(RULE_IN_LIST),
    .identifier_quote = '"',
    .needs_plain_strings = true,
    .list_limit = 1000,
    .literals =
        {
            COMMON_LITERALS,
        },
};

const ColumnForm plain_column_form = {
    .exact = "$", .nullness = "$", .equality = FIDELITY_EXACT, .order = FIDELITY_EXACT};
