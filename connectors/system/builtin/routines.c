#include "connectors/system/builtin/routines.h"

#include <ctype.h>
#include <stdlib.h>

#include "connectors/system/builtin/numbering.h"
#include "connectors/system/builtin/types.h"
#include "connectors/system/sight.h"
#include "engine/functions/aggregate.h"
#include "engine/functions/kernel.h"
#include "engine/functions/text/type_forms.h"

typedef ARRAY(CatalogRoutine *) RoutineList;

struct BuiltinRoutines {
    RoutineList by_oid;
    RoutineList by_name;
};

static const char volatility_letters[] = {
    [VOLATILITY_IMMUTABLE] = 'i',
    [VOLATILITY_STABLE] = 's',
    [VOLATILITY_VOLATILE] = 'v',
};

static uint32_t oid_of(TypeId id) {
    return type_info(id)->oid;
}

static void add_input(CatalogRoutine *routine, RoutineArgument argument, Arena *arena) {
    ARRAY_PUSH(arena, &routine->arguments, argument);
    routine->input_count++;
}

/* Built-in routines. */

typedef struct Gathering {
    Arena *arena;
    RoutineList routines;
    size_t type_function_count; /* these come first */
} Gathering;

bool routine_name_is_operator(const char *name) {
    return !isalpha((unsigned char)name[0]) && name[0] != '_';
}

static CatalogRoutine *add_builtin(Gathering *gathering, uint32_t oid, const char *name, uint32_t result) {
    CatalogRoutine *routine = NEW(gathering->arena, CatalogRoutine);
    *routine = (CatalogRoutine){
        .oid = oid,
        .name = name,
        .schema = strncmp(name, "_pg_", strlen("_pg_")) == 0 ? OID_INFORMATION_SCHEMA : OID_PG_CATALOG,
        .owner = OID_FIRST_ROLE,
        .language = OID_LANGUAGE_INTERNAL,
        .kind = 'f',
        .volatility = 'i',
        .is_strict = true,
        .result = result,
        .source = name,
    };
    ARRAY_PUSH(gathering->arena, &gathering->routines, routine);
    return routine;
}

/* Gives NULL if the type has no such function. */
static CatalogRoutine *add_type_function(Gathering *gathering, uint32_t oid, const char *prefix,
                                         const char *suffix, uint32_t argument, uint32_t result) {
    TRY(oid != 0);
    const char *name = arena_format(gathering->arena, "%s%s", prefix, suffix);
    CatalogRoutine *routine = add_builtin(gathering, oid, name, result);
    add_input(routine, (RoutineArgument){.type = argument, .mode = ARGUMENT_IN}, gathering->arena);
    return routine;
}

/* A function that reads a value is also told the element's type and the modifier, if they can matter. */
static void complete_reader(CatalogRoutine *reader, const TypeFunctions *functions, Arena *arena) {
    bool has_parts = strcmp(functions->prefix, "array_") == 0 || strcmp(functions->prefix, "record_") == 0;
    if (reader != NULL && (has_parts || functions->modifier_input != 0)) {
        add_input(reader, (RoutineArgument){.type = oid_of(TYPE_OID), .mode = ARGUMENT_IN}, arena);
        add_input(reader, (RoutineArgument){.type = oid_of(TYPE_INTEGER), .mode = ARGUMENT_IN}, arena);
    }
}

static void add_functions_of_type(Gathering *gathering, const CatalogType *type,
                                  const TypeFunctions *functions) {
    const char *prefix = functions->prefix;
    uint32_t integer = oid_of(TYPE_INTEGER);
    CatalogRoutine *input =
        add_type_function(gathering, functions->input, prefix, "in", OID_TYPE_CSTRING, type->oid);
    complete_reader(input, functions, gathering->arena);
    add_type_function(gathering, functions->output, prefix, "out", type->oid, OID_TYPE_CSTRING);
    CatalogRoutine *receive =
        add_type_function(gathering, functions->receive, prefix, "recv", OID_TYPE_INTERNAL, type->oid);
    complete_reader(receive, functions, gathering->arena);
    add_type_function(gathering, functions->send, prefix, "send", type->oid, oid_of(TYPE_BYTEA));
    add_type_function(gathering, functions->modifier_input, type->name, "typmodin", OID_TYPE_CSTRING_ARRAY,
                      integer);
    add_type_function(gathering, functions->modifier_output, type->name, "typmodout", integer,
                      OID_TYPE_CSTRING);
}

