#include "connectors/sql/rule.h"

#include <string.h>

static const char *const names[RULE_COUNT] = {
    [RULE_INTEGER_COMPARISON] = "integer_comparison",
    [RULE_NUMERIC_COMPARISON] = "numeric_comparison",
    [RULE_FLOAT_COMPARISON] = "float_comparison",
    [RULE_TEXT_EQUALITY] = "text_equality",
    [RULE_TEXT_ORDER] = "text_order",
    [RULE_TIME_COMPARISON] = "time_comparison",
    [RULE_OTHER_COMPARISON] = "other_comparison",
    [RULE_NULL_TEST] = "null_test",
    [RULE_NOT_DISTINCT] = "not_distinct",
    [RULE_IN_LIST] = "in_list",
    [RULE_LIKE] = "like",
    [RULE_BOOLEAN_VALUE] = "boolean_value",
    [RULE_CASE] = "case",
    [RULE_CAST] = "cast",
    [RULE_INTEGER_ARITHMETIC] = "integer_arithmetic",
    [RULE_NUMERIC_ARITHMETIC] = "numeric_arithmetic",
    [RULE_FLOAT_ARITHMETIC] = "float_arithmetic",
    [RULE_TEXT_FUNCTION] = "text_function",
    [RULE_LETTER_CASE] = "letter_case",
    [RULE_REGULAR_EXPRESSION] = "regular_expression",
    [RULE_TIME_FUNCTION] = "time_function",
    [RULE_OTHER_FUNCTION] = "other_function",
    [RULE_COUNT_AGGREGATE] = "count_aggregate",
    [RULE_SUM] = "sum",
    [RULE_MIN_MAX] = "min_max",
    [RULE_OTHER_AGGREGATE] = "other_aggregate",
    [RULE_DISTINCT_AGGREGATE] = "distinct_aggregate",
    [RULE_DERIVED_TABLE] = "derived_table",
    [RULE_INNER_JOIN] = "inner_join",
    [RULE_LEFT_JOIN] = "left_join",
    [RULE_FULL_JOIN] = "full_join",
    [RULE_EXISTS] = "exists",
    [RULE_GROUPING] = "grouping",
    [RULE_SORT] = "sort",
    [RULE_LIMIT] = "limit",
    [RULE_OFFSET] = "offset",
    [RULE_UNION] = "union",
    [RULE_WINDOW] = "window",
    [RULE_WINDOW_FRAME] = "window_frame",
};

const char *rule_name(Rule rule) {
    return names[rule];
}

Rule rule_find(const char *name) {
    Rule rule = 0;
    while (rule < RULE_COUNT && strcmp(names[rule], name) != 0) {
        rule++;
    }
    return rule;
}
