/* GROUP BY. An aggregate call already stands as a column of the aggregation. What remains is to put the
 * keys' columns in place of their expressions, after which no column of FROM may be left. */
#include "planner/bind/once.h"
#include "planner/bind/row_calls.h"
#include "planner/bind/select.h"

static bool add_key(Select *select, size_t number, int position, Error *error) {
    int target_position = select->targets.items[number].position;
    if (bitset_contains(select->aggregated, number)) {
        FAIL_AT(error, target_position, SQLSTATE_GROUPING_ERROR,
                "aggregate functions are not allowed in GROUP BY");
    }
    if (bitset_contains(select->windowed, number)) {
        FAIL_AT(error, target_position, SQLSTATE_WINDOWING_ERROR,
                "window functions are not allowed in GROUP BY");
    }
    ARRAY_PUSH(select->scope.binder->arena, &select->group_by, number);
    return select_require_equality(select, number, position, error);
}

/* A constant is no key, so that "SELECT 'total', count(*) ... GROUP BY ALL" gives a row for no input. */
static bool group_by_all(Select *select, Error *error) {
    for (size_t number = 0; number < select->visible.columns.count; number++) {
        const NamedColumn *target = &select->targets.items[number];
        TRY(column_check_readable(target, error));
        bool is_computed_later =
            bitset_contains(select->aggregated, number) || bitset_contains(select->windowed, number);
        bool is_constant = binder_can_evaluate(target->value) || target->value->kind == EXPRESSION_PARAMETER;
        if (!is_computed_later && !(is_constant && !bitset_is_empty(select->aggregated))) {
            TRY(add_key(select, number, target->position, error));
        }
    }
    return true;
}

bool bind_group_by(Select *select, Error *error) {
    FOR_EACH (item, select->syntax->group_by) {
        size_t number;
        TRY(select_find_target(select, item, CLAUSE_GROUP_BY, &number, error));
        TRY(add_key(select, number, syntax_start(item), error));
    }
    return !select->syntax->groups_by_all || group_by_all(select, error);
}

typedef struct Grouping {
    Binder *binder;
    const Level *level;
    Bitset input_columns;
    Definitions keys;
    size_t subquery_depth;
    bool is_only_checking; /* and so leaves the plans of subqueries as they are */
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
    *place = rewritten != NULL && !grouping->is_only_checking ? rewritten : *place;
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

static bool use_keys_in_targets(Select *select, Grouping *grouping) {
    for (size_t at = 0; at < select->targets.count; at++) {
        NamedColumn *target = &select->targets.items[at];
        TRY(column_check_readable(target, grouping->error));
        /* Even a constant key is null in the rows of a grouping set that lacks it. */
        const Expression *key = select->key_of_target[at];
        const Expression *value = key != NULL ? key : use_keys(target->value, grouping);
        if (value == NULL) {
            select_blame_subqueries(select, grouping->error);
            return false;
        }
        target->value = value;
    }
    return true;
}

static bool is_in_every_set(Arena *arena, const AggregatePlan *plan, const Expression *value) {
    Bitset columns = expression_columns(arena, value);
    FOR_EACH (set, plan->sets) {
        FOR_EACH (key, plan->keys) {
            bool may_use =
                bitset_contains(columns, key.column) || expression_contains(value, EXPRESSION_SUBQUERY);
            if (may_use && !bitset_contains(set, key.column)) {
                return false;
            }
        }
    }
    return true;
}

/* They are computed from each input row, which gives one value for a group only if they use its keys. */
static bool check_direct_arguments(Grouping grouping, const AggregatePlan *plan) {
    grouping.is_only_checking = true;
    FOR_EACH (assignment, grouping.level->aggregates.assignments) {
        if (assignment.expression->aggregate.function->kind == AGGREGATE_PLAIN) {
            continue;
        }
        ExpressionList arguments = aggregate_arguments(assignment.expression);
        FOR_EACH (argument, arguments) {
            const Expression *grouped = use_keys(argument, &grouping);
            if (grouped == NULL) {
                error_set_detail(
                    grouping.error,
                    "Direct arguments of an ordered-set aggregate must use only grouped columns.");
                return false;
            }
            if (!is_in_every_set(grouping.binder->arena, plan, grouped)) {
                FAIL(grouping.error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                     "a direct argument of an ordered-set aggregate that a grouping set lacks is not "
                     "supported");
            }
        }
    }
    return true;
}

static bool use_keys_everywhere(Select *select, Grouping *grouping, const AggregatePlan *plan) {
    TRY(use_keys_in_targets(select, grouping) && check_direct_arguments(*grouping, plan));
    windows_visit(grouping->level, use_keys_in_place, grouping);
    set_calls_visit(grouping->level, use_keys_in_place, grouping);
    if (select->having != NULL) {
        use_keys_in_place(&select->having, grouping);
    }
    if (select->qualify != NULL) {
        use_keys_in_place(&select->qualify, grouping);
    }
    return !grouping->has_failed;
}

/* Two targets with one value are one key, except under grouping sets, which may have one without the other.
 */
static void define_keys(Select *select, Definitions *keys) {
    Binder *binder = select->scope.binder;
    select->key_of_target = NEW_ARRAY(binder->arena, const Expression *, select->targets.count);
    FOR_EACH (number, select->group_by) {
        const NamedColumn *key = &select->targets.items[number];
        if (select->key_of_target[number] != NULL) {
            continue;
        }
        bool is_twin = select->syntax->grouping_sets.count > 0 &&
                       expression_table_find(&keys->table, key->value) != NULL;
        select->key_of_target[number] = is_twin
                                            ? binder_assign(binder, &keys->assignments, key->name, key->value)
                                            : binder_define(binder, keys, key->name, key->value);
    }
}

Plan *select_apply_grouping(Select *select, Plan *input, Error *error) {
    Binder *binder = select->scope.binder;
    Level *level = select->scope.level;
    bool has_aggregates = level->last_aggregate.clock > 0;
    if (!has_aggregates && select->group_by.count == 0 && select->syntax->grouping_sets.count == 0 &&
        select->having == NULL) {
        return input;
    }
    Grouping grouping = {binder, level, .error = error};
    define_keys(select, &grouping.keys);
    input = set_calls_apply_for(binder, level, grouping.keys.assignments, input);
    grouping.input_columns = plan_output_columns(binder->arena, input);
    Plan *plan = plan_create(binder->arena, PLAN_AGGREGATE, input, NULL);
    plan->aggregate =
        (AggregatePlan){.keys = grouping.keys.assignments, .aggregates = level->aggregates.assignments};
    Plan *top = select_apply_grouping_sets(select, plan, &grouping.keys, error);
    TRY(top && use_keys_everywhere(select, &grouping, &plan->aggregate));
    if (has_aggregates && level->reads_work_table) {
        FAIL_AT(error, level->last_aggregate.position, SQLSTATE_INVALID_RECURSION,
                "aggregate functions are not allowed in a recursive query's recursive term");
    }
    return top;
}
