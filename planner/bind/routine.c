#include "planner/bind/routine.h"

#include "engine/plan/hazard.h"
#include "planner/bind/arguments.h"
#include "planner/bind/coerce.h"
#include "planner/bind/enclosure.h"
#include "planner/bind/hint.h"
#include "planner/bind/once.h"
#include "planner/bind/record.h"
#include "planner/bind/routine_search.h"
#include "planner/bind/scalar.h"
#include "planner/bind/usage.h"

/* One call, while its body is bound. */
typedef struct Expansion {
    Binder *binder;
    const Routine *routine;
    ExpressionList arguments; /* one for each parameter */
    Clause clause;            /* where the call stands */
    Naming caller_naming;
    Enclosure enclosure;
    bool is_expression; /* the body can take the place of the call as it is */
    bool has_subquery;  /* what takes that place does */
} Expansion;

static bool has_set_routine(OverloadList routines) {
    FOR_EACH (overload, routines) {
        if (overload.routine->syntax->returns_set) {
            return true;
        }
    }
    return false;
}

/* Whether it may be the call of an aggregate, a window function or a function that returns a set. */
static bool needs_query(Binder *binder, const Syntax *call) {
    FunctionList functions = find_built_in(binder, call->call.schema, call->text);
    OverloadList routines = {0};
    return aggregate_find(call->text, binder->arena).count > 0 ||
           (functions.count > 0 && functions.items[0]->set != NULL) ||
           (routine_find(binder, call, &routines, &(Error){0}) && has_set_routine(routines));
}

/* Finds out `is_expression` and `has_subquery`. */
static void inspect(Expansion *expansion, const Syntax *syntax) {
    if (syntax == NULL) {
        return;
    }
    expansion->has_subquery |= syntax->kind >= SYNTAX_EXISTS && syntax->kind <= SYNTAX_ARRAY_SUBQUERY;
    if (syntax->kind == SYNTAX_CALL) {
        expansion->is_expression &= !needs_query(expansion->binder, syntax);
    } else if (syntax->kind == SYNTAX_CASE) {
        inspect(expansion, syntax->choice.subject);
        inspect(expansion, syntax->choice.otherwise);
    } else if (syntax->kind == SYNTAX_SUBSCRIPT) {
        FOR_EACH (subscript, syntax->subscripts) {
            inspect(expansion, subscript.lower);
            inspect(expansion, subscript.upper);
        }
    }
    FOR_EACH (argument, syntax->arguments) {
        inspect(expansion, argument);
    }
}

static Scope open_scope(const Expansion *expansion) {
    Scope *root = NEW(expansion->binder->arena, Scope);
    root->binder = expansion->binder;
    Scope scope = scope_open(root);
    scope.clause = expansion->clause;
    return scope;
}

static Scope open_body_scope(const Expansion *expansion) {
    const SyntaxFunction *syntax = expansion->routine->syntax;
    Arena *arena = expansion->binder->arena;
    Scope scope = open_scope(expansion);
    scope.arguments = NEW(arena, Range);
    scope.arguments->name = syntax->name;
    for (size_t at = 0; at < expansion->arguments.count; at++) {
        const char *name = syntax->parameters.items[at].name;
        ARRAY_PUSH(arena, &scope.arguments->index.columns,
                   (NamedColumn){.name = name != NULL ? name : "", .value = expansion->arguments.items[at]});
    }
    return scope;
}

static const Expression *bind_default(const Expansion *expansion, size_t index, Error *error) {
    Scope scope = open_scope(expansion);
    Type type = expansion->routine->parameter_types[index];
    Located value;
    TRY(bind_located(&scope, expansion->routine->syntax->parameters.items[index].default_value, &value,
                     error));
    if (expression_contains(value.expression, EXPRESSION_SUBQUERY) ||
        expression_contains(value.expression, EXPRESSION_COLUMN)) {
        FAIL_AT(error, value.position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                "cannot use subquery, aggregate or set-returning function in DEFAULT expression");
    }
    return coerce_argument(expansion->binder, value, type.id, "DEFAULT", error);
}

