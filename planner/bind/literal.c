/* Literals and parameters, and the forms that state a type or a collation. */
#include <errno.h>
#include <stdlib.h>

#include "planner/bind/coerce.h"
#include "planner/bind/hint.h"
#include "planner/bind/scalar.h"

enum {
    PARAMETER_LIMIT = UINT16_MAX /* the most that the protocol can describe */
};

static const Expression *untyped_text(Arena *arena, const char *text) {
    return expression_constant(arena, type_plain(TYPE_UNKNOWN),
                               value_string(string_view(text, strlen(text))));
}

/* A number has the narrowest of integer, bigint and numeric that holds it. */
static const Expression *bind_number(Binder *binder, const Syntax *syntax, Error *error) {
    char *end;
    errno = 0;
    long long integer = strtoll(syntax->text, &end, 10);
    if (errno == 0 && *end == '\0') {
        TypeId type = integer == (int32_t)integer ? TYPE_INTEGER : TYPE_BIGINT;
        return expression_constant(binder->arena, type_plain(type), value_integer(integer));
    }
    Located digits = {untyped_text(binder->arena, syntax->text), syntax->position};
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
        return untyped_text(arena, syntax->text);
    default:
        return expression_constant(arena, type_plain(TYPE_UNKNOWN), value_null());
    }
}

const Expression *bind_parameter(const Scope *scope, const Syntax *syntax, Error *error) {
    Binder *binder = scope->binder;
    Query *query = binder->query;
    if (!binder->request->allows_parameters || syntax->integer < 1 || syntax->integer > PARAMETER_LIMIT) {
        FAIL_AT(error, syntax->position, SQLSTATE_UNDEFINED_PARAMETER, "there is no parameter $%d",
                syntax->integer);
    }
    size_t index = (size_t)syntax->integer - 1;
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
    TypeId id = type_find_by_name(syntax->name);
    if (id == TYPE_NONE && hint_is_postgres_type(syntax->name)) {
        FAIL_AT(error, syntax->position, SQLSTATE_FEATURE_NOT_SUPPORTED, "type %s is not supported",
                syntax->name);
    }
    if (id == TYPE_NONE) {
        FAIL_AT(error, syntax->position, SQLSTATE_UNDEFINED_OBJECT, "type \"%s\" does not exist",
                syntax->name);
    }
    int32_t modifier = NO_MODIFIER;
    if (syntax->modifiers.count > 0) {
        if (type_info(id)->make_modifier == NULL) {
            FAIL_AT(error, syntax->position, SQLSTATE_SYNTAX_ERROR,
                    "type modifier is not allowed for type \"%s\"", syntax->name);
        }
        if (!type_info(id)->make_modifier(syntax->modifiers.items, syntax->modifiers.count, &modifier,
                                          error)) {
            error->position = syntax->position;
            return false;
        }
    }
    *type = type_with_modifier(id, modifier);
    return true;
}

const Expression *bind_cast(const Scope *scope, const Syntax *syntax, Error *error) {
    Type type;
    Located argument;
    TRY(bind_type(&syntax->type, &type, error));
    TRY(bind_located(scope, syntax->arguments.items[0], &argument, error));
    if (!coerce_is_possible(located_type(argument), type.id, CAST_EXPLICIT)) {
        FAIL_AT(error, syntax->position, SQLSTATE_CANNOT_COERCE, "cannot cast type %s to %s",
                type_sql_name(located_type(argument)), type_sql_name(type.id));
    }
    return coerce_explicitly(scope->binder, argument, type, error);
}

const Expression *bind_collate(const Scope *scope, const Syntax *syntax, Error *error) {
    /* Those that order text by its bytes, as Headgate always does. */
    static const char *const collations[] = {"C", "POSIX", "default", "ucs_basic"};
    const Expression *argument = bind_expression(scope, syntax->arguments.items[0], error);
    TRY(argument);
    TypeId type = argument->type.id;
    if (type != TYPE_UNKNOWN && type_info(type)->category != type_info(TYPE_TEXT)->category) {
        FAIL_AT(error, syntax->position, SQLSTATE_DATATYPE_MISMATCH,
                "collations are not supported by type %s", type_sql_name(type));
    }
    for (size_t at = 0; at < COUNT_OF(collations); at++) {
        if (strcmp(syntax->text, collations[at]) == 0) {
            return argument;
        }
    }
    FAIL_AT(error, syntax->position, SQLSTATE_FEATURE_NOT_SUPPORTED, "collation \"%s\" is not supported",
            syntax->text);
}
