/* The functions that a query can call, built in or not, for SHOW FUNCTIONS and DESCRIBE FUNCTION. */
#include <ctype.h>
#include <stdlib.h>

#include "engine/functions/aggregate.h"
#include "planner/parse/parse.h"
#include "proxy/commands/run.h"

static const char *const volatility_names[] = {
    [VOLATILITY_IMMUTABLE] = "immutable",
    [VOLATILITY_STABLE] = "stable",
    [VOLATILITY_VOLATILE] = "volatile",
};

static int compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void sort_distinct(StringList *names) {
    if (names->count == 0) {
        return;
    }
    qsort(names->items, names->count, sizeof *names->items, compare_names);
    size_t kept = 1;
    for (size_t at = 1; at < names->count; at++) {
        if (strcmp(names->items[at], names->items[kept - 1]) != 0) {
            names->items[kept++] = names->items[at];
        }
    }
    names->count = kept;
}

StringList run_list_builtins(const Run *run) {
    FunctionList functions = function_find_with(run->request->context->added_functions, NULL, run->arena);
    FunctionList aggregates = aggregate_find(NULL, run->arena);
    ARRAY_EXTEND(run->arena, &functions, aggregates);
    StringList names = {0};
    FOR_EACH (function, functions) {
        if (!function_is_cast(function)) {
            ARRAY_PUSH(run->arena, &names, function->name);
        }
    }
    sort_distinct(&names);
    return names;
}

StringList run_list_user_functions(const Run *run, const Object *schema) {
    ObjectList functions = run_list_visible(run, OBJECT_FUNCTION, schema->id);
    StringList names = {0};
    FOR_EACH (function, functions) {
        ARRAY_PUSH(run->arena, &names, function->function.name);
    }
    sort_distinct(&names);
    return names;
}

/* As PostgreSQL lists them: the keys of WITHIN GROUP come after ORDER BY. */
static const char *format_builtin_arguments(const Function *function, AggregateKind kind, Arena *arena) {
    if (kind == AGGREGATE_HYPOTHETICAL) {
        return "VARIADIC \"any\" ORDER BY VARIADIC \"any\"";
    }
    Buffer *text = buffer_create(arena);
    size_t count = function_argument_count(function);
    for (size_t at = 0; at < count; at++) {
        bool is_last = at + 1 == count;
        if (is_last && kind == AGGREGATE_ORDERED_SET) {
            buffer_append_string(text, at > 0 ? " ORDER BY " : "ORDER BY ");
        } else if (at > 0) {
            buffer_append_string(text, ", ");
        }
        buffer_append_format(text, "%s%s", is_last && function->is_variadic ? "VARIADIC " : "",
                             type_info(function->arguments[at])->sql_name);
        const char *default_text =
            function->parameters != NULL ? function->parameters[at].default_text : NULL;
        if (default_text != NULL) {
            buffer_append_string(text, " DEFAULT ");
            buffer_append_quoted(text, default_text, strlen(default_text), '\'');
        }
    }
    return buffer_string(text);
}

static const char *format_builtin_result(const Function *function, Arena *arena) {
    if (function->set == NULL || function->set->columns == NULL) {
        return type_info(function->result)->sql_name;
    }
    Buffer *text = buffer_create(arena);
    for (const SetColumn *column = function->set->columns; column->name != NULL; column++) {
        buffer_append_format(text, "%s%s %s", text->length == 0 ? "TABLE(" : ", ", column->name,
                             type_info(column->type)->sql_name);
    }
    buffer_append_byte(text, ')');
    return buffer_string(text);
}

static void add_builtin(const Run *run, const Function *function, const char *kind,
                        AggregateKind aggregate_kind) {
    run_add_row(run, (Row){{function->name, format_builtin_arguments(function, aggregate_kind, run->arena),
                            format_builtin_result(function, run->arena), kind,
                            volatility_names[function->volatility]}});
}

static void describe_builtins(const Run *run, const char *name) {
    FunctionList functions = function_find_with(run->request->context->added_functions, name, run->arena);
    const char *scalar_kind = isalpha((unsigned char)name[0]) || name[0] == '_' ? "function" : "operator";
    FOR_EACH (function, functions) {
        add_builtin(run, function, function->set != NULL ? "set" : scalar_kind, AGGREGATE_PLAIN);
    }
    FunctionList signatures = aggregate_find(name, run->arena);
    FOR_EACH (signature, signatures) {
        const Aggregate *aggregate = aggregate_of(signature);
        add_builtin(run, signature, aggregate->window_function == WINDOW_AGGREGATE ? "aggregate" : "window",
                    aggregate->kind);
    }
}

static MUST_USE bool describe_user_function(const Run *run, const Object *object, Error *error) {
    const SyntaxFunction *function = parse_function(object->function.definition, run->arena, error);
    TRY(function);
    Buffer *arguments = buffer_create(run->arena);
    FOR_EACH (parameter, function->parameters) {
        buffer_append_format(arguments, "%s%s%s", arguments->length > 0 ? ", " : "",
                             parameter.is_variadic ? "VARIADIC " : "", run_name_type(run, parameter.type));
        if (parameter.default_text != NULL) {
            buffer_append_format(arguments, " DEFAULT %s", parameter.default_text);
        }
    }
    const Object *schema = catalog_get(run->snapshot, object->parent);
    run_add_row(run, (Row){{
                         arena_format(run->arena, "%s.%s",
                                      catalog_full_name(run->snapshot, schema, run->arena), function->name),
                         buffer_string(arguments),
                         object->function.result,
                         function->returns_set ? "set" : "function",
                         volatility_names[function->volatility],
                     }});
    return true;
}

bool run_describe_function(const Run *run, QualifiedName name, Error *error) {
    if (name.schema.text == NULL || strcmp(name.schema.text, "pg_catalog") == 0) {
        describe_builtins(run, name.name.text);
    }
    const Object *catalog = run_open_catalog(run, name.catalog, error);
    if (catalog == NULL) {
        return name.catalog.text == NULL && run->result->rows.count > 0;
    }
    ObjectList overloads = catalog_find_functions(run->snapshot, catalog, run_schemas_for(run, &name),
                                                  name.name.text, NULL, run->arena);
    FOR_EACH (overload, overloads) {
        TRY(!run_sees(run, (Securable){.object = overload}) || describe_user_function(run, overload, error));
    }
    /* Such a refusal comes whether or not the function is there. */
    TRY(run->result->rows.count > 0 || name.schema.text == NULL ||
        catalog_find(run->snapshot, OBJECT_SCHEMA, catalog->id, name.schema.text) == NULL ||
        run_open_schema(run, catalog, name.schema, error));
    if (run->result->rows.count == 0 && overloads.count > 0 &&
        run_sees(run, (Securable){.object = catalog_get(run->snapshot, overloads.items[0]->parent)})) {
        FAIL(error, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied for function %s", name.name.text);
    }
    if (run->result->rows.count == 0) {
        object_report_missing(OBJECT_FUNCTION, qualified_name_format(name, run->arena), error);
        return false;
    }
    return true;
}
