/* Two periods overlap only if each starts no later than the other ends. OVERLAPS itself takes its ends in
 * either order and has rules for nulls, so it stays, and these bounds only narrow the pairs that it sees. */
#include "engine/functions/extreme.h"
#include "planner/optimize/rules.h"

typedef struct Period {
    const Expression *start;
    const Expression *end;
} Period;

static bool is_overlaps(const Expression *condition) {
    return condition->kind == EXPRESSION_CALL && strcmp(condition->function->name, "overlaps") == 0 &&
           !expression_is_volatile(condition);
}

static const Expression *call_on_two(Arena *arena, const Function *function, const Expression *first,
                                     const Expression *second) {
    Expression *call = expression_create(arena, EXPRESSION_CALL, type_plain(first->type.id),
                                         (const Expression *[]){first, second}, 2);
    call->function = function;
    return call;
}

/* From two arguments, which are its ends, or one end and a length. */
static Period period_of(Arena *arena, const Expression *const *arguments) {
    const Expression *one = arguments[0];
    const Expression *other = arguments[1];
    if (other->type.id == TYPE_INTERVAL) {
        const Function *add = function_find_exact("+", (TypeId[]){one->type.id, TYPE_INTERVAL}, 2);
        other = call_on_two(arena, add, one, other);
    }
    return (Period){.start = call_on_two(arena, &least_function, one, other),
                    .end = call_on_two(arena, &greatest_function, one, other)};
}

static Plan *add_bounds(Query *query, Plan *plan) {
    /* A bound may be false where the call is null, which a mark join would tell apart. */
    if (plan->kind != PLAN_JOIN || plan->join.kind == JOIN_MARK) {
        return plan;
    }
    Arena *arena = query->arena;
    ExpressionList conditions = {0};
    FOR_EACH (condition, plan->join.conditions) {
        if (is_overlaps(condition)) {
            Period first = period_of(arena, condition->arguments.items);
            Period second = period_of(arena, condition->arguments.items + 2);
            ARRAY_PUSH(arena, &conditions,
                       expression_compare(arena, COMPARE_LESS_OR_EQUAL, first.start, second.end));
            ARRAY_PUSH(arena, &conditions,
                       expression_compare(arena, COMPARE_LESS_OR_EQUAL, second.start, first.end));
        }
        ARRAY_PUSH(arena, &conditions, condition);
    }
    plan->join.conditions = conditions;
    return plan;
}

Plan *overlap_bounds_add(Query *query, Plan *plan) {
    return plan_rewrite_upward(query, plan, add_bounds);
}