/* Only a declared modifier is applied, and only Databricks' form declares one. */
static const Expression *fit(Binder *binder, const Expression *value, Type type) {
    return type.modifier == NO_MODIFIER && value->type.modifier == NO_MODIFIER
               ? value
               : expression_cast(binder->arena, value, type);
}

static bool begin_expansion(const Scope *scope, const Candidate *candidate, Arguments given,
                            Expansion *expansion, Error *error) {
    Binder *binder = scope->binder;
    const Routine *routine = candidate->overload.routine;
    const Object *object = routine->object;
    *expansion = (Expansion){binder, routine, .clause = scope->clause, .caller_naming = binder->naming,
                             .enclosure = enclosure_begin(binder)};
    TRY(binder_enter(binder, error));
    usage_note_function(binder, object);
    ExpressionList *arguments = &expansion->arguments;
    TRY(arguments_convert(binder, candidate, given, arguments, error));
    size_t count = routine->overload.count;
    if (routine->overload.is_variadic && !given.ends_in_list && given.values.count >= count) {
        ExpressionList rest = {.items = arguments->items + count - 1, .count = arguments->count - count + 1};
        arguments->items[count - 1] =
            array_create(binder, type_plain(routine->overload.types[count - 1]), rest);
        arguments->count = count;
    }
    binder->naming = (Naming){object->function.catalog, object->function.search_path, .user = object->owner,
                              .view = object};
    for (size_t at = 0; at < count; at++) {
        TRY(arguments->items[at] != NULL || (arguments->items[at] = bind_default(expansion, at, error)));
        arguments->items[at] = fit(binder, arguments->items[at], routine->parameter_types[at]);
    }
    expansion->is_expression = routine->syntax->expression != NULL && !routine->syntax->returns_set;
    inspect(expansion, routine->syntax->expression);
    expansion->has_subquery |= !expansion->is_expression;
    return cancel_check(binder->request->context->cancel, error);
}

static void end_expansion(const Expansion *expansion) {
    expansion->binder->naming = expansion->caller_naming;
    binder_leave(expansion->binder);
}

/* A position in the body would mean nothing in the caller's text. */
static bool blame_body(const Expansion *expansion, const Syntax *call, Error *error) {
    if (error->detail[0] == '\0') {
        error_set_detail(error, "This is in the body of function \"%s\".", expansion->routine->syntax->name);
    }
    hint_conceal_cause(expansion->binder, expansion->routine->object, error);
    error->position = call->position;
    return false;
}

static bool report_result_mismatch(const SyntaxFunction *function, const char *detail, Error *error) {
    Type type = type_plain(TYPE_RECORD);
    if (function->columns.count <= 1) {
        TRY(bind_type(function->columns.count == 1 ? &function->columns.items[0].type : &function->result,
                      &type, error));
    }
    error_set(error, SQLSTATE_INVALID_FUNCTION_DEFINITION,
              "return type mismatch in function declared to return %s", type_sql_name(type.id));
    error_set_detail(error, "%s", detail);
    return false;
}

static bool convert_result(Binder *binder, const SyntaxFunction *function, const SyntaxType *declared,
                           NamedColumn *column, Error *error) {
    Type type;
    TRY(bind_type(declared, &type, error));
    Located value = {.expression = column->value, column->position};
    if (!coerce_is_possible(located_type(value), type.id, CAST_ASSIGNMENT)) {
        const char *detail =
            arena_format(binder->arena, "Actual return type is %s.", type_sql_name(located_type(value)));
        return report_result_mismatch(function, detail, error);
    }
    TRY(column->value = coerce_to(binder, value, type.id, error));
    column->value = fit(binder, column->value, type);
    return true;
}

