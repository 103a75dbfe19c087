/* TABLESAMPLE. Both methods choose each row on its own, which is one of the samples that SYSTEM may give. */
#include "engine/functions/clauses.h"
#include "planner/bind/coerce.h"
#include "planner/bind/relation.h"
#include "planner/bind/row_calls.h"

/* Appends the argument, converted. */
static bool bind_argument(const Scope *outer, const Syntax *syntax, TypeId type, const char *construct,
                          ExpressionList *arguments, Error *error) {
    Scope scope = scope_for_clause(outer, CLAUSE_SAMPLE);
    Located value;
    TRY(bind_located(&scope, syntax, &value, error));
    const Expression *converted = coerce_argument(scope.binder, value, type, construct, error);
    TRY(converted);
    ARRAY_PUSH(scope.binder->arena, arguments, converted);
    return true;
}

static bool check_method(const SyntaxSample *syntax, Error *error) {
    if (strcmp(syntax->method, "bernoulli") != 0 && strcmp(syntax->method, "system") != 0) {
        FAIL_AT(error, syntax->position, SQLSTATE_UNDEFINED_OBJECT, "tablesample method %s does not exist",
                syntax->method);
    }
    if (syntax->arguments.count != 1) {
        FAIL_AT(error, syntax->position, SQLSTATE_INVALID_TABLESAMPLE_ARGUMENT,
                "tablesample method %s requires 1 argument, not %zu", syntax->method,
                syntax->arguments.count);
    }
    return true;
}

/* The same for a row whenever the seed is. */
static const Expression *bind_seeded_draw(const Scope *scope, const Syntax *seed, Relation *relation,
                                          Error *error) {
    Binder *binder = scope->binder;
    ExpressionList arguments = {0};
    TRY(bind_argument(scope, seed, TYPE_DOUBLE, "REPEATABLE", &arguments, error));
    ARRAY_PUSH(binder->arena, &arguments,
               window_count_rows(binder, &relation->plan, "row_number", (ColumnList){0}, (SortKeyList){0}));
    return expression_call(binder->arena, &sample_draw_function, arguments);
}

bool bind_sample(const Scope *scope, const SyntaxSample *syntax, Relation *relation, Error *error) {
    Binder *binder = scope->binder;
    Arena *arena = binder->arena;
    ExpressionList percentage = {0};
    TRY(check_method(syntax, error));
    TRY(bind_argument(scope, syntax->arguments.items[0], TYPE_REAL, "TABLESAMPLE", &percentage, error));
    const Expression *draw;
    if (syntax->seed != NULL) {
        TRY(draw = bind_seeded_draw(scope, syntax->seed, relation, error));
    } else {
        draw = expression_call(arena, function_find_exact("random", NULL, 0), (ExpressionList){0});
        binder->volatile_call_count++;
    }
    const Expression *fraction = expression_call(arena, &sample_fraction_function, percentage);
    /* A bad percentage is an error even if the table is empty. */
    TRY(!binder_can_evaluate(fraction) || (fraction = binder_evaluate(binder, fraction, error)));
    const Expression *condition = expression_compare(arena, COMPARE_LESS, draw, fraction);
    relation->plan = plan_filter(arena, relation->plan, binder_split_condition(binder, condition));
    return true;
}
