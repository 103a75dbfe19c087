/* A key that is a constant, or is computed from other keys, tells no rows apart. It is computed afterwards,
 * once for each group. */
#include "planner/optimize/properties.h"
#include "planner/optimize/rules.h"

enum {
    /* Looking up every part of an expression takes time that grows with the square of its size. */
    KEY_NODE_LIMIT = 64
};

typedef struct Keys {
    Query *query;
    ExpressionTable columns; /* for the expression of each key that others may rest on, its column */
} Keys;

static const Expression *from_keys(const Expression *expression, void *context);

/* NULL if it needs a column of the input. */
static const Expression *from_other_keys(Keys *keys, const Expression *expression) {
    TRY(expression->kind != EXPRESSION_COLUMN);
    return expression_map_arguments(keys->query->arena, expression, from_keys, keys);
}

static const Expression *from_keys(const Expression *expression, void *context) {
    Keys *keys = context;
    const Expression *computed = from_other_keys(keys, expression);
    const ExpressionEntry *entry = expression_table_find(&keys->columns, expression);
    return computed != NULL || entry == NULL ? computed : entry->value;
}

static bool is_candidate(const Expression *key) {
    return expression_is_small(key, KEY_NODE_LIMIT) && !expression_is_volatile(key);
}

static Plan *remove_derived(Query *query, Plan *plan) {
    if (plan->kind != PLAN_AGGREGATE || plan->aggregate.keys.count < 2) {
        return plan;
    }
    Keys keys = {.query = query};
    FOR_EACH (key, plan->aggregate.keys) {
        if (is_candidate(key.expression) && !type_has_many_spellings(key.expression->type)) {
            expression_table_find_or_add(query->arena, &keys.columns, key.expression)->value =
                query_column(query, key.column);
        }
    }
    AssignmentList kept = {0};
    AssignmentList derived = {0};
    FOR_EACH (key, plan->aggregate.keys) {
        const Expression *value =
            is_candidate(key.expression) ? from_other_keys(&keys, key.expression) : NULL;
        /* An assignment that nothing uses would be dropped, and its error with it. */
        if (value != NULL && (!expression_can_fail(value) || query_uses_column(query, key.column))) {
            ARRAY_PUSH(query->arena, &derived, (Assignment){.column = key.column, .expression = value});
        } else {
            ARRAY_PUSH(query->arena, &kept, key);
        }
    }
    /* Without keys it would make a row out of none. */
    if (kept.count == 0) {
        return plan;
    }
    plan->aggregate.keys = kept;
    return plan_project(query->arena, plan, derived);
}

Plan *derived_keys_remove(Query *query, Plan *plan) {
    return plan_rewrite_upward(query, plan, remove_derived);
}
