/* Calls of functions and operators. */
#include "planner/bind/coerce.h"
#include "planner/bind/hint.h"
#include "planner/bind/overload.h"
#include "planner/bind/scalar.h"

enum {
    ARGUMENT_LIMIT = 100 /* as in PostgreSQL */
};

static bool convert_arguments(Binder *binder, const Function *function, LocatedList given,
                              ExpressionList *arguments, Error *error) {
    for (size_t at = 0; at < given.count; at++) {
        TypeId type = overload_argument_type(function, at);
        const Expression *argument = type == TYPE_ANY ? coerce_to_any(binder, given.items[at], error)
                                                      : coerce_to(binder, given.items[at], type, error);
        TRY(argument);
        ARRAY_PUSH(binder->arena, arguments, argument);
    }
    return true;
}

static const Expression *apply_function(Binder *binder, const Function *function, LocatedList given,
                                        Error *error) {
    ExpressionList arguments = {0};
    TRY(convert_arguments(binder, function, given, &arguments, error));
    binder->volatile_call_count += function->volatility == VOLATILITY_VOLATILE;
    return expression_call(binder->arena, function, arguments);
}

void report_missing_operator(const char *left, const char *symbol, const char *right, int position,
                             Error *error) {
    if (left == NULL) {
        error_set(error, SQLSTATE_UNDEFINED_FUNCTION, "operator does not exist: %s %s", symbol, right);
        error_set_hint(error, "No operator matches the given name and argument type. You might need to add "
                              "an explicit type cast.");
    } else {
        error_set(error, SQLSTATE_UNDEFINED_FUNCTION, "operator does not exist: %s %s %s", left, symbol,
                  right);
        error_set_hint(error, "No operator matches the given name and argument types. You might need to add "
                              "explicit type casts.");
    }
    error->position = position;
}

const Expression *apply_operator(Binder *binder, const char *symbol, LocatedList operands, int position,
                                 Error *error) {
    FunctionList overloads = function_find(symbol, binder->arena);
    const Function *exact = overload_find_exact(overloads, operands, true);
    if (exact != NULL) {
        return apply_function(binder, exact, operands, error);
    }
    FunctionList best = overload_find_best(binder->arena, overloads, operands);
    if (best.count == 1) {
        return apply_function(binder, best.items[0], operands, error);
    }
    const char *left = operands.count == 2 ? type_sql_name(located_type(operands.items[0])) : NULL;
    const char *right = type_sql_name(located_type(operands.items[operands.count - 1]));
    if (best.count > 1) {
        error_set(error, SQLSTATE_AMBIGUOUS_FUNCTION, "operator is not unique: %s%s%s %s", left ? left : "",
                  left ? " " : "", symbol, right);
        error_set_hint(error, "Could not choose a best candidate operator. You might need to add explicit "
                              "type casts.");
    } else if (overloads.count == 0 && hint_is_postgres_operator(symbol)) {
        error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "operator %s is not supported", symbol);
    } else {
        report_missing_operator(left, symbol, right, position, error);
    }
    error->position = position;
    return NULL;
}

const Expression *bind_operator(const Scope *scope, const Syntax *syntax, Error *error) {
    Comparison comparison;
    if (syntax->arguments.count == 2 && comparison_from_symbol(syntax->text, &comparison)) {
        return bind_comparison(scope, syntax, comparison, error);
    }
    LocatedList operands = {0};
    TRY(bind_each(scope, syntax->arguments, &operands, error));
    return apply_operator(scope->binder, syntax->text, operands, syntax->position, error);
}

/* "round(text, integer)" */
static const char *format_call(Arena *arena, const char *name, LocatedList arguments) {
    Buffer *text = buffer_create(arena);
    buffer_append_format(text, "%s(", name);
    for (size_t at = 0; at < arguments.count; at++) {
        buffer_append_format(text, "%s%s", at > 0 ? ", " : "",
                             type_sql_name(located_type(arguments.items[at])));
    }
    buffer_append_byte(text, ')');
    return buffer_string(text);
}

