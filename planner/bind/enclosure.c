#include "planner/bind/enclosure.h"

#include "catalog/roles.h"
#include "engine/plan/hazard.h"

Enclosure enclosure_begin(const Binder *binder) {
    return (Enclosure){.reader = binder->naming.user,
                       .shared_count = binder->query->shared.count,
                       .deferred_count = binder->deferred.count};
}

static void conceal_plan(Plan *plan);

/* In place, since a subquery is known by its address. Nothing outside the binder has seen it yet. */
static void conceal_expression(const Expression **place, void *context) {
    Expression *expression = (Expression *)*place;
    if (expression->is_concealed) {
        return;
    }
    expression->is_concealed = true;
    if (expression->kind == EXPRESSION_SUBQUERY) {
        conceal_plan(expression->subquery.plan);
    }
    FOR_EACH (argument, expression->arguments) {
        conceal_expression(&argument, context);
    }
}

static void conceal_plan(Plan *plan) {
    plan_visit_expressions(plan, conceal_expression, NULL);
    FOR_EACH (input, plan->inputs) {
        conceal_plan(input);
    }
}

/* What stands apart from the tree that it belongs to. */
static void conceal_rest(Binder *binder, Enclosure enclosure, const char *reason) {
    Query *query = binder->query;
    for (size_t at = enclosure.shared_count; at < query->shared.count; at++) {
        conceal_plan(query->shared.items[at]->plan);
    }
    for (size_t at = enclosure.deferred_count; at < binder->deferred.count; at++) {
        conceal_expression(&binder->deferred.items[at].expression, NULL);
    }
    /* The last is the outermost, whose name the user already knows. */
    query->concealment = reason;
}

void enclosure_conceal(Binder *binder, Enclosure enclosure, const Expression *expression,
                       const char *reason) {
    conceal_expression(&expression, NULL);
    conceal_rest(binder, enclosure, reason);
}

static bool is_open_to(const Binder *binder, const Object *definition, ObjectId user) {
    const Snapshot *snapshot = binder->request->snapshot;
    return user == definition->owner || role_is_administrator(snapshot, user) ||
           role_belongs_to(snapshot, user, definition->owner, BELONGING_INHERITED);
}

bool enclosure_is_closed(const Binder *binder, Enclosure enclosure, const Object *definition) {
    return !is_open_to(binder, definition, enclosure.reader);
}

static const char *name_reason(const Binder *binder, const Object *definition) {
    return arena_format(binder->arena, "%s \"%s\" belongs to another role",
                        object_kind_info(definition->kind)->name, definition->name);
}

void enclosure_end_rows(Binder *binder, Enclosure enclosure, const Object *definition, Relation *relation) {
    if (!is_open_to(binder, definition, binder->request->user)) {
        conceal_plan(relation->plan);
        conceal_rest(binder, enclosure, name_reason(binder, definition));
    }
    if (enclosure_is_closed(binder, enclosure, definition)) {
        relation->plan = plan_barrier(binder->query, relation->plan);
    }
}

void enclosure_end_value(Binder *binder, Enclosure enclosure, const Object *function,
                         const Expression *value) {
    if (!is_open_to(binder, function, binder->request->user)) {
        enclosure_conceal(binder, enclosure, value, name_reason(binder, function));
    }
}

/* Each argument is computed in a test that is never true. */
static const Expression *test_first(Arena *arena, LocatedList arguments, const Expression *result) {
    FOR_EACH (argument, arguments) {
        const Expression *value = argument.expression;
        bool has_column = expression_is_volatile(value) || expression_contains(value, EXPRESSION_SUBQUERY);
        if (expression_can_fail(hazards_mark(value, arena)) && !has_column) {
            const Expression *branches[] = {expression_is_null(arena, expression_is_null(arena, value)),
                                            expression_constant(arena, result->type, value_null()), result};
            result = expression_create(arena, EXPRESSION_CASE, result->type, branches, COUNT_OF(branches));
        }
    }
    return result;
}

static bool give_argument(const Call *call, Vector *result, Error *error) {
    *result = call->arguments[0];
    return true;
}

/* The optimizer cannot tell that it gives null for null. So the outer joins that subqueries under it become
 * stay outer joins, which no condition enters from above. */
static const Function opaque_function = {.name = "opaque",
                                         .arguments = {TYPE_ANY},
                                         .result = TYPE_ANY,
                                         .accepts_nulls = true,
                                         .never_fails = true,
                                         .kernel = give_argument};

static const Expression *make_opaque(Binder *binder, const Expression *value) {
    bool is_test = value->kind == EXPRESSION_SUBQUERY && value->subquery.kind != SUBQUERY_SCALAR;
    return is_test ? value
                   : binder_call(binder, &opaque_function, value->type,
                                 (ExpressionList){.items = &value, .count = 1});
}

const Expression *enclosure_guard_call(Binder *binder, const Object *function, LocatedList arguments,
                                       const Expression *value) {
    if (!expression_contains(value, EXPRESSION_SUBQUERY) ||
        is_open_to(binder, function, binder->naming.user)) {
        return value;
    }
    if (value->kind != EXPRESSION_CALL || value->function->set == NULL) {
        return test_first(binder->arena, arguments, make_opaque(binder, value));
    }
    /* The call that makes a set of the body's rows must stay on top. */
    const Expression *rows = test_first(binder->arena, arguments, value->arguments.items[0]);
    return binder_call(binder, value->function, value->type, (ExpressionList){.items = &rows, .count = 1});
}