/* Gives the body's columns their declared names and types. One that has no name of its own gets NULL. */
static bool convert_results(Binder *binder, const SyntaxFunction *function, NamedColumnList columns,
                            Error *error) {
    FOR_EACH (column, columns) {
        TRY(column_check_readable(&column, error));
    }
    bool is_declared = function->columns.count > 0 || function->result.name != NULL;
    if (!is_declared ||
        (function->columns.count == 0 && columns.count > 1 && strcmp(function->result.name, "record") == 0)) {
        for (NamedColumn *column = columns.items; column < columns.items + columns.count; column++) {
            TRY(column->value = coerce_to_known(binder, (Located){column->value, column->position}, error));
        }
        return true;
    }
    if (columns.count != GREATER(function->columns.count, 1)) {
        return report_result_mismatch(function, "Final statement returns the wrong number of columns.",
                                      error);
    }
    for (size_t at = 0; at < columns.count; at++) {
        const SyntaxColumn *declared = function->columns.count > 0 ? &function->columns.items[at] : NULL;
        TRY(convert_result(binder, function, declared ? &declared->type : &function->result,
                           &columns.items[at], error));
        columns.items[at].name = declared != NULL ? declared->name : NULL;
        columns.items[at].folds_case = false;
    }
    return true;
}

/* That no argument is null, if the function is strict. */
static ExpressionList strictness_conditions(const Expansion *expansion) {
    Arena *arena = expansion->binder->arena;
    ExpressionList conditions = {0};
    for (size_t at = 0; expansion->routine->syntax->is_strict && at < expansion->arguments.count; at++) {
        ARRAY_PUSH(arena, &conditions,
                   expression_not(arena, expression_is_null(arena, expansion->arguments.items[at])));
    }
    return conditions;
}

static bool bind_rows(const Expansion *expansion, Relation *relation, Error *error) {
    Binder *binder = expansion->binder;
    const SyntaxFunction *function = expansion->routine->syntax;
    Scope scope = open_body_scope(expansion);
    TRY(bind_query_untyped(&scope, function->body, relation, error));
    relation->plan = plan_filter(binder->arena, relation->plan, strictness_conditions(expansion));
    TRY(convert_results(binder, function, relation->columns, error));
    for (size_t at = 0; at < relation->columns.count; at++) {
        const char **name = &relation->columns.items[at].name;
        *name = *name != NULL ? *name : function->name;
    }
    relation_compute_values(binder, relation);
    return true;
}

static const Expression *bind_as_expression(const Expansion *expansion, Error *error) {
    Binder *binder = expansion->binder;
    Scope scope = open_body_scope(expansion);
    NamedColumn result = {0};
    TRY(result.value = bind_expression(&scope, expansion->routine->syntax->expression, error));
    TRY(convert_results(binder, expansion->routine->syntax, (NamedColumnList){.items = &result, .count = 1},
                        error));
    ExpressionList conditions = strictness_conditions(expansion);
    if (conditions.count == 0) {
        return result.value;
    }
    Type type = result.value->type;
    const Expression *branches[] = {expression_and(binder->arena, conditions), result.value,
                                    expression_constant(binder->arena, type, value_null())};
    return expression_create(binder->arena, EXPRESSION_CASE, type, branches, COUNT_OF(branches));
}

/* The first row of the body, or for a set unnest(ARRAY(body)). */
static const Expression *bind_as_subquery(const Expansion *expansion, Error *error) {
    Binder *binder = expansion->binder;
    Relation relation;
    TRY(bind_rows(expansion, &relation, error));
    if (relation.columns.count != 1) {
        NamedColumn row = {.name = expansion->routine->syntax->name,
                           .value = record_create(binder, relation.columns)};
        relation.columns = (NamedColumnList){0};
        ARRAY_PUSH(binder->arena, &relation.columns, row);
        relation_compute_values(binder, &relation);
    }
    const Expression *result = relation.columns.items[0].value;
    if (!expansion->routine->syntax->returns_set) {
        Plan *first = plan_create(binder->arena, PLAN_LIMIT, relation.plan, NULL);
        first->limit.count = expression_constant(binder->arena, type_plain(TYPE_BIGINT), value_integer(1));
        return subquery_create_scalar(binder->arena, first, result);
    }
    if (type_is_array(result->type.id)) {
        FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
             "a function that returns a set of arrays is supported only in FROM");
    }
    Located rows = {.expression = subquery_create_array(binder, relation.plan, result, error)};
    TRY(rows.expression);
    return resolve_built_in(binder, "unnest", (LocatedList){.items = &rows, .count = 1}, error);
}