static const Function *choose_function(Binder *binder, const Syntax *call, FunctionList overloads,
                                       LocatedList arguments, Error *error) {
    FunctionList best = overload_find_best(binder->arena, overloads, arguments);
    if (best.count == 1) {
        return best.items[0];
    }
    const char *written = format_call(binder->arena, call->text, arguments);
    if (best.count > 1) {
        error_set(error, SQLSTATE_AMBIGUOUS_FUNCTION, "function %s is not unique", written);
        error_set_hint(error, "Could not choose a best candidate function. You might need to add explicit "
                              "type casts.");
    } else if (overloads.count == 0 && hint_is_postgres_function(call->text)) {
        error_set(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "function %s is not supported", written);
    } else {
        error_set(error, SQLSTATE_UNDEFINED_FUNCTION, "function %s does not exist", written);
        error_set_hint(error, "No function matches the given name and argument types. You might need to add "
                              "explicit type casts.");
    }
    error->position = call->position;
    return NULL;
}

/* The type that a call such as date(x) casts to, or TYPE_NONE. */
static TypeId cast_written_as_call(const Syntax *call, LocatedList arguments) {
    TypeId type = arguments.count == 1 ? type_find_by_name(call->text) : TYPE_NONE;
    bool is_cast =
        type != TYPE_NONE && coerce_is_possible(located_type(arguments.items[0]), type, CAST_EXPLICIT);
    return is_cast ? type : TYPE_NONE;
}

static bool check_arguments(const Syntax *call, Error *error) {
    if (call->arguments.count > ARGUMENT_LIMIT) {
        FAIL_AT(error, call->position, SQLSTATE_TOO_MANY_ARGUMENTS,
                "cannot pass more than %d arguments to a function", ARGUMENT_LIMIT);
    }
    FOR_EACH (name, call->call.argument_names) {
        if (name != NULL) {
            FAIL_AT(error, call->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                    "named arguments are not supported for function %s", call->text);
        }
    }
    return true;
}

static bool refuse_aggregate_syntax(Arena *arena, const Syntax *call, Error *error) {
    const char *written = call->call.is_star          ? arena_format(arena, "%s(*)", call->text)
                          : call->call.is_distinct    ? "DISTINCT"
                          : call->call.filter != NULL ? "FILTER"
                                                      : NULL;
    if (written != NULL) {
        FAIL_AT(error, call->position, SQLSTATE_WRONG_OBJECT_TYPE,
                "%s specified, but %s is not an aggregate function", written, call->text);
    }
    return true;
}

const Expression *bind_call(const Scope *scope, const Syntax *syntax, Error *error) {
    Binder *binder = scope->binder;
    size_t since = binder->clock;
    LocatedList given = {0};
    TRY(check_arguments(syntax, error));
    TRY(bind_each(scope, syntax->arguments, &given, error));

    FunctionList aggregates = aggregate_find(syntax->text, binder->arena);
    FunctionList overloads = aggregates.count > 0 ? aggregates : function_find(syntax->text, binder->arena);
    const Function *function = overload_find_exact(overloads, given, false);
    TypeId cast = function == NULL ? cast_written_as_call(syntax, given) : TYPE_NONE;
    if (function == NULL && cast == TYPE_NONE) {
        TRY(function = choose_function(binder, syntax, overloads, given, error));
    }
    if (function != NULL && aggregates.count > 0) {
        ExpressionList arguments = {0};
        TRY(convert_arguments(binder, function, given, &arguments, error));
        return bind_aggregate(scope, syntax, function, arguments, since, error);
    }
    TRY(refuse_aggregate_syntax(binder->arena, syntax, error));
    return function != NULL ? apply_function(binder, function, given, error)
                            : coerce_explicitly(binder, given.items[0], type_plain(cast), error);
}

const Expression *bind_value_function(const Scope *scope, const Syntax *syntax, Error *error) {
    static const Option synonyms[] = {
        {.key = "current_catalog", .value = "current_database"},
        {.key = "current_role", .value = "current_user"},
        {.key = "user", .value = "current_user"},
    };
    const char *name = syntax->text;
    for (size_t at = 0; at < COUNT_OF(synonyms); at++) {
        name = strcmp(name, synonyms[at].key) == 0 ? synonyms[at].value : name;
    }
    const Function *function = function_find_exact(name, NULL, 0);
    if (function == NULL) {
        FAIL_AT(error, syntax->position, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s is not supported", name);
    }
    const Expression *call = apply_function(scope->binder, function, (LocatedList){0}, error);
    if (syntax->integer < 0) {
        return call;
    }
    int32_t modifier;
    TRY(type_info(function->result)->make_modifier(&syntax->integer, 1, &modifier, error));
    return expression_cast(scope->binder->arena, call, type_with_modifier(function->result, modifier));
}
