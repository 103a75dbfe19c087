/* The engine hashes the test of a mark join only if that is one equality and all there is. Any other would
 * try every pair of rows, since a null makes a difference there. But a pair without nulls is equal or plainly
 * not, so the test is the OR of three: the equal pairs, those with a null on the right, and those with one on
 * the left. */
#include "planner/optimize/properties.h"
#include "planner/optimize/reuse.h"
#include "planner/optimize/rules.h"

typedef struct Test {
    ExpressionList equalities;
    ExpressionList left_nulls; /* for each, whether its side is null */
    ExpressionList right_nulls;
} Test;

/* False unless the test is made of equalities, and the join has no key that narrows the pairs down. */
static bool find_test(Arena *arena, const Plan *join, Test *test) {
    TRY(plan_is_join(join, JOIN_MARK) && join->join.mark_condition != NULL && !node_is_volatile(join));
    expression_split_and(arena, join->join.mark_condition, &test->equalities);
    TRY(test->equalities.count + join->join.conditions.count > 1);
    Bitset left = plan_output_columns(arena, plan_left(join));
    Bitset right = plan_output_columns(arena, plan_right(join));
    JoinKey key;
    FOR_EACH (condition, join->join.conditions) {
        TRY(!join_key_from_condition(arena, condition, left, right, &key) ||
            key.left->type.id == TYPE_BOOLEAN);
    }
    FOR_EACH (equality, test->equalities) {
        TRY(join_key_from_condition(arena, equality, left, right, &key) && !key.nulls_match &&
            expression_is_harmless(equality));
        ARRAY_PUSH(arena, &test->left_nulls, expression_is_null(arena, key.left));
        ARRAY_PUSH(arena, &test->right_nulls, expression_is_null(arena, key.right));
    }
    return bitset_is_empty(plan_open_recursions(arena, join));
}

/* The join again, over the pairs for which `conditions` hold too, and with columns of its own on the right.
 */
static Plan *join_again(Query *query, const Plan *join, Plan *left, ExpressionList conditions,
                        Substitution *renames) {
    Plan *again = plan_copy_node(query->arena, join);
    again->inputs.items[0] = left;
    again->inputs.items[1] = plan_read_again(query, plan_right(join), renames);
    again->join.mark = query_copy_column(query, join->join.mark);
    ARRAY_EXTEND(query->arena, &again->join.conditions, conditions);
    substitution_apply_to_node(renames, again);
    return again;
}

static Plan *split_join(Query *query, Plan *join) {
    Arena *arena = query->arena;
    Test test = {0};
    if (query->reads_foreign_rows || !find_test(arena, join, &test)) {
        return join;
    }
    /* Only a left row with a null finds this key, and so the others are spared the pairs. */
    AssignmentList constants = {0};
    const Expression *truth =
        query_column(query, assign_new_column(query, &constants, "true", expression_boolean(arena, true)));
    const Expression *has_left_null =
        expression_compare(arena, COMPARE_EQUAL, expression_or(arena, test.left_nulls), truth);
    join->inputs.items[1] = plan_share(query, plan_project(arena, plan_right(join), constants), "tested");

    Plan *equal = join_again(query, join, plan_left(join), test.equalities, &(Substitution){.query = query});
    equal->join.mark_condition = NULL;
    Substitution renames = {.query = query};
    Plan *right_null = join_again(query, join, equal, (ExpressionList){0}, &renames);
    right_null->inputs.items[1] =
        plan_filter(arena, plan_right(right_null),
                    EXPRESSIONS(arena, substitution_apply(&renames, expression_or(arena, test.right_nulls))));
    Plan *left_null = join_again(query, join, right_null, EXPRESSIONS(arena, has_left_null),
                                 &(Substitution){.query = query});

    ExpressionList marks =
        EXPRESSIONS(arena, query_column(query, equal->join.mark), query_column(query, right_null->join.mark),
                    query_column(query, left_null->join.mark));
    AssignmentList mark = {0};
    ARRAY_PUSH(arena, &mark,
               (Assignment){.column = join->join.mark, .expression = expression_or(arena, marks)});
    return plan_project(arena, left_null, mark);
}

Plan *mark_joins_split(Query *query, Plan *plan) {
    return plan_rewrite_upward(query, plan, split_join);
}