/* A volatile argument must be computed once, and a subquery's plan cannot be copied into another. */
static bool needs_column(const Expansion *expansion, const Expression *argument) {
    return expression_is_volatile(argument) ||
           (expansion->has_subquery && expression_contains(argument, EXPRESSION_SUBQUERY));
}

static bool check_execute(Binder *binder, const Candidate *candidate, Error *error) {
    return binder_use_object(binder, candidate->overload.routine->object, PRIVILEGE_EXECUTE, error);
}

static const Expression *expand_call(const Scope *scope, const Syntax *call, const Candidate *candidate,
                                     Arguments arguments, Error *error) {
    Binder *binder = scope->binder;
    Expansion expansion;
    TRY(begin_expansion(scope, candidate, arguments, &expansion, error));
    ExpressionList deferred = {0};
    for (size_t at = 0; at < expansion.arguments.count; at++) {
        const Expression **argument = &expansion.arguments.items[at];
        if (needs_column(&expansion, *argument)) {
            TRY(*argument = once_defer(scope, (Located){*argument, call->position}, error));
            ARRAY_PUSH(binder->arena, &deferred, *argument);
        }
    }
    size_t volatile_calls = binder->volatile_call_count;
    const Expression *result =
        (expansion.is_expression ? bind_as_expression : bind_as_subquery)(&expansion, error);
    TRY(result != NULL || blame_body(&expansion, call, error));
    /* A subquery is computed once for all the rows that give it the same values. */
    if (expansion.has_subquery && binder->volatile_call_count > volatile_calls && scope->ranges.count > 0) {
        FAIL_AT(error, call->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                "calling function %s for each row is not supported, since its body is a volatile query",
                call->text);
    }
    end_expansion(&expansion);
    TRY(binder_count_copies(binder, result, 1, error));
    if (expansion.has_subquery) {
        enclosure_end_value(binder, expansion.enclosure, expansion.routine->object, result);
    }
    /* Two such calls never bind to equal expressions, so GROUP BY and DISTINCT must compare their text. */
    if (scope->level != NULL && expression_contains(result, EXPRESSION_SUBQUERY)) {
        scope->level->last_subquery = use_now(binder, call->position);
    }
    return expansion.has_subquery ? once_anchor(binder, deferred, result) : result;
}

const Expression *routine_bind_call(const Scope *scope, const Syntax *call, const Candidate *candidate,
                                    Arguments arguments, Error *error) {
    TRY(check_execute(scope->binder, candidate, error));
    const Expression *result = expand_call(scope, call, candidate, arguments, error);
    TRY(result);
    return enclosure_guard_call(scope->binder, candidate->overload.routine->object, arguments.values, result);
}

static bool can_take(const Routine *routine, LocatedList arguments) {
    const Overload *overload = &routine->overload;
    TRY(arguments.count <= overload->count && !overload->is_variadic);
    for (size_t at = 0; at < overload->count; at++) {
        TRY(at < arguments.count ? coerce_keeps_kind(located_type(arguments.items[at]), overload->types[at])
                                 : overload->parameters[at].default_text != NULL);
    }
    return true;
}

const Expression *routine_bind_policy(Binder *binder, const Object *function, LocatedList values,
                                      Error *error) {
    const Routine *routine = routine_load(binder, function, error);
    TRY(routine);
    Arguments arguments = {.values = values};
    if (!can_take(routine, values)) {
        FAIL(error, SQLSTATE_UNDEFINED_FUNCTION, "function %s(%s) does not exist", routine->syntax->name,
             arguments_format(binder->arena, arguments));
    }
    if (routine->syntax->returns_set) {
        FAIL(error, SQLSTATE_DATATYPE_MISMATCH, "function of a row filter or a mask must not return a set");
    }
    Scope root = {.binder = binder};
    Scope scope = scope_open(&root);
    scope.clause = CLAUSE_WHERE;
    /* It is called for each row of a table. */
    ARRAY_PUSH(binder->arena, &scope.ranges, NEW(binder->arena, Range));
    Candidate candidate = {.overload = routine->overload, .types = routine->overload.types};
    return expand_call(&scope, &(Syntax){.kind = SYNTAX_CALL, .text = routine->syntax->name}, &candidate,
                       arguments, error);
}

