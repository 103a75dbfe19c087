/* Subqueries in expressions. */
#include "planner/bind/coerce.h"
#include "planner/bind/relation.h"
#include "planner/bind/scalar.h"

static Expression *create_subquery(Arena *arena, SubqueryKind kind, Plan *plan, Type type,
                                   const Expression *condition) {
    Expression *subquery = expression_create(arena, EXPRESSION_SUBQUERY, type, &condition, condition != NULL);
    subquery->subquery.kind = kind;
    subquery->subquery.plan = plan;
    return subquery;
}

const Expression *subquery_create_scalar(Arena *arena, Plan *plan, const Expression *result) {
    Expression *subquery = create_subquery(arena, SUBQUERY_SCALAR, plan, result->type, NULL);
    subquery->subquery.column = result->column;
    return subquery;
}

const Expression *subquery_create_exists(Arena *arena, Plan *plan) {
    return create_subquery(arena, SUBQUERY_EXISTS, plan, type_plain(TYPE_BOOLEAN), NULL);
}

/* The keys of the sort whose order the plan's rows still have. */
static SortKeyList find_order(const Plan *plan) {
    while (plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER || plan->kind == PLAN_LIMIT ||
           plan->kind == PLAN_BARRIER) {
        plan = plan->inputs.items[0];
    }
    return plan->kind == PLAN_SORT ? plan->sort_keys : (SortKeyList){0};
}

/* COALESCE((SELECT array_agg(result ORDER BY ...) FROM plan), '{}') */
const Expression *subquery_create_array(Binder *binder, Plan *plan, const Expression *result, Error *error) {
    Arena *arena = binder->arena;
    const Expression *call = resolve_built_in(
        binder, "array_agg", (LocatedList){.items = &(Located){.expression = result}, .count = 1}, error);
    TRY(call);
    SortKeyList keys = find_order(plan);
    AggregateOrder *order = NEW_ARRAY(arena, AggregateOrder, keys.count);
    Expression *aggregate = expression_create(arena, EXPRESSION_AGGREGATE, call->type, &result, 1);
    aggregate->aggregate.function = aggregate_of(call->function);
    aggregate->aggregate.order = order;
    FOR_EACH (key, keys) {
        order[aggregate->aggregate.order_count++] = (AggregateOrder){key.is_descending, key.nulls_first};
        ARRAY_PUSH(arena, &aggregate->arguments, query_column(binder->query, key.column));
    }
    plan = plan_create(arena, PLAN_AGGREGATE, plan, NULL);
    const Expression *gathered = binder_assign(binder, &plan->aggregate.aggregates, "array", aggregate);
    const Expression *choices[] = {subquery_create_scalar(arena, plan, gathered),
                                   array_create(binder, call->type, (ExpressionList){0})};
    return expression_create(arena, EXPRESSION_COALESCE, type_array_of(result->type), choices,
                             COUNT_OF(choices));
}

const Expression *bind_exists(const Scope *scope, const Syntax *syntax, Error *error) {
    Relation relation;
    TRY(bind_query(scope, syntax->query, &relation, error));
    return subquery_create_exists(scope->binder->arena, relation.plan);
}

static bool bind_one_column(const Scope *scope, const Syntax *syntax, Relation *relation, Error *error) {
    TRY(bind_query(scope, syntax->query, relation, error));
    if (relation->columns.count != 1) {
        FAIL_AT(error, syntax->position, SQLSTATE_SYNTAX_ERROR, "subquery must return only one column");
    }
    return relation_check_readable(relation, error);
}

const Expression *bind_scalar_subquery(const Scope *scope, const Syntax *syntax, Error *error) {
    Binder *binder = scope->binder;
    Relation relation;
    TRY(bind_one_column(scope, syntax, &relation, error));
    const NamedColumn *result = &relation.columns.items[0];
    ARRAY_PUSH(binder->arena, &binder->subquery_names, (SubqueryName){syntax, result->name});
    return subquery_create_scalar(binder->arena, relation.plan, result->value);
}

const Expression *bind_array_subquery(const Scope *scope, const Syntax *syntax, Error *error) {
    Relation relation;
    TRY(bind_one_column(scope, syntax, &relation, error));
    return subquery_create_array(scope->binder, relation.plan, relation.columns.items[0].value, error);
}

