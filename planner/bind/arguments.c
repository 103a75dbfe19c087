#include "planner/bind/arguments.h"

#include "planner/bind/coerce.h"
#include "planner/bind/polymorphic.h"
#include "planner/bind/scalar.h"

enum {
    ARGUMENT_LIMIT = 100 /* as in PostgreSQL */
};

static bool check_names(Arguments arguments, Error *error) {
    for (size_t at = 1; at < arguments.names.count; at++) {
        const char *name = arguments.names.items[at];
        int position = arguments.values.items[at].position;
        for (size_t earlier = 0; earlier < at; earlier++) {
            const char *other = arguments.names.items[earlier];
            if (other != NULL && name == NULL) {
                FAIL_AT(error, position, SQLSTATE_SYNTAX_ERROR,
                        "positional argument cannot follow named argument");
            }
            if (other != NULL && strcmp(other, name) == 0) {
                FAIL_AT(error, position, SQLSTATE_SYNTAX_ERROR, "argument name \"%s\" used more than once",
                        name);
            }
        }
    }
    return true;
}

/* A parameter of type void is how JDBC marks the place of a call's result. It is no argument. */
static Arguments drop_void_parameters(Arena *arena, Arguments given) {
    Arguments kept = {.ends_in_list = given.ends_in_list};
    for (size_t at = 0; at < given.values.count; at++) {
        Located value = given.values.items[at];
        if (value.expression->kind != EXPRESSION_PARAMETER || located_type(value) != TYPE_VOID) {
            ARRAY_PUSH(arena, &kept.values, value);
            ARRAY_PUSH(arena, &kept.names, arguments_name(given, at));
        } else if (at + 1 == given.values.count) {
            kept.ends_in_list = false;
        }
    }
    return kept;
}

bool arguments_bind(const Scope *scope, const Syntax *call, Arguments *arguments, Error *error) {
    if (call->arguments.count > ARGUMENT_LIMIT) {
        FAIL_AT(error, call->position, SQLSTATE_TOO_MANY_ARGUMENTS,
                "cannot pass more than %d arguments to a function", ARGUMENT_LIMIT);
    }
    LocatedList values = {0};
    TRY(bind_each(scope, call->arguments, &values, error));
    *arguments = drop_void_parameters(scope->binder->arena, arguments_of_call(call, values));
    return check_names(*arguments, error);
}

Arguments arguments_of_call(const Syntax *call, LocatedList values) {
    return (Arguments){values, .names = call->call.argument_names, .ends_in_list = call->call.is_variadic};
}

const char *arguments_format(Arena *arena, Arguments arguments) {
    Buffer *text = buffer_create(arena);
    for (size_t at = 0; at < arguments.values.count; at++) {
        const char *name = arguments_name(arguments, at);
        buffer_append_format(text, "%s%s%s%s", at > 0 ? ", " : "", name ? name : "", name ? " => " : "",
                             type_sql_name(located_type(arguments.values.items[at])));
    }
    return buffer_string(text);
}

bool arguments_convert(Binder *binder, const Candidate *candidate, Arguments arguments,
                       ExpressionList *converted, Error *error) {
    LocatedList values = arguments.values;
    const TypeId *types = polymorphic_resolve(binder->arena, candidate->types, values, error);
    TRY(types);
    size_t count = GREATER(values.count, candidate->overload.count);
    *converted = (ExpressionList){NEW_ARRAY(binder->arena, const Expression *, count), count, count};
    for (size_t at = 0; at < values.count; at++) {
        TRY(converted->items[candidate->places != NULL ? candidate->places[at] : at] =
                types[at] == TYPE_ANY ? coerce_to_any(binder, values.items[at], error)
                                      : coerce_to(binder, values.items[at], types[at], error));
    }
    return true;
}