static void add_type_functions(Gathering *gathering) {
    CatalogType any_array = catalog_type_of(TYPE_ANYARRAY);
    TypeFunctions of_arrays = catalog_type_of(ARRAY_OF(TYPE_BOOLEAN)).functions;
    add_functions_of_type(gathering, &any_array, &of_arrays);
    CatalogTypeList types = catalog_types_builtin(gathering->arena);
    FOR_EACH (type, types) {
        if (type.functions.input != of_arrays.input) {
            add_functions_of_type(gathering, &type, &type.functions);
        }
    }
    add_type_function(gathering, OID_ARRAY_SUBSCRIPT_HANDLER, "array_", "subscript_handler",
                      OID_TYPE_INTERNAL, OID_TYPE_INTERNAL);
    add_type_function(gathering, OID_RAW_ARRAY_SUBSCRIPT_HANDLER, "raw_array_", "subscript_handler",
                      OID_TYPE_INTERNAL, OID_TYPE_INTERNAL);
    gathering->type_function_count = gathering->routines.count;
}

static const char *write_default(TypeId type, const char *text, Arena *arena) {
    bool is_bare = text == NULL || type_is_integer(type) || type == TYPE_BOOLEAN || type == TYPE_DOUBLE;
    return is_bare ? text : arena_format(arena, "'%s'::%s", text, type_info(type)->sql_name);
}

static RoutineArgument describe_argument(const Function *function, size_t index, Arena *arena) {
    TypeId type = function->arguments[index];
    RoutineArgument argument = {.type = oid_of(type), .mode = ARGUMENT_IN};
    if (function->is_variadic && index + 1 == function_argument_count(function)) {
        argument.mode = ARGUMENT_VARIADIC;
        argument.type = type_has_array(type) ? oid_of(ARRAY_OF(type)) : argument.type;
    }
    if (function->parameters != NULL) {
        argument.name = function->parameters[index].name;
        argument.default_text = write_default(type, function->parameters[index].default_text, arena);
    }
    return argument;
}

static CatalogRoutine *add_function(Gathering *gathering, const Function *function) {
    Arena *arena = gathering->arena;
    uint32_t oid =
        FIRST_FUNCTION_OID + (uint32_t)(gathering->routines.count - gathering->type_function_count);
    assert(oid < FIRST_CAST_OID);
    CatalogRoutine *routine = add_builtin(gathering, oid, function->name, oid_of(function->result));
    routine->volatility = volatility_letters[function->volatility];
    routine->is_strict = !function->accepts_nulls;
    routine->returns_set = function->set != NULL;
    for (size_t index = 0; index < function_argument_count(function); index++) {
        add_input(routine, describe_argument(function, index, arena), arena);
    }
    const SetColumn *column = function->set != NULL ? function->set->columns : NULL;
    for (; column != NULL && column->name != NULL; column++) {
        ARRAY_PUSH(
            arena, &routine->arguments,
            (RoutineArgument){.name = column->name, .type = oid_of(column->type), .mode = ARGUMENT_OUT});
    }
    return routine;
}

