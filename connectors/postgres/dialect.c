/* What PostgreSQL computes as we do. Left out is what depends on a setting, a locale or a table of time
 * zones. A text operand is always under a collation with the rules of "C". */
#include "connectors/postgres/dialect.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    /* From this release on, extract gives a numeric, and numerics may be infinite. */
    FIRST_MODERN_RELEASE = 14,
    VERSIONS_PER_RELEASE = 10000,
    PLAIN_PATTERN_MAXIMUM_BYTES = 200,
    PLAIN_SCALE_MAXIMUM = 1000,
};

#define INFIX "($1 $0 $2)"
#define PREFIX "($0 $1)"
#define CALL "$0($*)"
/* The name alone would be a keyword with a syntax of its own. */
#define QUALIFIED "pg_catalog.$0($*)"
#define CONVERSION "CAST($1 AS $T)"
/* A difference that overflows wraps around there, so it is made to fail as ours does. The sum that fails
 * names both operands, or it would be computed beforehand if the first is a constant. */
#define CHECKED_DIFFERENCE                                    \
    "CASE WHEN ($1 >= $2) <> ($1 - $2 >= interval '0') THEN " \
    "$1 + (($1 - $2) * 0 + interval '300000 years') - $2 "    \
    "ELSE $1 - $2 END"

static bool knows_only_ascii(const Expression *call) {
    return call->function->knows_only_ascii;
}

/* NULL unless the second argument is a constant. */
static const StringView *constant_pattern(const Expression *call) {
    const Expression *pattern = call->arguments.items[1];
    return pattern->kind == EXPRESSION_CONSTANT && !pattern->value.is_null ? &pattern->value.string : NULL;
}

/* A pattern that ends in its escape is an error there. */
static bool has_whole_pattern(const Expression *call) {
    const StringView *pattern = constant_pattern(call);
    return pattern != NULL && (pattern->length == 0 || string_data(pattern)[pattern->length - 1] != '\\');
}

static bool has_whole_ascii_pattern(const Expression *call) {
    return knows_only_ascii(call) && has_whole_pattern(call);
}

static bool has_format_of_digits(const Expression *call) {
    const StringView *format = constant_pattern(call);
    TRY(format != NULL && format->length <= PLAIN_PATTERN_MAXIMUM_BYTES);
    for (size_t at = 0; at < format->length; at++) {
        TRY(strchr("YQMWDHIS124-/:. ", string_data(format)[at]) != NULL);
    }
    return true;
}

static bool is_plain_character(char byte) {
    return isalnum((unsigned char)byte) || strchr(" _,:;@/%#=<>'\"", byte) != NULL;
}

/* `at` is just after "[". Returns the place of the "]", or NULL unless all before it is plain. */
static const char *skip_plain_set(const char *at) {
    at += *at == '^';
    do {
        TRY(isalnum((unsigned char)*at) || *at == ' ' || *at == '_');
        TRY(at[1] != '-' || (isalnum((unsigned char)at[2]) && at[2] >= at[0]));
        at += at[1] == '-' ? strlen("a-z") : 1;
    } while (*at != ']');
    return at;
}

/* Whether a regular expression is valid, and has nothing that a locale or another matcher could change: only
 * ASCII characters, sets of them, "\d", ".", anchors, groups, "|" and the three simple repetitions. */
static bool has_plain_expression(const Expression *call) {
    const StringView *pattern = constant_pattern(call);
    char text[PLAIN_PATTERN_MAXIMUM_BYTES + 1] = {0};
    TRY(pattern != NULL && pattern->length < sizeof text);
    memcpy(text, string_data(pattern), pattern->length);
    int depth = 0;
    bool can_repeat = false;
    for (const char *at = text; *at != '\0'; at++) {
        bool is_repetition = strchr("*+?", *at) != NULL;
        depth += (*at == '(') - (*at == ')');
        TRY(depth >= 0 && (can_repeat || !is_repetition));
        can_repeat = !is_repetition && strchr("(|^$", *at) == NULL;
        if (*at == '[') {
            TRY(at = skip_plain_set(at + 1));
        } else if (*at == '\\') {
            at++;
            TRY(ispunct((unsigned char)*at) || *at == 'd');
        } else if (strncmp(at, "(?:", strlen("(?:")) == 0) {
            at += strlen("?:");
        } else {
            TRY(is_plain_character(*at) || strchr("*+?()|^$.-", *at) != NULL);
        }
    }
    return depth == 0;
}

