/* A row that none of a shared plan's readers keeps need not be computed. The readers' conditions are ORed,
 * and what follows from that for each column alone goes into the plan, where it can sink apart from the rest.
 */
#include "base/map.h"
#include "planner/optimize/rules.h"
#include "planner/optimize/simplify.h"

/* Notes for each shared plan, by its address, a condition for each reader on the plan's own columns. */
static void collect_readers(Query *query, Map *wanted, const Plan *plan, ExpressionList conditions) {
    FOR_EACH (input, plan->inputs) {
        collect_readers(query, wanted, input,
                        plan->kind == PLAN_FILTER ? plan->conditions : (ExpressionList){0});
    }
    if (plan->kind != PLAN_SHARED) {
        return;
    }
    const SharedPlan *shared = plan->shared.source;
    Substitution renames = {.query = query};
    FOR_EACH (scanned, plan->shared.columns) {
        substitution_rename(&renames, scanned.column, shared->columns.items[scanned.position]);
    }
    ExpressionList *alternatives = map_get(wanted, &shared, sizeof(SharedPlan *));
    ARRAY_PUSH(query->arena, alternatives,
               substitution_apply(&renames, expression_and(query->arena, conditions)));
}

static void filter_shared(Query *query, SharedPlan *shared, const Expression *any) {
    Arena *arena = query->arena;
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
    if (query->shared.count == 0) {
        return;
    }
    Map *wanted = map_create(query->arena);
    ExpressionList *alternatives = NEW_ARRAY(query->arena, ExpressionList, query->shared.count);
    for (size_t index = 0; index < query->shared.count; index++) {
        map_put(wanted, &query->shared.items[index], sizeof(SharedPlan *), &alternatives[index]);
    }
    collect_readers(query, wanted, query->root, (ExpressionList){0});
    for (size_t index = query->shared.count; index-- > 0;) {
        SharedPlan *shared = query->shared.items[index];
        if (!shared->must_materialize) {
            filter_shared(query, shared, expression_or(query->arena, alternatives[index]));
        }
        collect_readers(query, wanted, shared->plan, (ExpressionList){0});
    }
}
