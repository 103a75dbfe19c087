/* routine_definitions.c: functions and their signatures as SQL. */
#include "connectors/system/builtin/routines.h"
#include "connectors/system/builtin/types.h"
#include "connectors/system/functions/support.h"

typedef struct Writer {
    Directory *directory;
    const CatalogRoutine *routine;
    Buffer *text;
} Writer;

static void write_argument(const Writer *writer, const RoutineArgument *argument, bool with_default) {
    const char *mode = argument->mode == ARGUMENT_VARIADIC ? "VARIADIC "
                       : argument->mode == ARGUMENT_IN_OUT ? "INOUT "
                       : argument->mode == ARGUMENT_OUT    ? "OUT "
                                                           : "";
    buffer_append_string(writer->text, mode);
    if (argument->name != NULL) {
        directory_write_name(NULL, argument->name, writer->text);
        buffer_append_byte(writer->text, ' ');
    }
    catalog_type_write_name(writer->directory, argument->type, writer->text);
    if (with_default && argument->default_text != NULL) {
        buffer_append_format(writer->text, " DEFAULT %s", argument->default_text);
    }
}

static void write_parameters(const Writer *writer, bool with_defaults) {
    const CatalogRoutine *routine = writer->routine;
    for (size_t at = 0; at < routine->arguments.count && routine->arguments.items[at].mode != ARGUMENT_TABLE;
         at++) {
        if (routine->aggregate_kind == 'o' && at == (size_t)routine->direct_count) {
            buffer_append_string(writer->text, at > 0 ? " ORDER BY " : "ORDER BY ");
        } else if (at > 0) {
            buffer_append_string(writer->text, ", ");
        }
        write_argument(writer, &routine->arguments.items[at], with_defaults);
    }
    if (routine->aggregate_kind == 'h') {
        buffer_append_string(writer->text, " ORDER BY ");
        write_argument(writer, &routine->arguments.items[0], false);
    }
}

static void write_arguments(const Writer *writer) {
    write_parameters(writer, true);
}

static void write_identity(const Writer *writer) {
    write_parameters(writer, false);
}

static void write_result(const Writer *writer) {
    bool is_table = false;
    FOR_EACH (argument, writer->routine->arguments) {
        if (argument.mode == ARGUMENT_TABLE) {
            buffer_append_string(writer->text, is_table ? ", " : "TABLE(");
            write_argument(writer, &argument, false);
            is_table = true;
        }
    }
    if (is_table) {
        buffer_append_byte(writer->text, ')');
        return;
    }
    buffer_append_string(writer->text, writer->routine->returns_set ? "SETOF " : "");
    catalog_type_write_name(writer->directory, writer->routine->result, writer->text);
}

static void write_attributes(const CatalogRoutine *routine, Buffer *text) {
    buffer_append_string(text, routine->kind == 'w' ? " WINDOW" : "");
    buffer_append_string(text, routine->volatility == 'i'   ? " IMMUTABLE"
                               : routine->volatility == 's' ? " STABLE"
                                                            : "");
    buffer_append_string(text, routine->is_strict ? " PARALLEL SAFE STRICT" : " PARALLEL SAFE");
    buffer_append_string(text, routine->object != NULL ? " SECURITY DEFINER\n" : "\n");
}

/* The tag grows until the body does not hold it. */
static void write_string_body(const char *body, Buffer *text) {
    Buffer tag = {0};
    buffer_append_string(&tag, "$function");
    while (strstr(body, buffer_string(&tag)) != NULL) {
        buffer_append_byte(&tag, 'x');
    }
    buffer_append_format(text, "AS %s$%s%s$", buffer_string(&tag), body, buffer_string(&tag));
    buffer_free(&tag);
}

