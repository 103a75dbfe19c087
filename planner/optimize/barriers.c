/* A barrier hinders every rule, so it is taken away once nothing around it could learn of the rows that it
 * hides. README.md says why these are the only threats. */
#include "base/map.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/rules.h"

/* What surrounds a node. Each is worse than the one before. */
typedef enum Threat {
    THREAT_NONE,
    THREAT_CONDITION, /* above it is a condition, which may sink with the definitions of its columns */
    THREAT_BESIDE,    /* it is joined to something that is not leakproof */
    THREAT_ABOVE,     /* a condition above it is not leakproof, or is not with those definitions */
} Threat;

typedef struct SharedFacts {
    bool may_leak;
    Threat threat; /* the worst around any of its readers */
} SharedFacts;

static SharedFacts *facts_of(const Map *shared_facts, const SharedPlan *shared) {
    return map_get(shared_facts, &shared, sizeof(SharedPlan *));
}

static bool may_leak(const Map *shared_facts, const Plan *plan) {
    FOR_EACH (input, plan->inputs) {
        if (may_leak(shared_facts, input)) {
            return true;
        }
    }
    /* A second match is an error too, and tells which keys were looked up. */
    return plan->kind == PLAN_SHARED ? facts_of(shared_facts, plan->shared.source)->may_leak
                                     : !node_is_leakproof(plan) || plan_is_join(plan, JOIN_SINGLE);
}

static bool defines_leaky_column(const Plan *plan) {
    if (plan->kind != PLAN_AGGREGATE) {
        return !node_is_leakproof(plan);
    }
    FOR_EACH (key, plan->aggregate.keys) {
        if (!expression_is_leakproof(key.expression)) {
            return true;
        }
    }
    return false;
}

static Threat threat_to_input(const Map *shared_facts, const Plan *plan, size_t index, Threat threat) {
    if (plan->kind != PLAN_FILTER && plan->kind != PLAN_JOIN) {
        return threat != THREAT_NONE && defines_leaky_column(plan) ? THREAT_ABOVE : threat;
    }
    if (threat == THREAT_ABOVE || !node_is_leakproof(plan)) {
        return THREAT_ABOVE;
    }
    if (plan->kind == PLAN_JOIN && may_leak(shared_facts, plan->inputs.items[1 - index])) {
        /* The conditions in a lateral join's right input may become its own. */
        return plan->join.is_lateral && index == 0 ? THREAT_ABOVE : THREAT_BESIDE;
    }
    return GREATER(threat, THREAT_CONDITION);
}

static bool is_needed(const Plan *barrier, Threat threat) {
    return threat == THREAT_ABOVE || (threat == THREAT_BESIDE && plan_only_scan(plan_input(barrier)) == NULL);
}

static Plan *remove_below(const Map *shared_facts, Plan *plan, Threat threat) {
    if (plan->kind == PLAN_SHARED) {
        SharedFacts *facts = facts_of(shared_facts, plan->shared.source);
        facts->threat = GREATER(facts->threat, threat);
    }
    for (size_t index = 0; index < plan->inputs.count; index++) {
        plan->inputs.items[index] = remove_below(shared_facts, plan->inputs.items[index],
                                                 threat_to_input(shared_facts, plan, index, threat));
    }
    return plan->kind == PLAN_BARRIER && !is_needed(plan, threat) ? plan_input(plan) : plan;
}

void barriers_remove(Query *query) {
    if (!query->has_barriers) {
        return;
    }
    Map *shared_facts = map_create(query->arena);
    FOR_EACH (shared, query->shared) {
        SharedFacts *facts = NEW(query->arena, SharedFacts);
        facts->may_leak = may_leak(shared_facts, shared->plan);
        map_put(shared_facts, &shared, sizeof(SharedPlan *), facts);
    }
    query->root = remove_below(shared_facts, query->root, THREAT_NONE);
    for (size_t index = query->shared.count; index-- > 0;) {
        SharedPlan *shared = query->shared.items[index];
        shared->plan = remove_below(shared_facts, shared->plan, facts_of(shared_facts, shared)->threat);
    }
}