static void add_aggregate(Gathering *gathering, const Aggregate *aggregate) {
    static const char kind_letters[] = {
        [AGGREGATE_PLAIN] = 'n', [AGGREGATE_ORDERED_SET] = 'o', [AGGREGATE_HYPOTHETICAL] = 'h'};
    CatalogRoutine *routine = add_function(gathering, &aggregate->signature);
    routine->is_strict = false;
    if (aggregate->window_function != WINDOW_AGGREGATE) {
        routine->kind = 'w';
        return;
    }
    routine->kind = 'a';
    routine->aggregate_kind = kind_letters[aggregate->kind];
    if (aggregate->kind != AGGREGATE_PLAIN) {
        routine->direct_count = (int16_t)(routine->input_count - (aggregate->kind == AGGREGATE_ORDERED_SET));
    }
}

static int compare_oids(const void *left, const void *right) {
    uint32_t left_oid = (*(CatalogRoutine *const *)left)->oid;
    uint32_t right_oid = (*(CatalogRoutine *const *)right)->oid;
    return (left_oid > right_oid) - (left_oid < right_oid);
}

static int compare_names(const void *left, const void *right) {
    int order = strcmp((*(CatalogRoutine *const *)left)->name, (*(CatalogRoutine *const *)right)->name);
    return order != 0 ? order : compare_oids(left, right);
}

const BuiltinRoutines *builtin_routines_create(FunctionList added, Arena *arena) {
    Gathering gathering = {.arena = arena};
    add_type_functions(&gathering);
    FunctionList functions = function_find_with(added, NULL, arena);
    FOR_EACH (function, functions) {
        if (!routine_name_is_operator(function->name) && !function_is_cast(function) &&
            !function_is_type_form(function) && function->kernel != unsupported_kernel) {
            add_function(&gathering, function);
        }
    }
    FunctionList signatures = aggregate_find(NULL, arena);
    FOR_EACH (signature, signatures) {
        add_aggregate(&gathering, aggregate_of(signature));
    }
    BuiltinRoutines *builtins = NEW(arena, BuiltinRoutines);
    builtins->by_oid = gathering.routines;
    ARRAY_EXTEND(arena, &builtins->by_name, gathering.routines);
    qsort(builtins->by_oid.items, builtins->by_oid.count, sizeof(CatalogRoutine *), compare_oids);
    qsort(builtins->by_name.items, builtins->by_name.count, sizeof(CatalogRoutine *), compare_names);
    return builtins;
}

