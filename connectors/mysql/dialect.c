/* What MySQL and MariaDB compute as we do. Left out are the division of numerics and the arithmetic of
 * floats, which round or overflow in other ways, and all that needs to know about letters. */
#include "connectors/mysql/dialect.h"

#define CALL "$0($*)"

/* The two servers differ on whether rounding adds zeros. */
static bool drops_digits(const Expression *call) {
    return call_has_integer(call, 1, 0, call->arguments.items[0]->type.scale);
}

static bool widens_float(const Expression *call) {
    return call->type.id == TYPE_DOUBLE;
}

/* MySQL searches under the collation of the searched text alone, and a literal's is blind to case. */
static bool searches_no_literal(const Expression *call) {
    return call->arguments.items[0]->kind != EXPRESSION_CONSTANT;
}

static bool has_format(const Expression *call, const char *format) {
    const Expression *given = call->arguments.items[1];
    return given->kind == EXPRESSION_CONSTANT && !given->value.is_null &&
           given->value.string.length == strlen(format) &&
           memcmp(string_data(&given->value.string), format, strlen(format)) == 0;
}

static bool formats_month(const Expression *call) {
    return has_format(call, "YYYY-MM");
}

static bool formats_day(const Expression *call) {
    return has_format(call, "YYYY-MM-DD");
}

#define FIELD(unit, text)                                                          \
    {.names = "extract",                                                           \
     .arguments = "sd st sz",                                                      \
     .form = "CAST(" text " AS DECIMAL(4))",                                       \
     .rule = RULE_TIME_FUNCTION,                                                   \
     .units = (unit)},                                                             \
    {                                                                              \
        .names = "date_part", .arguments = "sd st sz", .form = "(" text " + 0e0)", \
        .rule = RULE_TIME_FUNCTION, .units = (unit)                                \
    }
#define TRUNCATION(unit, text)                                                             \
    {                                                                                      \
        .names = "date_trunc", .arguments = "st sz", .form = "CAST(" text " AS DATETIME)", \
        .rule = RULE_TIME_FUNCTION, .units = (unit)                                        \
    }

