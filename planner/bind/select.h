/* select.h: one SELECT while it is bound. Its clauses are first bound against the columns of FROM, in
 * the order in which PostgreSQL does it, since that decides which error is reported and what type a
 * parameter gets. Then the plan is stacked up:
 *
 *   FROM → WHERE → GROUP BY → HAVING → windows → QUALIFY → select list → DISTINCT → ORDER BY
 *        → DISTINCT ON → LIMIT
 *
 * A set-returning call is computed as late as it can be: just before the first step that needs it.
 */
#pragma once

#include "planner/bind/relation.h"

typedef ARRAY(size_t) TargetNumbers;

typedef struct Ordering {
    size_t target;
    AggregateOrder order;
    int position;
} Ordering;

/* A target that holds a subquery, which only its text can match. */
typedef struct WrittenTarget {
    const Syntax *syntax;
    size_t number;
} WrittenTarget;

typedef struct Select {
    const SyntaxSelect *syntax; /* an empty one for the clauses after VALUES or a set operation */
    Scope scope;
    /* The select list, followed by hidden targets for what only other clauses sort or group by. */
    NamedColumnList targets;
    ColumnIndex visible; /* the select list alone */
    /* Filled on demand. An entry's count is the number of the first target with that value, plus one. */
    ExpressionTable by_value;
    size_t indexed_count;
    ARRAY(WrittenTarget) with_subqueries;
    Bitset aggregated; /* the targets that hold an aggregate of this query */
    Bitset windowed;   /* and those that hold a window function */

    const Expression *where; /* each is NULL or empty if the clause is missing */
    TargetNumbers group_by;
    const Expression **key_of_target; /* once the aggregation is built: its column, or NULL */
    const Expression *having;
    const Expression *qualify;
    ARRAY(Ordering) order_by;
    TargetNumbers distinct_on;
    LimitPlan limit;
    bool with_ties;
} Select;

/* targets.c */

MUST_USE bool bind_targets(Select *select, Error *error);
/* The target that an item of ORDER BY, GROUP BY or DISTINCT ON stands for, by name, by position or as
 * an expression, for which one may be added. It is readable and has a type. */
MUST_USE bool select_find_target(Select *select, const Syntax *item, Clause clause, size_t *number,
                                 Error *error);
/* Makes sure of those two things. */
MUST_USE bool select_require_value(Select *select, size_t number, Error *error);
/* Also that its values can be told apart. */
MUST_USE bool select_require_equality(Select *select, size_t number, int position, Error *error);
/* For when a clause did not match what it had to. PostgreSQL also matches a subquery with a part of a target,
 * or with one that is spelled otherwise, so if that may be the cause this makes the error a 0A000. */
void select_blame_subqueries(const Select *select, Error *error);

/* grouping.c */

MUST_USE bool bind_group_by(Select *select, Error *error);
/* Adds the aggregation, if the query has one, and rewrites the targets and HAVING to use its results. */
MUST_USE Plan *select_apply_grouping(Select *select, Plan *input, Error *error);

/* grouping_sets.c */

struct GroupingCall {
    LocatedList arguments;
    const Expression *result;
};

/* Gives the aggregation its sets, and computes the calls of GROUPING() above it. */
MUST_USE Plan *select_apply_grouping_sets(const Select *select, Plan *aggregation, const Definitions *keys,
                                          Error *error);

/* ordering.c */

MUST_USE bool bind_order_by(Select *select, const SyntaxQuery *syntax, Error *error);
MUST_USE bool bind_distinct(Select *select, Error *error);
MUST_USE bool bind_distinct_on(Select *select, SyntaxList items, Error *error);
/* The targets that ORDER BY and DISTINCT ON use. */
Bitset select_sorted_targets(const Select *select);
/* Adds those two clauses, once their targets are columns of `input`, and gives the keys of the order. */
MUST_USE Plan *select_apply_ordering(const Select *select, Plan *input, SortKeyList *keys, Error *error);

/* limit.c */

MUST_USE bool bind_limit(Select *select, const SyntaxQuery *syntax, Error *error);
/* `order` is that of the input. */
Plan *select_apply_limit(const Select *select, Plan *input, SortKeyList order);
