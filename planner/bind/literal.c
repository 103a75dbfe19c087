/* Literals and parameters, and the forms that state a type or a collation. */
#include <errno.h>
#include <stdlib.h>

#include "engine/functions/try_cast.h"
#include "engine/types/type_names.h"
#include "planner/bind/coerce.h"
#include "planner/bind/collation.h"
#include "planner/bind/hint.h"
#include "planner/bind/relation.h"
#include "planner/bind/scalar.h"

enum {
    PARAMETER_LIMIT = UINT16_MAX /* the most that the protocol can describe */
};

/* A number has the narrowest of integer, bigint and numeric that holds it. */
static const Expression *bind_number(Binder *binder, const Syntax *syntax, Error *error) {
    char *end;
    errno = 0;
    long long integer = strtoll(syntax->text, &end, 10);
    if (errno == 0 && *end == '\0') {
        TypeId type = integer == (int32_t)integer ? TYPE_INTEGER : TYPE_BIGINT;
        return expression_constant(binder->arena, type_plain(type), value_integer(integer));
    }
    Located digits = {binder_string(binder, TYPE_UNKNOWN, syntax->text), syntax->position};
    return coerce_to(binder, digits, TYPE_NUMERIC, error);
}

const Expression *bind_literal(const Scope *scope, const Syntax *syntax, Error *error) {
    Arena *arena = scope->binder->arena;
    switch (syntax->kind) {
    case SYNTAX_BOOLEAN:
        return expression_boolean(arena, syntax->integer != 0);
    case SYNTAX_INTEGER:
        return expression_constant(arena, type_plain(TYPE_INTEGER), value_integer(syntax->integer));
    case SYNTAX_NUMBER:
        return bind_number(scope->binder, syntax, error);
    case SYNTAX_STRING:
        return binder_string(scope->binder, TYPE_UNKNOWN, syntax->text);
    default:
        return expression_constant(arena, type_plain(TYPE_UNKNOWN), value_null());
    }
}

/* In the body of a function, $n is the function's own. */
const Expression *bind_parameter(const Scope *scope, const Syntax *syntax, Error *error) {
    Binder *binder = scope->binder;
    Query *query = binder->query;
    while (scope != NULL && scope->arguments == NULL) {
        scope = scope->parent;
    }
    size_t limit = binder->request->allows_parameters ? PARAMETER_LIMIT : 0;
    limit = scope != NULL ? scope->arguments->index.columns.count : limit;
    if (syntax->integer < 1 || (size_t)syntax->integer > limit) {
        FAIL_AT(error, syntax->position, SQLSTATE_UNDEFINED_PARAMETER, "there is no parameter $%d",
                syntax->integer);
    }
    size_t index = (size_t)syntax->integer - 1;
    if (scope != NULL) {
        const Expression *argument = scope->arguments->index.columns.items[index].value;
        if (value_varies_by_row(argument)) {
            scope->level->last_reference = use_now(binder, syntax->position);
        }
        return argument;
    }
    while (query->parameters.count <= index) {
        ARRAY_PUSH(binder->arena, &query->parameters, type_plain(TYPE_UNKNOWN));
    }
    Expression *use =
        expression_create(binder->arena, EXPRESSION_PARAMETER, query->parameters.items[index], NULL, 0);
    use->parameter = index;
    if (use->type.id == TYPE_UNKNOWN) {
        ARRAY_PUSH(binder->arena, &binder->untyped_parameters, (Located){use, syntax->position});
    }
    return use;
}

bool bind_type(const SyntaxType *syntax, Type *type, Error *error) {
    if (syntax->schema != NULL) {
        FAIL_AT(error, syntax->position, SQLSTATE_UNDEFINED_OBJECT, "type \"%s.%s\" does not exist",
                syntax->schema, syntax->name);
    }
    TypeId id = type_find_by_name(syntax->name);
    if (id == TYPE_NONE && hint_is_postgres_type(syntax->name)) {
        FAIL_AT(error, syntax->position, SQLSTATE_FEATURE_NOT_SUPPORTED, "type %s is not supported",
                syntax->name);
    }
    if (id == TYPE_NONE || (syntax->is_array && !type_has_array(id))) {
        FAIL_AT(error, syntax->position, SQLSTATE_UNDEFINED_OBJECT, "type \"%s%s\" does not exist",
                syntax->name, syntax->is_array ? "[]" : "");
    }
    bool is_array = syntax->is_array || type_is_array(id);
    id = type_is_array(id) ? type_element_id(id) : id;
    if (!type_with_numbers(id, syntax->name, syntax->modifiers.items, syntax->modifiers.count, type, error)) {
        error->position = syntax->position;
        return false;
    }
    *type = is_array ? type_array_of(*type) : *type;
    return true;
}

/* A cstring is only ever on its way to or from a function such as int4in, and those have text for it. */
static MUST_USE bool bind_cast_type(SyntaxType syntax, Type *type, Error *error) {
    if (syntax.schema == NULL && strcmp(syntax.name, "cstring") == 0) {
        syntax.name = "text";
    }
    return bind_type(&syntax, type, error);
}

const Expression *bind_cast(const Scope *scope, const Syntax *syntax, Error *error) {
    const Expression *row;
    TRY(bind_row_cast(scope, syntax, &row, error));
    if (row != NULL) {
        return row;
    }
    const Syntax *written = syntax->arguments.items[0];
    Type type;
    Located argument;
    TRY(bind_cast_type(syntax->type, &type, error));
    if (written->kind == SYNTAX_ARRAY && type_is_array(type.id)) {
        return bind_array_as(scope, written, type, error);
    }
    TRY(bind_located(scope, written, &argument, error));
    TRY(coerce_check_cast(located_type(argument), type.id, syntax->position, error));
    return coerce_explicitly(scope->binder, argument, type, error);
}

const Expression *bind_try_cast(const Scope *scope, const Syntax *syntax, Error *error) {
    Binder *binder = scope->binder;
    Type type;
    Located argument;
    TRY(bind_type(&syntax->type, &type, error));
    TRY(bind_located(scope, syntax->arguments.items[0], &argument, error));
    TRY(argument.expression = coerce_to_known(binder, argument, error));
    TRY(coerce_check_cast(located_type(argument), type.id, syntax->position, error));
    const Expression *cast = expression_cast(binder->arena, argument.expression, type);
    if (cast == argument.expression || !function_can_fail(cast->function, cast->type)) {
        return cast;
    }
    return binder_call(binder, &try_cast_function, cast->type, cast->arguments);
}

const Expression *bind_collate(const Scope *scope, const Syntax *syntax, Error *error) {
    const Expression *argument = bind_expression(scope, syntax->arguments.items[0], error);
    TRY(argument);
    return collation_apply(scope->binder, argument, syntax->text, syntax->position, error);
}
