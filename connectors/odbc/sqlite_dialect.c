/* What SQLite computes as we do, which is only with text and with integers of its own making. */
#include "connectors/odbc/sqlite.h"

#define CALL "$0($*)"

/* A sum of wider integers could overflow, which is an error there. */
static bool sums_as_bigint(const Expression *call) {
    return call->type.id == TYPE_BIGINT;
}

static const FunctionForm functions[] = {
    {.names = "cast",
     .arguments = "i>i s>s b>i",
     .form = "$1",
     .rule = RULE_CAST,
     .admits = call_has_no_modifier},
    {.names = "+ - * / %", .arguments = "ii", .form = "($1 $0 $2)", .rule = RULE_INTEGER_ARITHMETIC},
    {.names = "||", .arguments = "ss", .form = "($1 || $2)", .rule = RULE_TEXT_FUNCTION},
    {.names = "length char_length character_length",
     .arguments = "s",
     .form = "length($1)",
     .rule = RULE_TEXT_FUNCTION},
    {.names = "strpos position", .arguments = "ss", .form = "instr($*)", .rule = RULE_TEXT_FUNCTION},
    {.names = "starts_with ^@", .arguments = "ss", .form = "(instr($*) = 1)", .rule = RULE_TEXT_FUNCTION},
    {.names = "substr substring",
     .arguments = "si sii",
     .form = "substr($*)",
     .rule = RULE_TEXT_FUNCTION,
     .admits = call_takes_plain_part},
    {.names = "left",
     .arguments = "si",
     .form = "substr($1, 1, $2)",
     .rule = RULE_TEXT_FUNCTION,
     .admits = call_takes_plain_part},
    {.names = "ltrim rtrim", .arguments = "s ss", .form = CALL, .rule = RULE_TEXT_FUNCTION},
    {.names = "btrim", .arguments = "s ss", .form = "trim($*)", .rule = RULE_TEXT_FUNCTION},
    {0},
};

static const FunctionForm aggregates[] = {
    STANDARD_AGGREGATES,
    {.names = "sum", .arguments = "i", .form = CALL, .rule = RULE_SUM, .admits = sums_as_bigint},
    {.names = "min max", .arguments = "*", .form = CALL, .rule = RULE_MIN_MAX},
    {.names = "first_value last_value", .arguments = "*", .form = CALL, .rule = RULE_WINDOW},
    {.names = "ntile nth_value lag lead",
     .arguments = "* *i",
     .form = CALL,
     .rule = RULE_WINDOW,
     .admits = call_has_plain_count},
    {0},
};

static const ColumnForm computed_integer = {.fetched = "quote($)",
                                            .exact = "$",
                                            .nullness = "$",
                                            .equality = FIDELITY_EXACT,
                                            .order = FIDELITY_EXACT,
                                            .encoding = ENCODING_SQLITE_LITERAL};

const ColumnForm sqlite_text_form = {.fetched = SQLITE_TEXT_LITERAL,
                                     .exact = "$ COLLATE BINARY",
                                     .nullness = "$",
                                     .encoding = ENCODING_SQLITE_LITERAL};

/* SQLite keeps decimals as doubles and times as text, and does not always read a double exactly. */
const Dialect sqlite_dialect = {
    .rules = ALL_RULES & ~RULE_BIT(RULE_FULL_JOIN),
    .null_order = NULL_ORDER_FIRST,
    .identifier_quote = '"',
    .has_bare_select = true,
    .pattern_syntax = PATTERN_GLOB,
    .case_blind_like = "$ LIKE",
    .not_distinct = "IS",
    .has_limit = true,
    .list_limit = 10000,
    .has_long_strings = true,
    .functions = functions,
    .aggregates = aggregates,
    .computed =
        {
            [TYPE_BOOLEAN] = &computed_integer,
            [TYPE_SMALLINT] = &computed_integer,
            [TYPE_INTEGER] = &computed_integer,
            [TYPE_BIGINT] = &computed_integer,
            [TYPE_TEXT] = &sqlite_text_form,
            [TYPE_VARCHAR] = &sqlite_text_form,
        },
    .literals =
        {
            [TYPE_BOOLEAN] = {.form = "$"},
            COMMON_LITERALS,
            [TYPE_NAME] = {.form = "$", .is_quoted = true},
        },
};