/* Releases differ in what they do with a larger one. */
static bool has_small_scale(const Expression *call) {
    return call_has_integer(call, 1, -PLAIN_SCALE_MAXIMUM, PLAIN_SCALE_MAXIMUM);
}

static bool is_ordered(const Expression *call) {
    return call->aggregate.order_count > 0;
}

static bool has_valid_fraction(const Expression *call) {
    const Expression *fraction = call->arguments.items[0];
    return fraction->kind == EXPRESSION_CONSTANT && !fraction->value.is_null && fraction->value.real >= 0 &&
           fraction->value.real <= 1;
}

static const FunctionForm functions[] = {
    {.names = "cast",
     .arguments = "i>i i>n i>f n>n n>i n>f f>f f>i f>n b>i i>b",
     .form = CONVERSION,
     .rule = RULE_CAST},
    {.names = "cast",
     .arguments = "s>s s>c c>s c>c i>s n>s b>s u>s j>s",
     .form = CONVERSION,
     .rule = RULE_CAST},
    {.names = "cast",
     .arguments = "d>t d>z t>d t>t t>z t>h z>d z>t z>z z>h h>h h>v",
     .form = CONVERSION,
     .rule = RULE_CAST},
    {.names = "cast",
     .arguments = "s>i s>n s>f s>b s>u j>i j>n j>f j>b",
     .form = CONVERSION,
     .rule = RULE_CAST,
     .varies_by_release = true},
    {.names = "greatest least",
     .arguments = "*+",
     .form = CALL,
     .rule = RULE_CASE,
     .admits = call_has_no_modifier},
    {.names = "greatest least", .arguments = "*+", .form = "CAST($0($*) AS $T)", .rule = RULE_CASE},

    {.names = "is_in_bitmap",
     .arguments = "iiiy",
     .form = "CASE WHEN $1 BETWEEN $2 AND $3 THEN get_bit($4, CAST($1 - $2 AS integer)) = 1 END",
     .rule = RULE_IN_LIST},

    {.names = "+ - * / % & | # << >>", .arguments = "ii", .form = INFIX, .rule = RULE_INTEGER_ARITHMETIC},
    {.names = "+ - ~ @", .arguments = "i", .form = PREFIX, .rule = RULE_INTEGER_ARITHMETIC},
    {.names = "abs mod gcd lcm", .arguments = "i ii", .form = CALL, .rule = RULE_INTEGER_ARITHMETIC},
    {.names = "+ - * / %", .arguments = "nn", .form = INFIX, .rule = RULE_NUMERIC_ARITHMETIC},
    {.names = "+ - @", .arguments = "n", .form = PREFIX, .rule = RULE_NUMERIC_ARITHMETIC},
    {.names = "abs sign ceil ceiling floor round trunc mod div scale min_scale trim_scale",
     .arguments = "n nn",
     .form = CALL,
     .rule = RULE_NUMERIC_ARITHMETIC},
    {.names = "round trunc",
     .arguments = "ni",
     .form = CALL,
     .rule = RULE_NUMERIC_ARITHMETIC,
     .admits = has_small_scale},
    {.names = "sqrt width_bucket",
     .arguments = "n nnni",
     .form = CALL,
     .rule = RULE_NUMERIC_ARITHMETIC,
     .varies_by_release = true},
    /* The last digit of the other functions of floats depends on the server's C library. */
    {.names = "+ - * /", .arguments = "ff", .form = INFIX, .rule = RULE_FLOAT_ARITHMETIC},
    {.names = "+ - @ |/", .arguments = "f", .form = PREFIX, .rule = RULE_FLOAT_ARITHMETIC},
    {.names = "abs sign ceil ceiling floor round trunc sqrt degrees radians",
     .arguments = "f",
     .form = CALL,
     .rule = RULE_FLOAT_ARITHMETIC},

    {.names = "|| ^@", .arguments = "ss", .form = INFIX, .rule = RULE_TEXT_FUNCTION},
    {.names = "length char_length character_length octet_length bit_length ascii md5 reverse",
     .arguments = "s c y",
     .form = CALL,
     .rule = RULE_TEXT_FUNCTION},
    {.names = "btrim ltrim rtrim strpos starts_with replace translate split_part",
     .arguments = "s ss sss ssi",
     .form = CALL,
     .rule = RULE_TEXT_FUNCTION},
    {.names = "substr substring left right lpad rpad",
     .arguments = "si sii sis",
     .form = CALL,
     .rule = RULE_TEXT_FUNCTION},
    {.names = "position overlay", .arguments = "ss ssi ssii", .form = QUALIFIED, .rule = RULE_TEXT_FUNCTION},
    {.names = "||", .arguments = "si is sn ns", .form = INFIX, .rule = RULE_TEXT_FUNCTION},
    {.names = "concat concat_ws", .arguments = "s+", .form = CALL, .rule = RULE_TEXT_FUNCTION},
    {.names = "chr to_hex", .arguments = "i", .form = CALL, .rule = RULE_TEXT_FUNCTION},
    {.names = "upper lower initcap",
     .arguments = "s",
     .form = "$0($1 COLLATE \"C\")",
     .rule = RULE_TEXT_FUNCTION,
     .admits = knows_only_ascii},
    {.names = "~~* !~~*",
     .arguments = "ss cs",
     .form = "($1 COLLATE \"C\" $0 $2)",
     .rule = RULE_TEXT_FUNCTION,
     .admits = has_whole_ascii_pattern},
    {.names = "upper lower",
     .arguments = "s",
     .form = "($0($1 COLLATE \"C.utf8\") COLLATE \"C\")",
     .rule = RULE_LETTER_CASE},
    {.names = "~~* !~~*",
     .arguments = "ss cs",
     .form = "($1 COLLATE \"C.utf8\" $0 $2)",
     .rule = RULE_LETTER_CASE,
     .admits = has_whole_pattern},
    {.names = "~ !~",
     .arguments = "ss cs",
     .form = INFIX,
     .rule = RULE_REGULAR_EXPRESSION,
     .admits = has_plain_expression},

    {.names = "+ -",
     .arguments = "di id dd dv vd tv vt zv vz dh hd hh",
     .form = INFIX,
     .rule = RULE_TIME_FUNCTION},
    {.names = "extract", .arguments = "sd st sz sh", .form = QUALIFIED, .rule = RULE_TIME_FUNCTION},
    {.names = "date_part date_trunc", .arguments = "sd st sz sh", .form = CALL, .rule = RULE_TIME_FUNCTION},
    {.names = "isfinite make_date", .arguments = "d t z iii", .form = CALL, .rule = RULE_TIME_FUNCTION},
    {.names = "to_char",
     .arguments = "ts zs",
     .form = CALL,
     .rule = RULE_TIME_FUNCTION,
     .admits = has_format_of_digits},
    /* Later releases have infinite intervals. */
    {.names = "-",
     .arguments = "tt zz",
     .form = CHECKED_DIFFERENCE,
     .rule = RULE_TIME_FUNCTION,
     .varies_by_release = true},
    {.names = "+ -", .arguments = "vv", .form = INFIX, .rule = RULE_TIME_FUNCTION, .varies_by_release = true},
    {.names = "extract date_part date_trunc",
     .arguments = "sv",
     .form = QUALIFIED,
     .rule = RULE_TIME_FUNCTION,
     .varies_by_release = true},

    {.names = "-> ->> ? @> <@", .arguments = "js ji jj", .form = INFIX, .rule = RULE_OTHER_FUNCTION},
    {.names = "jsonb_typeof jsonb_array_length jsonb_exists jsonb_extract_path jsonb_extract_path_text",
     .arguments = "j js+",
     .form = CALL,
     .rule = RULE_OTHER_FUNCTION},
    {.names = "num_nulls num_nonnulls", .arguments = "*+", .form = CALL, .rule = RULE_OTHER_FUNCTION},
    {0},
};