static bool bind_table_call(const Scope *scope, const Syntax *call, const Candidate *candidate,
                            Arguments arguments, Relation *relation, Error *error) {
    Binder *binder = scope->binder;
    Expansion expansion;
    TRY(check_execute(binder, candidate, error) &&
        begin_expansion(scope, candidate, arguments, &expansion, error));
    bool is_closed = enclosure_is_closed(binder, expansion.enclosure, expansion.routine->object);
    AssignmentList computed = {0};
    for (size_t at = 0; at < expansion.arguments.count; at++) {
        const Expression **argument = &expansion.arguments.items[at];
        /* Inside the body, a failure would tell of the rows that reached it. */
        *argument = is_closed ? binder_try_to_evaluate(binder, *argument) : *argument;
        bool may_tell = is_closed && expression_can_fail(hazards_mark(*argument, binder->arena));
        if (needs_column(&expansion, *argument) || may_tell) {
            *argument = binder_assign(binder, &computed, "argument", *argument);
        }
    }
    TRY(bind_rows(&expansion, relation, error) || blame_body(&expansion, call, error));
    end_expansion(&expansion);
    enclosure_end_rows(binder, expansion.enclosure, expansion.routine->object, relation);
    if (computed.count > 0) {
        Plan *row = plan_project(binder->arena, relation_single_row(binder->arena), computed);
        relation->plan = plan_join(binder->arena, JOIN_INNER, row, relation->plan, (ExpressionList){0});
        relation->plan->join.is_lateral = true;
    }
    return binder_count_copies(binder, subquery_create_exists(binder->arena, relation->plan), 1, error);
}

bool routine_bind_table(const Scope *scope, const Syntax *call, const char *alias, Relation *relation,
                        bool *is_found, Error *error) {
    OverloadList routines = {0};
    TRY(call->kind != SYNTAX_CALL || routine_find(scope->binder, call, &routines, error));
    *is_found = has_set_routine(routines);
    if (!*is_found) {
        return true;
    }
    Arena *arena = scope->binder->arena;
    Arguments arguments;
    TRY(arguments_bind(scope, call, &arguments, error));
    FunctionList functions = find_built_in(scope->binder, call->call.schema, call->text);
    CandidateList best = overload_find_best(arena, functions, routines, arguments);
    const Routine *routine = best.count == 1 ? best.items->overload.routine : NULL;
    *is_found = routine != NULL && routine->syntax->returns_set;
    TRY(!*is_found || bind_table_call(scope, call, best.items, arguments, relation, error));
    if (*is_found && alias != NULL && routine->syntax->columns.count == 0 &&
        routine->syntax->result.name != NULL && relation->columns.count == 1) {
        relation->columns.items[0].name = alias;
    }
    return true;
}

bool routine_check(Binder *binder, const SyntaxFunction *function, Relation *result, Error *error) {
    Expansion expansion = {binder, routine_create(binder, function, error), .clause = CLAUSE_TARGETS};
    TRY(expansion.routine);
    for (size_t at = 0; at < function->parameters.count; at++) {
        TRY(function->parameters.items[at].default_value == NULL || bind_default(&expansion, at, error));
        Expression *stand_in = expression_create(binder->arena, EXPRESSION_PARAMETER,
                                                 expansion.routine->parameter_types[at], NULL, 0);
        stand_in->parameter = at;
        ARRAY_PUSH(binder->arena, &expansion.arguments, stand_in);
    }
    return bind_rows(&expansion, result, error);
}