/* Both sides of a comparison with a subquery's rows. */
typedef struct Sides {
    Comparand outer;
    Comparand inner;
    Plan *plan;
} Sides;

static bool bind_sides(const Scope *scope, const Syntax *outer, const SyntaxQuery *query, int position,
                       Sides *sides, Error *error) {
    Relation relation;
    TRY(bind_query(scope, query, &relation, error));
    TRY(bind_comparand(scope, outer, &sides->outer, error));
    if (relation.columns.count != sides->outer.fields.count) {
        FAIL_AT(error, position, SQLSTATE_SYNTAX_ERROR, "subquery has too %s columns",
                relation.columns.count > sides->outer.fields.count ? "many" : "few");
    }
    TRY(relation_check_readable(&relation, error));
    sides->plan = relation.plan;
    sides->inner = (Comparand){.is_row = sides->outer.is_row};
    FOR_EACH (column, relation.columns) {
        ARRAY_PUSH(scope->binder->arena, &sides->inner.fields, (Located){column.value, column.position});
    }
    return true;
}

/* The comparison moves inside, so that no row gives null and several are an error, as for any scalar. */
const Expression *bind_row_subquery(const Scope *scope, const Syntax *syntax, Comparison comparison,
                                    Error *error) {
    Binder *binder = scope->binder;
    Sides sides;
    TRY(bind_sides(scope, syntax->arguments.items[0], syntax->arguments.items[1]->query, syntax->position,
                   &sides, error));
    const Expression *condition =
        compare_comparands(scope, comparison, sides.outer, sides.inner, syntax->position, error);
    TRY(condition);
    AssignmentList assignments = {0};
    const Expression *result = binder_assign(binder, &assignments, "comparison", condition);
    bitset_add(binder->arena, &binder->row_comparisons, result->column);
    return subquery_create_scalar(binder->arena, plan_project(binder->arena, sides.plan, assignments),
                                  result);
}

/* For operators other than comparisons: x LIKE ANY (...). */
static const Expression *apply_to_sides(Binder *binder, const Syntax *syntax, Sides sides, Error *error) {
    if (sides.outer.fields.count != 1) {
        FAIL_AT(error, syntax->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                "could not determine interpretation of row comparison operator %s", syntax->text);
    }
    Located pair[] = {sides.outer.fields.items[0], sides.inner.fields.items[0]};
    const Expression *condition = apply_operator(
        binder, syntax->text, (LocatedList){.items = pair, .count = 2}, syntax->position, error);
    TRY(condition);
    if (condition->type.id != TYPE_BOOLEAN) {
        FAIL_AT(error, syntax->position, SQLSTATE_DATATYPE_MISMATCH,
                "row comparison operator must yield type boolean, not type %s",
                type_sql_name(condition->type.id));
    }
    return condition;
}

/* Keeps a comparison in the form that a join can use. */
static const Expression *negate(Arena *arena, const Expression *condition) {
    if (condition->kind != EXPRESSION_COMPARE) {
        return expression_not(arena, condition);
    }
    return expression_compare(arena, comparison_negate(condition->comparison), condition->arguments.items[0],
                              condition->arguments.items[1]);
}

const Expression *bind_quantified_subquery(const Scope *scope, const Syntax *syntax, Error *error) {
    Arena *arena = scope->binder->arena;
    Sides sides;
    TRY(bind_sides(scope, syntax->arguments.items[0], syntax->query, syntax->position, &sides, error));
    Comparison comparison;
    const Expression *condition =
        comparison_from_symbol(syntax->text, &comparison)
            ? compare_comparands(scope, comparison, sides.outer, sides.inner, syntax->position, error)
            : apply_to_sides(scope->binder, syntax, sides, error);
    TRY(condition);
    bool is_all = syntax->kind == SYNTAX_ALL_SUBQUERY;
    const Expression *any = create_subquery(arena, SUBQUERY_ANY, sides.plan, type_plain(TYPE_BOOLEAN),
                                            is_all ? negate(arena, condition) : condition);
    return is_all ? expression_not(arena, any) : any;
}