static void write_definition(const Writer *writer) {
    const CatalogRoutine *routine = writer->routine;
    Buffer *text = writer->text;
    buffer_append_string(text, "CREATE OR REPLACE FUNCTION ");
    directory_write_name(directory_get_schema(writer->directory, routine->schema), routine->name, text);
    buffer_append_byte(text, '(');
    write_arguments(writer);
    buffer_append_string(text, ")\n RETURNS ");
    write_result(writer);
    buffer_append_format(text, "\n LANGUAGE %s\n", routine->object != NULL ? "sql" : "internal");
    write_attributes(routine, text);
    if (routine->sql_body != NULL) {
        buffer_append_string(text, routine->sql_body);
    } else {
        write_string_body(routine->source, text);
    }
    buffer_append_byte(text, '\n');
}

static const CatalogRoutine *find_routine(const Call *call, const Value *arguments) {
    return catalog_routine_get(call_directory(call), argument_oid(&arguments[0]), call->scratch);
}

static MUST_USE bool give_written(const Call *call, const CatalogRoutine *routine,
                                  void (*write)(const Writer *), Value *result, Error *error) {
    if (routine == NULL) {
        return give_null(result);
    }
    Writer writer = {.directory = call_directory(call), .routine = routine, .text = kernel_buffer(call)};
    write(&writer);
    return give_buffer(call, writer.text, result, error);
}

static MUST_USE bool define_arguments(const Call *call, const Value *arguments, Value *result, Error *error) {
    return give_written(call, find_routine(call, arguments), write_arguments, result, error);
}
DEFINE_CATALOG_KERNEL(arguments_kernel, define_arguments)

static MUST_USE bool define_identity(const Call *call, const Value *arguments, Value *result, Error *error) {
    return give_written(call, find_routine(call, arguments), write_identity, result, error);
}
DEFINE_CATALOG_KERNEL(identity_arguments_kernel, define_identity)

static MUST_USE bool define_result(const Call *call, const Value *arguments, Value *result, Error *error) {
    return give_written(call, find_routine(call, arguments), write_result, result, error);
}
DEFINE_CATALOG_KERNEL(result_kernel, define_result)

static MUST_USE bool define_function(const Call *call, const Value *arguments, Value *result, Error *error) {
    const CatalogRoutine *routine = find_routine(call, arguments);
    if (routine != NULL && routine->kind == 'a') {
        FAIL(error, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is an aggregate function", routine->name);
    }
    return routine != NULL && routine->hides_body
               ? give_null(result)
               : give_written(call, routine, write_definition, result, error);
}
DEFINE_CATALOG_KERNEL(function_kernel, define_function)

static MUST_USE bool define_body(const Call *call, const Value *arguments, Value *result, Error *error) {
    const CatalogRoutine *routine = find_routine(call, arguments);
    return give_text(routine != NULL ? routine->sql_body : NULL, result);
}
DEFINE_CATALOG_KERNEL(body_kernel, define_body)

static MUST_USE bool define_default(const Call *call, const Value *arguments, Value *result, Error *error) {
    const CatalogRoutine *routine = find_routine(call, arguments);
    Int128 number = arguments[1].integer;
    bool exists = routine != NULL && number >= 1 && number <= routine->input_count;
    return give_text(exists ? routine->arguments.items[number - 1].default_text : NULL, result);
}
DEFINE_CATALOG_KERNEL(default_kernel, define_default)

static const Function functions[] = {
    CATALOG_FUNCTION("pg_get_function_arguments", TYPE_TEXT, arguments_kernel, TYPE_OID),
    CATALOG_FUNCTION("pg_get_function_identity_arguments", TYPE_TEXT, identity_arguments_kernel, TYPE_OID),
    CATALOG_FUNCTION("pg_get_function_result", TYPE_TEXT, result_kernel, TYPE_OID),
    CATALOG_FUNCTION("pg_get_function_sqlbody", TYPE_TEXT, body_kernel, TYPE_OID),
    CATALOG_FUNCTION("pg_get_function_arg_default", TYPE_TEXT, default_kernel, TYPE_OID, TYPE_INTEGER),
    STABLE_FUNCTION("pg_get_functiondef", TYPE_TEXT, function_kernel, TYPE_OID),
};

const FunctionTable routine_definition_functions = FUNCTION_TABLE(functions);
