#include "planner/bind/binder.h"

#include "base/arena_meter.h"
#include "engine/execution/evaluate.h"
#include "planner/bind/collation.h"
#include "planner/bind/fields.h"
#include "planner/bind/footprint.h"
#include "planner/parse/parse.h"

enum {
    NODE_LIMIT = 2000000,
    FIRST_CHECKED_NODE = 1000, /* a smaller statement is bound before a cancel could matter */
    DEPTH_LIMIT = 2 * PARSE_DEPTH_LIMIT,
};

bool binder_count_nodes(Binder *binder, size_t count, Error *error) {
    binder->node_count += count;
    if (binder->node_count > NODE_LIMIT) {
        error_set(error, SQLSTATE_STATEMENT_TOO_COMPLEX, "statement is too complex");
        error_set_detail(error, "With its views and repeated operands written out, it has over %d parts.",
                         NODE_LIMIT);
        return false;
    }
    return arena_check(binder->arena, error) &&
           (binder->node_count < FIRST_CHECKED_NODE || cancel_check(binder->request->context->cancel, error));
}

bool binder_reach(Binder *binder, size_t height, Error *error) {
    binder->deepest = GREATER(binder->deepest, binder->depth + height);
    if (binder->deepest > DEPTH_LIMIT) {
        error_set(error, SQLSTATE_STATEMENT_TOO_COMPLEX, "stack depth limit exceeded");
        error_set_detail(error, "With its views and WITH queries written out, it nests over %d levels deep.",
                         DEPTH_LIMIT);
        return false;
    }
    return true;
}

bool binder_enter(Binder *binder, Error *error) {
    binder->depth++;
    return binder_reach(binder, 0, error) && binder_count_nodes(binder, 1, error);
}

void binder_leave(Binder *binder) {
    binder->depth--;
}

typedef struct Size {
    size_t node_count;
    size_t depth;
    size_t height;
} Size;

static void measure_plan(Plan *plan, Size *size);

static void measure_expression(const Expression **place, void *context) {
    const Expression *expression = *place;
    Size *size = context;
    size->depth++;
    size->height = GREATER(size->height, size->depth);
    if (++size->node_count <= NODE_LIMIT) {
        if (expression->kind == EXPRESSION_SUBQUERY) {
            measure_plan(expression->subquery.plan, size);
        }
        FOR_EACH (argument, expression->arguments) {
            measure_expression(&argument, size);
        }
    }
    size->depth--;
}

static void measure_plan(Plan *plan, Size *size) {
    plan_visit_expressions(plan, measure_expression, size);
    FOR_EACH (input, plan->inputs) {
        measure_plan(input, size);
    }
}

bool binder_count_copies(Binder *binder, const Expression *expression, size_t copies, Error *error) {
    Size size = {0};
    measure_expression(&expression, &size);
    return binder_count_nodes(binder, size.node_count * copies, error) &&
           binder_reach(binder, size.height, error);
}

static void note_dependency(Binder *binder, const Object *object) {
    ObjectList *dependencies = binder->request->dependencies;
    if (dependencies == NULL || binder->naming.view != NULL) {
        return;
    }
    FOR_EACH (known, *dependencies) {
        if (known == object) {
            return;
        }
    }
    ARRAY_PUSH(binder->arena, dependencies, object);
}

bool binder_use_object(Binder *binder, const Object *object, Privilege privilege, Error *error) {
    TRY(authorize(binder->request->snapshot, binder->naming.user, privilege, object, error));
    note_dependency(binder, object);
    return true;
}

static bool may_look_at(const Binder *binder, Securable securable) {
    const BindRequest *request = binder->request;
    return request->only_looks && binder->naming.view == NULL &&
           authorize_seeing(request->snapshot, request->user, securable);
}

bool binder_enter_place(Binder *binder, Securable place, Error *error) {
    Privilege use = securable_kind(place) == OBJECT_CATALOG ? PRIVILEGE_USE_CATALOG : PRIVILEGE_USE_SCHEMA;
    return authorize_securable(binder->request->snapshot, binder->naming.user, use, place, error) ||
           may_look_at(binder, place);
}

bool binder_read_relation(Binder *binder, Securable relation, StringList *granted_columns, Error *error) {
    TRY(authorize_reading(binder->request->snapshot, binder->naming.user, relation, binder->arena,
                          granted_columns, error) ||
        may_look_at(binder, relation));
    if (granted_columns->count > 0 && may_look_at(binder, relation)) {
        Holder holder = holder_find(binder->request->snapshot, binder->request->user, binder->arena);
        if (!holder_standing(&holder, relation, NULL).is_seen_in_part) {
            *granted_columns = (StringList){0};
        }
    }
    note_dependency(binder, relation.object);
    return true;
}

const Expression *binder_string(Binder *binder, TypeId type, const char *text) {
    return expression_constant(binder->arena, type_plain(type),
                               value_string(string_view(text, strlen(text))));
}

const Expression *binder_call(Binder *binder, const Function *function, Type type, ExpressionList arguments) {
    Expression *call =
        expression_create(binder->arena, EXPRESSION_CALL, type, arguments.items, arguments.count);
    call->function = function;
    return call;
}

const Expression *binder_assign(Binder *binder, AssignmentList *assignments, const char *name,
                                const Expression *expression) {
    ColumnInfo info = {.name = name};
    if (expression->kind == EXPRESSION_COLUMN) {
        /* A copy reads best in EXPLAIN under the name of its original. */
        info = binder->query->columns.items[expression->column];
    }
    ColumnId column = query_add_column(binder->query, info.qualifier, info.name, expression->type);
    ARRAY_PUSH(binder->arena, assignments, (Assignment){.column = column, .expression = expression});
    collation_note_source(binder, column, expression);
    fields_note_source(binder, column, expression);
    return query_column(binder->query, column);
}

const Expression *binder_define(Binder *binder, Definitions *definitions, const char *name,
                                const Expression *expression) {
    ExpressionEntry *entry = expression_table_find_or_add(binder->arena, &definitions->table, expression);
    if (entry->value == NULL) {
        entry->value = binder_assign(binder, &definitions->assignments, name, expression);
    }
    return entry->value;
}

ExpressionList binder_split_condition(Binder *binder, const Expression *condition) {
    ExpressionList terms = {0};
    if (condition != NULL) {
        expression_split_and(binder->arena, condition, &terms);
    }
    return terms;
}

bool binder_can_evaluate(const Expression *expression) {
    return !expression_contains(expression, EXPRESSION_COLUMN) &&
           !expression_contains(expression, EXPRESSION_PARAMETER) &&
           !expression_contains(expression, EXPRESSION_SUBQUERY) && !expression_is_volatile(expression);
}

const Expression *binder_evaluate(Binder *binder, const Expression *expression, Error *error) {
    if (expression->kind == EXPRESSION_CONSTANT) {
        return expression;
    }
    footprint_note_evaluation(binder->request, expression);
    Value value;
    TRY(expression_evaluate(expression, binder->request->context, binder->arena, &value, error));
    return expression_constant(binder->arena, expression->type, value);
}

const Expression *binder_try_to_evaluate(Binder *binder, const Expression *expression) {
    Error ignored;
    const Expression *constant =
        binder_can_evaluate(expression) ? binder_evaluate(binder, expression, &ignored) : NULL;
    return constant != NULL ? constant : expression;
}