static CatalogRoutineList find_builtins(const BuiltinRoutines *builtins, uint32_t schema, const char *name,
                                        Arena *arena) {
    RoutineList sorted = builtins->by_name;
    size_t low = 0;
    for (size_t high = sorted.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcmp(sorted.items[middle]->name, name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    CatalogRoutineList found = {0};
    for (; low < sorted.count && strcmp(sorted.items[low]->name, name) == 0; low++) {
        if (sorted.items[low]->schema == schema) {
            ARRAY_PUSH(arena, &found, sorted.items[low]);
        }
    }
    return found;
}

/* Users' functions. */

static uint32_t oid_of_named_type(const char *name) {
    TypeId id = name != NULL ? type_find_by_name(name) : TYPE_NONE;
    return oid_of(id != TYPE_NONE ? id : TYPE_RECORD);
}

static void add_user_inputs(CatalogRoutine *routine, const FunctionSignature *signature, Arena *arena) {
    size_t count = signature->parameter_types.count;
    size_t first_default = count - signature->defaults.count;
    for (size_t at = 0; at < count; at++) {
        const char *name = signature->parameter_names.items[at];
        RoutineArgument argument = {
            .name = name[0] != '\0' ? name : NULL,
            .type = oid_of_named_type(signature->parameter_types.items[at]),
            .mode = signature->is_variadic && at + 1 == count ? ARGUMENT_VARIADIC : ARGUMENT_IN,
            .default_text = at >= first_default ? signature->defaults.items[at - first_default] : NULL,
        };
        add_input(routine, argument, arena);
    }
}

static void add_user_output(CatalogRoutine *routine, const char *name, uint32_t type, Arena *arena) {
    for (int16_t at = 0; at < routine->input_count && !routine->returns_set; at++) {
        RoutineArgument *input = &routine->arguments.items[at];
        if (input->name != NULL && strcmp(input->name, name) == 0) {
            input->mode = ARGUMENT_IN_OUT;
            return;
        }
    }
    ArgumentMode mode = routine->returns_set ? ARGUMENT_TABLE : ARGUMENT_OUT;
    ARRAY_PUSH(arena, &routine->arguments, (RoutineArgument){.name = name, .type = type, .mode = mode});
}

static const CatalogRoutine *describe_user_function(Directory *directory, const Object *object,
                                                    Arena *arena) {
    const FunctionSignature *signature = &object->function.signature;
    bool shows_body = holder_sees_text(sight_holder(directory), (Securable){.object = object});
    CatalogRoutine *routine = NEW(arena, CatalogRoutine);
    *routine = (CatalogRoutine){
        .oid = object->id,
        .name = object->function.name,
        .schema = object->parent,
        .owner = directory_role_oid(directory, object->owner),
        .language = OID_LANGUAGE_SQL,
        .kind = 'f',
        .volatility = volatility_letters[signature->is_immutable ? VOLATILITY_IMMUTABLE
                                         : signature->is_stable  ? VOLATILITY_STABLE
                                                                 : VOLATILITY_VOLATILE],
        .is_strict = signature->is_strict,
        .returns_set = signature->returns_set,
        .result = oid_of_named_type(signature->result_type),
        .source = shows_body && object->function.string_body != NULL ? object->function.string_body : "",
        .sql_body = shows_body ? object->function.sql_body : NULL,
        .hides_body = !shows_body,
        .object = object,
    };
    add_user_inputs(routine, signature, arena);
    for (size_t at = 0; at < signature->column_names.count; at++) {
        add_user_output(routine, signature->column_names.items[at],
                        oid_of_named_type(signature->column_types.items[at]), arena);
    }
    return routine;
}

/* Both kinds. */

CatalogRoutineList catalog_routines_list(Directory *directory, Arena *arena) {
    CatalogRoutineList routines = {0};
    ARRAY_EXTEND(arena, &routines, directory_builtin_routines(directory)->by_oid);
    ObjectList functions = directory_list_objects(directory, OBJECT_FUNCTION, arena);
    FOR_EACH (function, functions) {
        ARRAY_PUSH(arena, &routines, describe_user_function(directory, function, arena));
    }
    return routines;
}

CatalogRoutineList catalog_routines_named(Directory *directory, const DirectorySchema *schema,
                                          const char *name, Arena *arena) {
    if (schema->object == NULL) {
        return find_builtins(directory_builtin_routines(directory), schema->oid, name, arena);
    }
    StringList path = {0};
    ARRAY_PUSH(arena, &path, schema->object->name);
    ObjectList functions = catalog_find_functions(directory_request(directory)->snapshot, schema->catalog,
                                                  path, name, NULL, arena);
    CatalogRoutineList routines = {0};
    FOR_EACH (function, functions) {
        if (directory_get_object(directory, OBJECT_FUNCTION, function->id) != NULL) {
            ARRAY_PUSH(arena, &routines, describe_user_function(directory, function, arena));
        }
    }
    return routines;
}

const CatalogRoutine *catalog_routine_get(Directory *directory, uint32_t oid, Arena *arena) {
    if (oid >= FIRST_METASTORE_OID) {
        const Object *function = directory_get_object(directory, OBJECT_FUNCTION, oid);
        return function != NULL ? describe_user_function(directory, function, arena) : NULL;
    }
    RoutineList sorted = directory_builtin_routines(directory)->by_oid;
    const CatalogRoutine *wanted = &(CatalogRoutine){.oid = oid};
    CatalogRoutine *const *found = bsearch(&wanted, sorted.items, sorted.count, sizeof wanted, compare_oids);
    return found != NULL ? *found : NULL;
}
