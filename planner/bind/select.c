#include "planner/bind/select.h"

#include "planner/bind/row_calls.h"

static bool bind_filter(Select *select, const Syntax *syntax, Clause clause, const Expression **condition,
                        Error *error) {
    if (syntax != NULL) {
        Scope scope = scope_for_clause(&select->scope, clause);
        TRY(*condition = bind_condition(&scope, syntax, clause_info(clause)->name, error));
    }
    return true;
}

static bool bind_qualify(Select *select, Error *error) {
    if (select->syntax->qualify != NULL) {
        Scope scope = scope_for_clause(&select->scope, CLAUSE_QUALIFY);
        scope.aliases = select->syntax;
        TRY(select->qualify = bind_condition(&scope, select->syntax->qualify, "QUALIFY", error));
    }
    return true;
}

static bool bind_clauses(Select *select, const SyntaxQuery *syntax, Error *error) {
    const SyntaxSelect *body = select->syntax;
    TRY(bind_named_windows(&select->scope, body, error) && bind_targets(select, error));
    TRY(bind_filter(select, body->where, CLAUSE_WHERE, &select->where, error));
    TRY(bind_filter(select, body->having, CLAUSE_HAVING, &select->having, error));
    TRY(bind_qualify(select, error) && bind_order_by(select, syntax, error) && bind_group_by(select, error));
    TRY(body->is_distinct ? bind_distinct(select, error)
                          : bind_distinct_on(select, body->distinct_on, error));
    return bind_limit(select, syntax, error);
}

/* As in PostgreSQL, sets are expanded after ORDER BY and DISTINCT ON if those do not depend on them. */
static bool postpones_sets(const Select *select) {
    const Level *level = select->scope.level;
    if (level->set_calls.count == 0 || select->order_by.count == 0 || select->syntax->is_distinct) {
        return false;
    }
    Bitset sorted = select_sorted_targets(select);
    FOR_EACH_BIT (number, sorted) {
        if (set_calls_feed(select->scope.binder, level, select->targets.items[number].value)) {
            return false;
        }
    }
    return true;
}

static Plan *compute_sorted_targets(Select *select, Plan *input) {
    Binder *binder = select->scope.binder;
    AssignmentList assignments = {0};
    Bitset sorted = select_sorted_targets(select);
    FOR_EACH_BIT (number, sorted) {
        NamedColumn *target = &select->targets.items[number];
        target->value = binder_assign(binder, &assignments, target->name, target->value);
    }
    return plan_project(binder->arena, input, assignments);
}

/* The relation shares the targets, whose values thus become columns. */
static Relation compute_targets(Select *select, Plan *input) {
    Binder *binder = select->scope.binder;
    Relation relation = {set_calls_apply(binder, select->scope.level, input), select->targets};
    relation_compute_values(binder, &relation);
    relation.columns.count = select->visible.columns.count;
    if (select->syntax->is_distinct) {
        relation_make_distinct(binder, &relation);
    }
    return relation;
}

static bool build_plan(Select *select, Plan *from, Relation *relation, Error *error) {
    Binder *binder = select->scope.binder;
    Plan *plan = plan_filter(binder->arena, from, binder_split_condition(binder, select->where));
    TRY(plan = select_apply_grouping(select, plan, error));
    plan = plan_filter(binder->arena, plan, binder_split_condition(binder, select->having));
    plan = windows_apply(binder, select->scope.level, plan);
    plan = plan_filter(binder->arena, plan, binder_split_condition(binder, select->qualify));

    SortKeyList order = {0};
    if (postpones_sets(select)) {
        TRY(plan = select_apply_ordering(select, compute_sorted_targets(select, plan), &order, error));
        *relation = compute_targets(select, plan);
    } else {
        *relation = compute_targets(select, plan);
        TRY(relation->plan = select_apply_ordering(select, relation->plan, &order, error));
    }
    relation->plan = select_apply_limit(select, relation->plan, order);
    return true;
}

bool bind_select(const Scope *outer, const SyntaxQuery *syntax, Relation *relation, Error *error) {
    Select select = {.syntax = &syntax->select, .scope = scope_open(outer)};
    Plan *from = bind_from(&select.scope, &syntax->select, error);
    TRY(from && bind_clauses(&select, syntax, error));
    return build_plan(&select, from, relation, error);
}

/* They are bound as those of a SELECT * over the rows. */
bool bind_trailing_clauses(const Scope *outer, const SyntaxQuery *syntax, Relation *relation, Error *error) {
    if (syntax->order_by.count == 0 && syntax->limit == NULL && syntax->offset == NULL) {
        return true;
    }
    Arena *arena = outer->binder->arena;
    Select select = {.syntax = &(SyntaxSelect){0}, .scope = scope_open(outer)};
    Range *range = scope_create_range(&select.scope, (SyntaxAlias){0}, relation->columns, "table", error);
    TRY(range);
    ARRAY_PUSH(arena, &select.scope.ranges, range);
    ARRAY_EXTEND(arena, &select.targets, relation->columns);
    select.visible.columns = select.targets;

    TRY(bind_order_by(&select, syntax, error));
    if (syntax->kind != SYNTAX_QUERY_VALUES && select.targets.count > relation->columns.count) {
        error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause");
        error_set_detail(error, "Only result column names can be used, not expressions or functions.");
        error_set_hint(error,
                       "Add the expression/function to every SELECT, or move the UNION into a FROM clause.");
        error->position = select.targets.items[relation->columns.count].position;
        return false;
    }
    TRY(bind_limit(&select, syntax, error));
    return build_plan(&select, relation->plan, relation, error);
}
