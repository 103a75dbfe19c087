/* Over integers, sum(x + c) is sum(x) + c * count(x), so many such sums need only one pass over x. The
 * addition overflows for some row just if it does for the greatest x or the least, so it is still made for
 * that one. */
#include "planner/optimize/aggregate_parts.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/rules.h"

enum {
    /* With fewer, the sum, the count and the extreme are no less work. */
    LEAST_SUMS = 3
};

typedef struct Shift {
    const Expression *addition;
    size_t place; /* of x among its arguments */
} Shift;

static bool is_named(const Expression *call, const char *name) {
    return call->kind == EXPRESSION_CALL && strcmp(call->function->name, name) == 0;
}

static bool find_shift(const Expression *call, Shift *shift) {
    TRY(aggregate_is_named(call, "sum") && call->arguments.count == 1 && !call->aggregate.is_distinct);
    const Expression *addition = call->arguments.items[0];
    TRY(type_is_integer(addition->type.id) && addition->arguments.count == 2 &&
        (is_named(addition, "+") || is_named(addition, "-")) && !expression_is_volatile(addition));
    const Expression *const *arguments = addition->arguments.items;
    size_t place = is_named(addition, "+") && arguments[0]->kind == EXPRESSION_CONSTANT;
    *shift = (Shift){.addition = addition, .place = place};
    return arguments[1 - place]->kind == EXPRESSION_CONSTANT && type_is_integer(arguments[place]->type.id);
}

static const Expression *shifted_value(Shift shift) {
    return shift.addition->arguments.items[shift.place];
}

static const Expression *in_numerics(Arena *arena, const char *name, const Expression *left,
                                     const Expression *right) {
    Type numeric = type_plain(TYPE_NUMERIC);
    return expression_call(
        arena, function_find_exact(name, (TypeId[]){TYPE_NUMERIC, TYPE_NUMERIC}, 2),
        EXPRESSIONS(arena, expression_cast(arena, left, numeric), expression_cast(arena, right, numeric)));
}

static const Expression *add_call(Query *query, AssignmentList *calls, const char *name, Shift shift) {
    return aggregate_find_or_add(query, calls,
                                 expression_aggregate(query->arena, name, shifted_value(shift)));
}

static const Expression *sum_from_parts(Query *query, AssignmentList *calls, Shift shift, Type type) {
    Arena *arena = query->arena;
    const Expression *constant = shift.addition->arguments.items[1 - shift.place];
    bool grows = is_named(shift.addition, "+") == (constant->value.integer > 0);
    ExpressionList arguments = EXPRESSIONS(arena, constant, constant);
    arguments.items[shift.place] = add_call(query, calls, grows ? "max" : "min", shift);
    const Expression *extreme = expression_call(arena, shift.addition->function, arguments);

    const Expression *offset = in_numerics(arena, "*", add_call(query, calls, "count", shift), constant);
    const Expression *sum =
        in_numerics(arena, shift.addition->function->name, add_call(query, calls, "sum", shift), offset);
    return expression_when(arena, expression_not(arena, expression_is_null(arena, extreme)),
                           sum->type.id == type.id ? sum : expression_cast(arena, sum, type));
}

static Plan *share_sums(Query *query, Plan *plan) {
    if (plan->kind != PLAN_AGGREGATE || plan->aggregate.aggregates.count < LEAST_SUMS) {
        return plan;
    }
    ExpressionTable uses = {0};
    Shift shift;
    FOR_EACH (call, plan->aggregate.aggregates) {
        if (find_shift(call.expression, &shift)) {
            expression_table_find_or_add(query->arena, &uses, shifted_value(shift))->count++;
        }
    }
    AssignmentList calls = {0};
    AssignmentList results = {0};
    FOR_EACH (call, plan->aggregate.aggregates) {
        if (find_shift(call.expression, &shift) &&
            expression_table_find(&uses, shifted_value(shift))->count >= LEAST_SUMS) {
            call.expression = sum_from_parts(query, &calls, shift, call.expression->type);
            ARRAY_PUSH(query->arena, &results, call);
        } else {
            ARRAY_PUSH(query->arena, &calls, call);
        }
    }
    plan->aggregate.aggregates = calls;
    return plan_project(query->arena, plan, results);
}

Plan *shifted_sums_share(Query *query, Plan *plan) {
    return plan_rewrite_upward(query, plan, share_sums);
}