static const FunctionForm aggregates[] = {
    STANDARD_AGGREGATES,
    {.names = "sum avg", .arguments = "i n f v", .form = CALL, .rule = RULE_SUM},
    {.names = "min max", .arguments = "*", .form = CALL, .rule = RULE_MIN_MAX},
    {.names = "bool_and bool_or every bit_and bit_or",
     .arguments = "b i",
     .form = CALL,
     .rule = RULE_OTHER_AGGREGATE},
    {.names = "var_pop var_samp variance stddev_pop stddev_samp stddev",
     .arguments = "i n f",
     .form = CALL,
     .rule = RULE_OTHER_AGGREGATE},
    {.names = "corr covar_pop covar_samp regr_count regr_avgx regr_avgy regr_intercept regr_r2 regr_slope",
     .arguments = "ff",
     .form = CALL,
     .rule = RULE_OTHER_AGGREGATE},
    {.names = "regr_sxx regr_sxy regr_syy", .arguments = "ff", .form = CALL, .rule = RULE_OTHER_AGGREGATE},
    {.names = "string_agg",
     .arguments = "ss",
     .form = CALL,
     .rule = RULE_OTHER_AGGREGATE,
     .admits = is_ordered},
    {.names = "mode", .arguments = "", .form = CALL, .rule = RULE_OTHER_AGGREGATE},
    {.names = "percentile_cont percentile_disc",
     .arguments = "f",
     .form = CALL,
     .rule = RULE_OTHER_AGGREGATE,
     .admits = has_valid_fraction},
    {.names = "percent_rank cume_dist", .arguments = "", .form = CALL, .rule = RULE_WINDOW},
    {.names = "first_value last_value lag lead", .arguments = "* *i *i*", .form = CALL, .rule = RULE_WINDOW},
    {.names = "ntile nth_value",
     .arguments = "i *i",
     .form = CALL,
     .rule = RULE_WINDOW,
     .admits = call_has_plain_count},
    {0},
};

