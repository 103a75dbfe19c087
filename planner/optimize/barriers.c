/* A barrier hinders every rule, so it is taken away once nothing above it could do harm below. Of what can
 * fail, only a condition ever moves down, taking with it the definitions of its columns. All else that fails
 * waits for its rows, as it does in PostgreSQL. */
#include "base/map.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/rules.h"

/* What stands above a node. Each of these implies the one before. */
typedef enum Threat {
    THREAT_NONE,
    THREAT_CONDITION,
    THREAT_LEAK, /* a condition that is not leakproof, or may not be once its columns are written out */
} Threat;

static bool has_leaky_node(const Plan *plan) {
    FOR_EACH (input, plan->inputs) {
        if (has_leaky_node(input)) {
            return true;
        }
    }
    return !node_is_leakproof(plan);
}

static bool has_leaky_key(const AggregatePlan *aggregate) {
    FOR_EACH (key, aggregate->keys) {
        if (!expression_is_leakproof(key.expression)) {
            return true;
        }
    }
    return false;
}

static Threat threat_below(const Plan *plan, Threat above) {
    if (plan->kind == PLAN_FILTER || plan->kind == PLAN_JOIN) {
        /* The conditions in a lateral join's right input may become its own. */
        bool leaks = !node_is_leakproof(plan) ||
                     (plan->kind == PLAN_JOIN && plan->join.is_lateral && has_leaky_node(plan_right(plan)));
        return leaks ? THREAT_LEAK : GREATER(above, THREAT_CONDITION);
    }
    if (above != THREAT_CONDITION) {
        return above;
    }
    bool leaks = plan->kind == PLAN_AGGREGATE ? has_leaky_key(&plan->aggregate) : !node_is_leakproof(plan);
    return leaks ? THREAT_LEAK : above;
}

/* `readers` has, by each shared plan's address, the worst that is above any of its readers. */
static Plan *remove_below(const Map *readers, Plan *plan, Threat above) {
    if (plan->kind == PLAN_SHARED) {
        Threat *worst = map_get(readers, &plan->shared.source, sizeof(SharedPlan *));
        *worst = GREATER(*worst, above);
        return plan;
    }
    Threat threat = plan->inputs.count > 0 ? threat_below(plan, above) : above;
    for (size_t index = 0; index < plan->inputs.count; index++) {
        plan->inputs.items[index] = remove_below(readers, plan->inputs.items[index], threat);
    }
    return plan->kind == PLAN_BARRIER && above != THREAT_LEAK ? plan_input(plan) : plan;
}

void barriers_remove(Query *query) {
    if (!query->has_barriers) {
        return;
    }
    Map *readers = map_create(query->arena);
    Threat *threats = NEW_ARRAY(query->arena, Threat, query->shared.count);
    for (size_t index = 0; index < query->shared.count; index++) {
        map_put(readers, &query->shared.items[index], sizeof(SharedPlan *), &threats[index]);
    }
    query->root = remove_below(readers, query->root, THREAT_NONE);
    for (size_t index = query->shared.count; index-- > 0;) {
        SharedPlan *shared = query->shared.items[index];
        shared->plan = remove_below(readers, shared->plan, threats[index]);
    }
}
