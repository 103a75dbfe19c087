#include "planner/bind/select.h"

#include "planner/bind/scalar.h"

static bool bind_filter(Select *select, const Syntax *syntax, Clause clause, const Expression **condition,
                        Error *error) {
    if (syntax != NULL) {
        Scope scope = scope_for_clause(&select->scope, clause);
        TRY(*condition = bind_condition(&scope, syntax, clause_info(clause)->name, error));
    }
    return true;
}

static bool bind_clauses(Select *select, const SyntaxQuery *syntax, Error *error) {
    const SyntaxSelect *body = &syntax->select;
    TRY(bind_targets(select, body, error));
    TRY(bind_filter(select, body->where, CLAUSE_WHERE, &select->where, error));
    TRY(bind_filter(select, body->having, CLAUSE_HAVING, &select->having, error));
    TRY(bind_order_by(select, syntax, error));
    TRY(bind_group_by(select, body->group_by, error));
    TRY(body->is_distinct ? bind_distinct(select, error)
                          : bind_distinct_on(select, body->distinct_on, error));
    return bind_limit(select, syntax, error);
}

static bool build_plan(Select *select, Plan *from, bool is_distinct, Relation *relation, Error *error) {
    Binder *binder = select->scope.binder;
    Plan *plan = plan_filter(binder->arena, from, binder_split_condition(binder, select->where));
    TRY(plan = select_apply_grouping(select, plan, error));
    plan = plan_filter(binder->arena, plan, binder_split_condition(binder, select->having));

    /* It shares the targets, whose values thus become columns. */
    *relation = (Relation){.plan = plan, .columns = select->targets};
    relation_compute_values(binder, relation);
    relation->columns.count = select->visible.columns.count;
    if (is_distinct) {
        relation_make_distinct(binder, relation);
    }
    relation->plan = select_apply_ordering(select, relation->plan);
    return true;
}

bool bind_select(const Scope *outer, const SyntaxQuery *syntax, Relation *relation, Error *error) {
    Select select = {.scope = scope_open(outer)};
    Plan *from = bind_from(&select.scope, &syntax->select, error);
    TRY(from && bind_clauses(&select, syntax, error));
    return build_plan(&select, from, syntax->select.is_distinct, relation, error);
}

/* They are bound as those of a SELECT * over the rows. */
bool bind_trailing_clauses(const Scope *outer, const SyntaxQuery *syntax, Relation *relation, Error *error) {
    if (syntax->order_by.count == 0 && syntax->limit == NULL && syntax->offset == NULL) {
        return true;
    }
    Arena *arena = outer->binder->arena;
    Select select = {.scope = scope_open(outer)};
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
    return build_plan(&select, relation->plan, false, relation, error);
}