static const FunctionForm functions[] = {
    /* The source's character values have no padding to take off. */
    {.names = "cast",
     .arguments = "i>i n>n s>s c>s b>i",
     .form = "$1",
     .rule = RULE_CAST,
     .admits = call_has_no_modifier},
    {.names = "cast", .arguments = "f>f", .form = "$1", .rule = RULE_CAST, .admits = widens_float},
    {.names = "cast",
     .arguments = "i>n",
     .form = "CAST($1 AS DECIMAL(20))",
     .rule = RULE_CAST,
     .admits = call_has_no_modifier},
    {.names = "cast", .arguments = "n>i", .form = "CAST(ROUND($1) AS SIGNED)", .rule = RULE_CAST},
    /* The addition drops the zeros of ZEROFILL. */
    {.names = "cast",
     .arguments = "i>s",
     .form = "CAST($1 + 0 AS CHAR)",
     .rule = RULE_CAST,
     .admits = call_has_no_modifier},
    {.names = "cast",
     .arguments = "d>t d>z t>z z>t",
     .form = "CAST($1 AS DATETIME(6))",
     .rule = RULE_CAST,
     .admits = call_has_no_modifier},
    {.names = "cast", .arguments = "t>d z>d", .form = "CAST($1 AS DATE)", .rule = RULE_CAST},

    /* One unsigned operand would make a negative result an error. */
    {.names = "+ - * %",
     .arguments = "ii",
     .form = "(CAST($1 AS SIGNED) $0 CAST($2 AS SIGNED))",
     .rule = RULE_INTEGER_ARITHMETIC},
    {.names = "/",
     .arguments = "ii",
     .form = "(CAST($1 AS SIGNED) DIV CAST($2 AS SIGNED))",
     .rule = RULE_INTEGER_ARITHMETIC},
    {.names = "mod", .arguments = "ii", .form = "MOD($1, $2)", .rule = RULE_INTEGER_ARITHMETIC},
    {.names = "-", .arguments = "i", .form = "(- CAST($1 AS SIGNED))", .rule = RULE_INTEGER_ARITHMETIC},
    {.names = "abs", .arguments = "i", .form = CALL, .rule = RULE_INTEGER_ARITHMETIC},
    {.names = "+ - *", .arguments = "nn", .form = "($1 $0 $2)", .rule = RULE_NUMERIC_ARITHMETIC},
    {.names = "-", .arguments = "n", .form = "(- $1)", .rule = RULE_NUMERIC_ARITHMETIC},
    {.names = "abs round", .arguments = "n", .form = CALL, .rule = RULE_NUMERIC_ARITHMETIC},
    {.names = "trunc", .arguments = "n", .form = "TRUNCATE($1, 0)", .rule = RULE_NUMERIC_ARITHMETIC},
    {.names = "ceil ceiling floor",
     .arguments = "n",
     .form = "CAST($0($1) AS DECIMAL(65))",
     .rule = RULE_NUMERIC_ARITHMETIC},
    {.names = "round",
     .arguments = "ni",
     .form = CALL,
     .rule = RULE_NUMERIC_ARITHMETIC,
     .admits = drops_digits},
    {.names = "trunc",
     .arguments = "ni",
     .form = "TRUNCATE($*)",
     .rule = RULE_NUMERIC_ARITHMETIC,
     .admits = drops_digits},

    {.names = "||", .arguments = "ss", .form = "CONCAT($*)", .rule = RULE_TEXT_FUNCTION},
    {.names = "length char_length character_length",
     .arguments = "s c",
     .form = "CHAR_LENGTH($1)",
     .rule = RULE_TEXT_FUNCTION},
    {.names = "octet_length", .arguments = "s y", .form = "LENGTH($1)", .rule = RULE_TEXT_FUNCTION},
    {.names = "strpos position",
     .arguments = "ss",
     .form = "LOCATE($2, $1)",
     .rule = RULE_TEXT_FUNCTION,
     .admits = searches_no_literal},
    {.names = "starts_with ^@",
     .arguments = "ss",
     .form = "(LOCATE($2, $1) = 1)",
     .rule = RULE_TEXT_FUNCTION,
     .admits = searches_no_literal},
    {.names = "substr substring left right",
     .arguments = "si sii",
     .form = CALL,
     .rule = RULE_TEXT_FUNCTION,
     .admits = call_takes_plain_part},
    {.names = "ltrim rtrim reverse", .arguments = "s", .form = CALL, .rule = RULE_TEXT_FUNCTION},
    /* MariaDB looks at the replacement only if it finds something to replace. */
    {.names = "replace",
     .arguments = "sss",
     .form = "CASE WHEN $3 IS NOT NULL THEN REPLACE($*) END",
     .rule = RULE_TEXT_FUNCTION},
    {.names = "btrim", .arguments = "s", .form = "TRIM($1)", .rule = RULE_TEXT_FUNCTION},

    {.names = "+ -", .arguments = "di", .form = "($1 $0 INTERVAL $2 DAY)", .rule = RULE_TIME_FUNCTION},
    {.names = "-", .arguments = "dd", .form = "DATEDIFF($*)", .rule = RULE_TIME_FUNCTION},
    FIELD("year quarter month day hour minute", "$U($2)"),
    FIELD("dow", "DAYOFWEEK($2) - 1"),
    FIELD("isodow", "WEEKDAY($2) + 1"),
    FIELD("doy", "DAYOFYEAR($2)"),
    FIELD("week", "WEEK($2, 3)"),
    TRUNCATION("year", "DATE_FORMAT($2, '%Y-01-01')"),
    TRUNCATION("quarter", "DATE_FORMAT($2, '%Y-%m-01') - INTERVAL ((MONTH($2) - 1) % 3) MONTH"),
    TRUNCATION("month", "DATE_FORMAT($2, '%Y-%m-01')"),
    TRUNCATION("week", "DATE($2) - INTERVAL WEEKDAY($2) DAY"),
    TRUNCATION("day", "DATE($2)"),
    TRUNCATION("hour", "DATE_FORMAT($2, '%Y-%m-%d %H:00')"),
    TRUNCATION("minute", "DATE_FORMAT($2, '%Y-%m-%d %H:%i')"),
    {.names = "to_char",
     .arguments = "ts zs",
     .form = "DATE_FORMAT($1, '%Y-%m')",
     .rule = RULE_TIME_FUNCTION,
     .admits = formats_month},
    {.names = "to_char",
     .arguments = "ts zs",
     .form = "DATE_FORMAT($1, '%Y-%m-%d')",
     .rule = RULE_TIME_FUNCTION,
     .admits = formats_day},
    {0},
};