/* It is under "C" or the database's own collation, which is always deterministic. */
static const ColumnForm computed_text = {
    .exact = "$ COLLATE \"C\"", .nullness = "$", .equality = FIDELITY_EXACT, .collation = "C"};
/* Its strings sort by the database's collation. */
static const ColumnForm computed_jsonb = {.operand = "$", .nullness = "$", .equality = FIDELITY_EXACT};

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
    .case_blind_like = "CAST($ AS text) COLLATE \"C\" ILIKE",
    .not_distinct = "IS NOT DISTINCT FROM",
    .has_limit = true,
    .has_postgres_values = true,
    .list_limit = 100000,
    .is_in_utc = true,
    .has_long_strings = true,
    .is_our_release = true,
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
            [TYPE_BYTEA] = &plain_column_form,
            [TYPE_DATE] = &plain_column_form,
            [TYPE_TIME] = &plain_column_form,
            [TYPE_TIMESTAMP] = &plain_column_form,
            [TYPE_TIMESTAMPTZ] = &plain_column_form,
            [TYPE_INTERVAL] = &plain_column_form,
            [TYPE_UUID] = &plain_column_form,
            [TYPE_TEXT] = &computed_text,
            [TYPE_VARCHAR] = &computed_text,
            [TYPE_CHARACTER] = &computed_text,
            [TYPE_JSONB] = &computed_jsonb,
        },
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
            [TYPE_JSONB] = {.form = "$::jsonb", .is_quoted = true},
            [TYPE_UUID] = {.form = "$::uuid", .is_quoted = true},
        },
};

Dialect *postgres_dialect_create(const char *const *server, Arena *arena) {
    Dialect *dialect = arena_copy(arena, &postgres_dialect, sizeof *dialect);
    long release = strtol(server[SERVER_VERSION], NULL, 10) / VERSIONS_PER_RELEASE;
    dialect->is_our_release = release == strtol(POSTGRESQL_VERSION, NULL, 10);
    if (release < FIRST_MODERN_RELEASE) {
        dialect->rules &=
            ~(RULE_BIT(RULE_INTEGER_ARITHMETIC) | RULE_BIT(RULE_NUMERIC_ARITHMETIC) |
              RULE_BIT(RULE_TEXT_FUNCTION) | RULE_BIT(RULE_TIME_FUNCTION) | RULE_BIT(RULE_OTHER_AGGREGATE));
    }
    if (strcmp(server[SERVER_HIDES_FUNCTIONS], "true") == 0) {
        dialect->functions = NULL;
    }
    if (strcmp(server[SERVER_HAS_UNICODE_CASE], "true") != 0) {
        dialect->rules &= ~RULE_BIT(RULE_LETTER_CASE);
    }
    if (strcmp(server[SERVER_IS_UTF8], "true") != 0) {
        dialect->needs_plain_strings = true;
        dialect->literals[TYPE_JSONB].form = NULL;
        dialect->computed[TYPE_TEXT] = dialect->computed[TYPE_VARCHAR] = NULL;
        dialect->computed[TYPE_CHARACTER] = dialect->computed[TYPE_JSONB] = NULL;
    }
    return dialect;
}
