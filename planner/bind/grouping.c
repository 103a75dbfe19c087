/* GROUP BY. An aggregate call already stands as a column of the aggregation. What remains is to put the
 * keys' columns in place of their expressions, after which no column of FROM may be left. */
#include "planner/bind/once.h"
#include "planner/bind/select.h"

bool bind_group_by(Select *select, SyntaxList items, Error *error) {
    FOR_EACH (item, items) {
        size_t number;
        TRY(select_find_target(select, item, CLAUSE_GROUP_BY, &number, error));
        if (bitset_contains(select->aggregated, number)) {
            FAIL_AT(error, select->targets.items[number].position, SQLSTATE_GROUPING_ERROR,
                    "aggregate functions are not allowed in GROUP BY");
        }
        ARRAY_PUSH(select->scope.binder->arena, &select->group_by, number);
    }
    return true;
}

typedef struct Grouping {
    Binder *binder;
    const Level *level;
    Bitset input_columns;
    Definitions keys;
    size_t subquery_depth;
    Error *error;
    bool has_failed; /* for the walk over a subquery's plan, whose visitor returns nothing */
} Grouping;

static void report_ungrouped(const Grouping *grouping, const Expression *column) {
    const ColumnInfo *info = &grouping->binder->query->columns.items[column->column];
    Reference use = {.name = info->name};
    FOR_EACH (reference, grouping->level->references) {
        use = reference.expression == column ? reference : use;
    }
    const char *table = use.range != NULL && use.range->name != NULL ? use.range->name : info->qualifier;
    const char *name = table ? arena_format(grouping->binder->arena, "%s.%s", table, use.name) : use.name;
    if (grouping->subquery_depth > 0) {
        error_set(grouping->error, SQLSTATE_GROUPING_ERROR,
                  "subquery uses ungrouped column \"%s\" from outer query", name);
    } else {
        error_set(grouping->error, SQLSTATE_GROUPING_ERROR,
                  "column \"%s\" must appear in the GROUP BY clause or be used in an aggregate function",
                  name);
    }
    grouping->error->position = use.position;
}

static const Expression *use_keys(const Expression *expression, void *context);

static void use_keys_in_place(const Expression **place, void *context) {
    Grouping *grouping = context;
    const Expression *rewritten = grouping->has_failed ? NULL : use_keys(*place, grouping);
    grouping->has_failed = rewritten == NULL;
    *place = rewritten != NULL ? rewritten : *place;
}

static void use_keys_in_plan(Grouping *grouping, Plan *plan) {
    plan_visit_expressions(plan, use_keys_in_place, grouping);
    FOR_EACH (input, plan->inputs) {
        use_keys_in_plan(grouping, input);
    }
}

static bool use_keys_in_subquery(Grouping *grouping, const Expression *expression) {
    Plan *plan = expression->subquery.plan;
    if (expression->subquery.kind == SUBQUERY_SCALAR &&
        bitset_contains(grouping->binder->row_comparisons, expression->subquery.column)) {
        plan_visit_expressions(plan, use_keys_in_place, grouping);
    }
    grouping->subquery_depth++;
    use_keys_in_plan(grouping, plan);
    grouping->subquery_depth--;
    return !grouping->has_failed;
}

static bool check_column(Grouping *grouping, const Expression *column) {
    if (bitset_contains(grouping->input_columns, column->column)) {
        report_ungrouped(grouping, column);
        return false;
    }
    const Expression **deferred = once_find_deferred(grouping->binder, column->column);
    if (deferred != NULL) {
        use_keys_in_place(deferred, grouping);
    }
    return !grouping->has_failed;
}

static const Expression *use_keys(const Expression *expression, void *context) {
    Grouping *grouping = context;
    if (expression->kind == EXPRESSION_CONSTANT || expression->kind == EXPRESSION_PARAMETER) {
        return expression;
    }
    /* As in PostgreSQL, a subquery can use only those keys that are plain columns. */
    if (expression->kind == EXPRESSION_COLUMN || grouping->subquery_depth == 0) {
        const ExpressionEntry *key = expression_table_find(&grouping->keys.table, expression);
        if (key != NULL) {
            return key->value;
        }
    }
    if (expression->kind == EXPRESSION_COLUMN) {
        TRY(check_column(grouping, expression));
    } else if (expression->kind == EXPRESSION_SUBQUERY) {
        TRY(use_keys_in_subquery(grouping, expression));
    }
    return expression_map_arguments(grouping->binder->arena, expression, use_keys, grouping);
}

Plan *select_apply_grouping(Select *select, Plan *input, Error *error) {
    Binder *binder = select->scope.binder;
    const Level *level = select->scope.level;
    if (select->group_by.count == 0 && select->having == NULL && level->aggregates.assignments.count == 0) {
        return input;
    }
    Grouping grouping = {binder, level, plan_output_columns(binder->arena, input), .error = error};
    FOR_EACH (number, select->group_by) {
        const NamedColumn *key = &select->targets.items[number];
        binder_define(binder, &grouping.keys, key->name, key->value);
    }
    for (size_t at = 0; at < select->targets.count; at++) {
        NamedColumn *target = &select->targets.items[at];
        TRY(column_check_readable(target, error));
        const Expression *value = use_keys(target->value, &grouping);
        if (value == NULL) {
            select_blame_subqueries(select, error);
            return NULL;
        }
        target->value = value;
    }
    if (select->having != NULL) {
        TRY(select->having = use_keys(select->having, &grouping));
    }
    Plan *plan = plan_create(binder->arena, PLAN_AGGREGATE, input, NULL);
    plan->aggregate =
        (AggregatePlan){.keys = grouping.keys.assignments, .aggregates = level->aggregates.assignments};
    return plan;
}
