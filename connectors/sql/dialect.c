#include "connectors/sql/dialect.h"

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
