/* pg_proc and pg_aggregate. */
#include "connectors/system/builtin/routines.h"
#include "connectors/system/builtin/tables.h"
#include "connectors/system/builtin/types.h"
#include "connectors/system/functions/access_lists.h"
#include "engine/types/oid_vector.h"

enum {
    ROUTINE_ESTIMATE = 1500
};

static MUST_USE bool list_routines(SystemScan *scan, Error *error) {
    CatalogRoutineList routines = catalog_routines_list(scan->directory, scan->arena);
    FOR_EACH (routine, routines) {
        system_add_row(scan, routine);
    }
    return true;
}

static double estimate_routines(Directory *directory) {
    return ROUTINE_ESTIMATE;
}

static Value argument_type(const RoutineArgument *argument) {
    return value_integer(argument->type);
}

static Value argument_mode(const RoutineArgument *argument) {
    return value_integer(argument->mode);
}

static Value argument_name(const RoutineArgument *argument) {
    return system_text(argument->name != NULL ? argument->name : "");
}

static const Value *map_arguments(const CatalogRoutine *routine, Value (*part)(const RoutineArgument *),
                                  Arena *arena) {
    Value *values = NEW_ARRAY(arena, Value, routine->arguments.count);
    for (size_t at = 0; at < routine->arguments.count; at++) {
        values[at] = part(&routine->arguments.items[at]);
    }
    return values;
}

static Value make_argument_array(const CatalogRoutine *routine, TypeId element,
                                 Value (*part)(const RoutineArgument *), Arena *arena) {
    ArrayShape shape = array_shape_list(routine->arguments.count);
    return array_make(element, &shape, map_arguments(routine, part, arena), arena);
}

static bool has_modes(const CatalogRoutine *routine) {
    FOR_EACH (argument, routine->arguments) {
        if (argument.mode != ARGUMENT_IN) {
            return true;
        }
    }
    return false;
}

static Value compute_input_types(const SystemScan *scan, const void *row, Arena *scratch) {
    const CatalogRoutine *routine = row;
    return oid_vector_make(TYPE_OIDVECTOR, map_arguments(routine, argument_type, scratch),
                           (size_t)routine->input_count, scratch);
}

static Value compute_all_types(const SystemScan *scan, const void *row, Arena *scratch) {
    return has_modes(row) ? make_argument_array(row, TYPE_OID, argument_type, scratch) : value_null();
}

static Value compute_modes(const SystemScan *scan, const void *row, Arena *scratch) {
    return has_modes(row) ? make_argument_array(row, TYPE_CHAR, argument_mode, scratch) : value_null();
}

static Value compute_names(const SystemScan *scan, const void *row, Arena *scratch) {
    const CatalogRoutine *routine = row;
    FOR_EACH (argument, routine->arguments) {
        if (argument.name != NULL) {
            return make_argument_array(routine, TYPE_TEXT, argument_name, scratch);
        }
    }
    return value_null();
}

static Value compute_default_count(const SystemScan *scan, const void *row, Arena *scratch) {
    const CatalogRoutine *routine = row;
    int count = 0;
    FOR_EACH (argument, routine->arguments) {
        count += argument.default_text != NULL;
    }
    return value_integer(count);
}

static Value compute_defaults(const SystemScan *scan, const void *row, Arena *scratch) {
    const CatalogRoutine *routine = row;
    const char *list = NULL;
    FOR_EACH (argument, routine->arguments) {
        if (argument.default_text != NULL) {
            list = list == NULL ? argument.default_text
                                : arena_format(scratch, "%s, %s", list, argument.default_text);
        }
    }
    return system_text(list);
}

static Value compute_variadic_type(const SystemScan *scan, const void *row, Arena *scratch) {
    const CatalogRoutine *routine = row;
    FOR_EACH (argument, routine->arguments) {
        CatalogType type;
        if (argument.mode == ARGUMENT_VARIADIC &&
            catalog_type_get(scan->directory, argument.type, scratch, &type)) {
            return value_integer(type.element != 0 ? type.element : type.oid);
        }
    }
    return value_integer(0);
}

/* These two are PostgreSQL's defaults; Headgate's optimizer reads neither. */

static Value compute_cost(const SystemScan *scan, const void *row, Arena *scratch) {
    return value_real(((const CatalogRoutine *)row)->object != NULL ? 100 : 1);
}

static Value compute_rows(const SystemScan *scan, const void *row, Arena *scratch) {
    return value_real(((const CatalogRoutine *)row)->returns_set ? 1000 : 0);
}

/* A user's function always runs with its owner's rights. */
static Value compute_is_definer(const SystemScan *scan, const void *row, Arena *scratch) {
    return value_integer(((const CatalogRoutine *)row)->object != NULL);
}

static Value compute_access(const SystemScan *scan, const void *row, Arena *scratch) {
    return access_list_of(scan->directory, (Securable){.object = ((const CatalogRoutine *)row)->object},
                          scratch);
}

static const SystemColumn procedure_columns[] = {
    {"oid", FIELD(CatalogRoutine, oid)},
    {"proname", FIELD(CatalogRoutine, name)},
    {"pronamespace", FIELD(CatalogRoutine, schema)},
    {"proowner", FIELD(CatalogRoutine, owner)},
    {"prolang", FIELD(CatalogRoutine, language)},
    {"procost", .compute = compute_cost},
    {"prorows", .compute = compute_rows},
    {"provariadic", .compute = compute_variadic_type},
    {"prokind", FIELD(CatalogRoutine, kind)},
    {"prosecdef", .compute = compute_is_definer},
    {"proisstrict", FIELD(CatalogRoutine, is_strict)},
    {"proretset", FIELD(CatalogRoutine, returns_set)},
    {"provolatile", FIELD(CatalogRoutine, volatility)},
    {"proparallel", .constant = "s"},
    {"pronargs", FIELD(CatalogRoutine, input_count)},
    {"pronargdefaults", .compute = compute_default_count},
    {"prorettype", FIELD(CatalogRoutine, result)},
    {"proargtypes", .compute = compute_input_types},
    {"proallargtypes", .compute = compute_all_types},
    {"proargmodes", .compute = compute_modes},
    {"proargnames", .compute = compute_names},
    {"proargdefaults", .compute = compute_defaults},
    {"prosrc", FIELD(CatalogRoutine, source)},
    {"prosqlbody", FIELD(CatalogRoutine, sql_body)},
    {"proacl", .compute = compute_access},
    {0},
};

const SystemTable procedure_table = {"pg_proc", procedure_columns, .list = list_routines,
                                     .estimate = estimate_routines};

static MUST_USE bool list_aggregates(SystemScan *scan, Error *error) {
    CatalogRoutineList routines = catalog_routines_list(scan->directory, scan->arena);
    FOR_EACH (routine, routines) {
        if (routine->kind == 'a') {
            system_add_row(scan, routine);
        }
    }
    return true;
}

static const SystemColumn aggregate_columns[] = {
    {"aggfnoid", FIELD(CatalogRoutine, oid)},
    {"aggkind", FIELD(CatalogRoutine, aggregate_kind)},
    {"aggnumdirectargs", FIELD(CatalogRoutine, direct_count)},
    {"aggfinalmodify", .constant = "r"},
    {"aggmfinalmodify", .constant = "r"},
    {"aggtranstype", .constant = "2281"}, /* internal */
    {0},
};

const SystemTable aggregate_table = {"pg_aggregate", aggregate_columns, .list = list_aggregates};
