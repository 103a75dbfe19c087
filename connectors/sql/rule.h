/* rule.h: the kinds of work that may be sent to a source. A dialect lists those that it has, and a
 * connection can have some of them turned off. */
#pragma once

#include "base/arena.h"

typedef enum Rule {
    /* Comparisons, IN, and the grouping and sorting of values, by their type. */
    RULE_INTEGER_COMPARISON,
    RULE_NUMERIC_COMPARISON,
    RULE_FLOAT_COMPARISON,
    RULE_TEXT_EQUALITY,
    RULE_TEXT_ORDER,
    RULE_TIME_COMPARISON,
    RULE_OTHER_COMPARISON,
    RULE_NULL_TEST,
    RULE_NOT_DISTINCT,
    RULE_IN_LIST,
    RULE_LIKE,

    RULE_BOOLEAN_VALUE, /* a condition can stand where a value does, and the other way round */
    RULE_CASE,          /* COALESCE too */
    RULE_CAST,
    RULE_INTEGER_ARITHMETIC,
    RULE_NUMERIC_ARITHMETIC,
    RULE_FLOAT_ARITHMETIC,
    RULE_TEXT_FUNCTION,
    RULE_LETTER_CASE,
    RULE_REGULAR_EXPRESSION,
    RULE_TIME_FUNCTION,
    RULE_OTHER_FUNCTION,

    RULE_COUNT_AGGREGATE,
    RULE_SUM,
    RULE_MIN_MAX,
    RULE_OTHER_AGGREGATE,
    RULE_DISTINCT_AGGREGATE,

    RULE_DERIVED_TABLE, /* a SELECT in FROM */
    RULE_INNER_JOIN,
    RULE_LEFT_JOIN,
    RULE_FULL_JOIN,
    RULE_EXISTS, /* semi, anti and mark joins */
    RULE_GROUPING,
    RULE_SORT,
    RULE_LIMIT,
    RULE_OFFSET,
    RULE_UNION,
    RULE_WINDOW,
    RULE_WINDOW_FRAME, /* any but the default one */
    RULE_COUNT,
} Rule;

typedef uint64_t RuleSet;

#define RULE_BIT(rule) ((RuleSet)1 << (rule))
#define ALL_RULES (RULE_BIT(RULE_COUNT) - 1)

/* As users see it: "text_order". */
const char *rule_name(Rule rule);
/* RULE_COUNT if there is none of that name. */
Rule rule_find(const char *name);