static const FunctionForm aggregates[] = {
    STANDARD_AGGREGATES,
    {.names = "sum", .arguments = "i n", .form = CALL, .rule = RULE_SUM},
    /* Without COALESCE, MySQL converts a column's character set twice when it groups in a temporary table. */
    {.names = "min max", .arguments = "s", .form = "$0(COALESCE($1))", .rule = RULE_MIN_MAX},
    {.names = "min max", .arguments = "*", .form = CALL, .rule = RULE_MIN_MAX},
    {.names = "bool_and every", .arguments = "b", .form = "min($1)", .rule = RULE_OTHER_AGGREGATE},
    {.names = "bool_or", .arguments = "b", .form = "max($1)", .rule = RULE_OTHER_AGGREGATE},
    {.names = "first_value last_value", .arguments = "*", .form = CALL, .rule = RULE_WINDOW},
    {.names = "ntile nth_value lag lead",
     .arguments = "* *i",
     .form = CALL,
     .rule = RULE_WINDOW,
     .admits = call_has_plain_count},
    {0},
};

static const ColumnForm computed_text[FLAVOR_COUNT] = {
    [FLAVOR_MARIADB] = {.exact = MYSQL_AS_UTF8 " COLLATE utf8mb4_nopad_bin", .nullness = "$"},
    [FLAVOR_MYSQL] = {.exact = MYSQL_AS_UTF8 " COLLATE utf8mb4_0900_bin", .nullness = "$"},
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
    .case_blind_like = MYSQL_AS_UTF8 " COLLATE utf8mb4_general_ci LIKE",
    .not_distinct = "<=>",
    .has_limit = true,
    .list_limit = 10000,
    .is_in_utc = true,
    .decimal_digits = 65,
    .functions = functions,
    .aggregates = aggregates,
    .computed =
        {
            [TYPE_BOOLEAN] = &plain_column_form,
            [TYPE_SMALLINT] = &plain_column_form,
            [TYPE_INTEGER] = &plain_column_form,
            [TYPE_BIGINT] = &plain_column_form,
            [TYPE_REAL] = &plain_column_form,
            [TYPE_DOUBLE] = &plain_column_form,
            [TYPE_NUMERIC] = &plain_column_form,
            [TYPE_DATE] = &plain_column_form,
            [TYPE_TIMESTAMP] = &plain_column_form,
            [TYPE_TIMESTAMPTZ] = &plain_column_form,
        },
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

Dialect *mysql_dialect_create(Flavor flavor, Arena *arena) {
    Dialect *dialect = arena_copy(arena, &mysql_dialect, sizeof *dialect);
    if (flavor == FLAVOR_OLD_MYSQL) {
        dialect->rules &= ~(RULE_BIT(RULE_WINDOW) | RULE_BIT(RULE_WINDOW_FRAME));
    } else {
        dialect->computed[TYPE_TEXT] = dialect->computed[TYPE_VARCHAR] = &computed_text[flavor];
        dialect->computed[TYPE_CHARACTER] = &computed_text[flavor];
    }
    return dialect;
}
