/* Functions written in SQL: how they are named, checked and found. */
#include "planner/parse/parse.h"
#include "proxy/commands/run.h"

const char *run_name_type(const Run *run, SyntaxType type) {
    TypeId id = type_find_by_name(type.name);
    const char *name = type.schema != NULL ? arena_format(run->arena, "%s.%s", type.schema, type.name)
                       : id != TYPE_NONE   ? type_info(id)->sql_name
                                           : type.name;
    return arena_format(run->arena, "%s%s", name, type.is_array ? "[]" : "");
}

const char *run_name_function(const Run *run, const SyntaxFunction *function) {
    Buffer *types = buffer_create(run->arena);
    FOR_EACH (parameter, function->parameters) {
        buffer_append_format(types, "%s%s", types->length > 0 ? "," : "", run_name_type(run, parameter.type));
    }
    return arena_format(run->arena, "%s(%s)", function->name, buffer_string(types));
}

static const char *format_result(const Run *run, const SyntaxFunction *function, const Query *body) {
    if (function->result.name != NULL) {
        return run_name_type(run, function->result);
    }
    if (!function->returns_set && function->columns.count <= 1) {
        return type_info(body->results.items[0].type.id)->sql_name;
    }
    Buffer *text = buffer_create(run->arena);
    for (size_t at = 0; at < (function->columns.count > 0 ? function->columns.count : body->results.count);
         at++) {
        bool is_declared = function->columns.count > 0;
        buffer_append_format(text, "%s%s %s", at > 0 ? ", " : "",
                             is_declared ? function->columns.items[at].name : body->results.items[at].name,
                             is_declared ? run_name_type(run, function->columns.items[at].type)
                                         : type_info(body->results.items[at].type.id)->sql_name);
    }
    return arena_format(run->arena, "%s(%s)", function->returns_set ? "TABLE" : "record",
                        buffer_string(text));
}

static const char *name_in_pg_type(SyntaxType type, Arena *arena) {
    return type.is_array ? arena_format(arena, "_%s", type.name) : type.name;
}

static void describe_result(const SyntaxFunction *function, const Query *body, Arena *arena,
                            FunctionSignature *signature) {
    if (function->result.name != NULL) {
        signature->result_type = name_in_pg_type(function->result, arena);
        return;
    }
    FOR_EACH (column, function->columns) {
        ARRAY_PUSH(arena, &signature->column_names, column.name);
        ARRAY_PUSH(arena, &signature->column_types, name_in_pg_type(column.type, arena));
    }
    if (function->columns.count == 0 && function->returns_set) {
        FOR_EACH (column, body->results) {
            ARRAY_PUSH(arena, &signature->column_names, column.name);
            ARRAY_PUSH(arena, &signature->column_types, type_info(column.type.id)->name);
        }
    }
    bool is_record = signature->column_types.count > 1;
    signature->result_type = type_info(is_record ? TYPE_RECORD : body->results.items[0].type.id)->name;
}

static FunctionSignature describe_signature(const SyntaxFunction *function, const Query *body, Arena *arena) {
    FunctionSignature signature = {
        .returns_set = function->returns_set,
        .is_strict = function->is_strict,
        .is_stable = function->volatility == VOLATILITY_STABLE,
        .is_immutable = function->volatility == VOLATILITY_IMMUTABLE,
    };
    FOR_EACH (parameter, function->parameters) {
        ARRAY_PUSH(arena, &signature.parameter_types, name_in_pg_type(parameter.type, arena));
        ARRAY_PUSH(arena, &signature.parameter_names, parameter.name != NULL ? parameter.name : "");
        if (parameter.default_text != NULL) {
            ARRAY_PUSH(arena, &signature.defaults, parameter.default_text);
        }
        signature.is_variadic = parameter.is_variadic;
    }
    describe_result(function, body, arena, &signature);
    return signature;
}

/* Views and other functions may call the old one, and those calls must go on working. */
static MUST_USE bool check_calls_are_kept(const Run *run, const Object *replaced, const Object *object,
                                          Error *error) {
    const char *code = SQLSTATE_INVALID_FUNCTION_DEFINITION;
    const SyntaxFunction *after = run->command->definition.function;
    const SyntaxFunction *before = parse_function(replaced->function.definition, run->arena, error);
    TRY(before);
    if (strcmp(replaced->function.result, object->function.result) != 0 ||
        before->returns_set != after->returns_set) {
        FAIL(error, code, "cannot change return type of existing function");
    }
    for (size_t at = 0; at < before->parameters.count; at++) {
        SyntaxParameter old = before->parameters.items[at];
        SyntaxParameter new = after->parameters.items[at];
        if (old.name != NULL && (new.name == NULL || strcmp(old.name, new.name) != 0)) {
            FAIL(error, code, "cannot change name of input parameter \"%s\"", old.name);
        }
        if (old.default_value != NULL && new.default_value == NULL) {
            FAIL(error, code, "cannot remove parameter defaults from existing function");
        }
    }
    return true;
}

bool run_define_function(const Run *run, const Object *replaced, Object *object, Error *error) {
    const CommandDefinition *definition = &run->command->definition;
    ObjectList dependencies = {0};
    BindRequest request = run_request_for_definition(run, &dependencies);
    const Query *body = planner_bind_function(definition->function, &request, run->arena, error);
    TRY(body);

    object->function.name = definition->function->name;
    object->function.definition = definition->text;
    object->function.result = format_result(run, definition->function, body);
    object->function.signature = describe_signature(definition->function, body, run->arena);
    object->function.string_body = definition->function->string_body;
    object->function.sql_body = definition->function->sql_body;
    object->function.catalog = request.catalog;
    object->function.search_path = request.search_path;
    FOR_EACH (dependency, dependencies) {
        ARRAY_PUSH(run->arena, &object->dependencies, dependency->id);
    }
    return replaced == NULL || check_calls_are_kept(run, replaced, object, error);
}

const Object *run_find_function(const Run *run, const Object *catalog, QualifiedName name,
                                const SyntaxFunction *signature, Error *error) {
    TRY(name.schema.text == NULL || run_open_schema(run, catalog, name.schema, error));
    ObjectList overloads = catalog_find_functions(run->snapshot, catalog, run_schemas_for(run, &name),
                                                  name.name.text, NULL, run->arena);
    if (signature != NULL) {
        const char *wanted = run_name_function(run, signature);
        FOR_EACH (overload, overloads) {
            if (strcmp(overload->name, wanted) == 0) {
                return overload;
            }
        }
        FAIL(error, SQLSTATE_UNDEFINED_FUNCTION, "function %s does not exist", wanted);
    }
    if (overloads.count == 0) {
        FAIL(error, SQLSTATE_UNDEFINED_FUNCTION, "could not find a function named \"%s\"", name.name.text);
    }
    FOR_EACH (overload, overloads) {
        if (strcmp(overload->name, overloads.items[0]->name) != 0) {
            error_set(error, SQLSTATE_AMBIGUOUS_FUNCTION, "function name \"%s\" is not unique",
                      name.name.text);
            error_set_hint(error, "Specify the argument list to select the function unambiguously.");
            return NULL;
        }
    }
    return overloads.items[0];
}
