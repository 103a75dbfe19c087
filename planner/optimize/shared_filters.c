/* A row that none of a shared plan's readers keeps need not be computed. The readers' conditions are ORed,
 * and what follows from that for each column alone goes into the plan, where it can sink apart from the rest.
 */
#include "planner/optimize/properties.h"
#include "planner/optimize/rules.h"
#include "planner/optimize/simplify.h"

typedef struct Wanted {
    Query *query;
    const SharedPlan *shared;
    ExpressionList alternatives; /* one for each reader, on the shared plan's own columns */
} Wanted;

static void collect_readers(Wanted *wanted, const Plan *plan, ExpressionList conditions) {
    Query *query = wanted->query;
    if (plan->kind == PLAN_SHARED && plan->shared.source == wanted->shared) {
        Substitution renames = {.query = query};
        FOR_EACH (scanned, plan->shared.columns) {
            substitution_rename(&renames, scanned.column, wanted->shared->columns.items[scanned.position]);
        }
        ARRAY_PUSH(query->arena, &wanted->alternatives,
                   substitution_apply(&renames, expression_and(query->arena, conditions)));
    }
    FOR_EACH (input, plan->inputs) {
        collect_readers(wanted, input, plan->kind == PLAN_FILTER ? plan->conditions : (ExpressionList){0});
    }
}

static void filter_shared(Query *query, SharedPlan *shared) {
    Arena *arena = query->arena;
    Wanted wanted = {.query = query, .shared = shared};
    collect_readers(&wanted, query->root, (ExpressionList){0});
    FOR_EACH (other, query->shared) {
        collect_readers(&wanted, other->plan, (ExpressionList){0});
    }
    const Expression *any = expression_or(arena, wanted.alternatives);
    Bitset columns = expression_columns(arena, any);
    ExpressionList conditions = {0};
    FOR_EACH_BIT (column, columns) {
        const Expression *weaker =
            condition_weaken_to(arena, any, expression_columns(arena, query_column(query, column)));
        if (weaker != NULL && !expression_is_boolean(weaker, true)) {
            ARRAY_PUSH(arena, &conditions, weaker);
        }
    }
    if (conditions.count > 0) {
        shared->plan = push_down_conditions(
            query, outer_joins_reduce(query, plan_filter(arena, shared->plan, conditions)));
    }
}

void shared_filters_add(Query *query) {
    for (size_t index = query->shared.count; index-- > 0;) {
        if (!query->shared.items[index]->must_materialize) {
            filter_shared(query, query->shared.items[index]);
        }
    }
}
