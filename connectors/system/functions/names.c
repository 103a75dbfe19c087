/* names.c: from OIDs to names and back, and which names the search path finds. */
#include "base/utf8.h"
#include "connectors/system/builtin/routines.h"
#include "connectors/system/builtin/types.h"
#include "connectors/system/functions/support.h"
#include "engine/functions/text/keywords.h"

/* Types. */

/* The standard's names for these have no place for a modifier. */
static bool ignores_modifier(TypeId id) {
    return id == TYPE_BOOLEAN || type_is_integer(id) || id == TYPE_REAL || id == TYPE_DOUBLE;
}

static const char *format_with_modifier(Type type, Arena *arena) {
    const TypeInfo *info = type_info(type.id);
    if (type_is_array(type.id)) {
        return arena_format(arena, "%s[]", format_with_modifier(type_element_of(type), arena));
    }
    /* "character" alone would mean character(1). */
    if (type.modifier < 0) {
        return type.id == TYPE_CHARACTER ? info->name : info->sql_name;
    }
    if (info->make_modifier == NULL) {
        return ignores_modifier(type.id) ? info->sql_name
                                         : arena_format(arena, "%s(%d)", info->sql_name, type.modifier);
    }
    bool has_offset = type.id == TYPE_NUMERIC || type_is_string(type.id);
    return has_offset && type_declared_size(type) <= 0 ? info->sql_name : type_format(type, arena);
}

static void write_type(const Call *call, uint32_t oid, Buffer *text) {
    if (!catalog_type_write_name(call_directory(call), oid, text)) {
        buffer_append_string(text, oid == 0 ? "-" : "???");
    }
}

static MUST_USE bool format_type(const Call *call, const Value *arguments, Value *result, Error *error) {
    if (arguments[0].is_null) {
        return give_null(result);
    }
    TypeId id = type_find_by_oid(argument_oid(&arguments[0]));
    if (id != TYPE_NONE && !arguments[1].is_null) {
        Type type = {.id = id, .modifier = (int32_t)arguments[1].integer};
        return give_text(format_with_modifier(type, call->scratch), result);
    }
    Buffer *text = kernel_buffer(call);
    write_type(call, argument_oid(&arguments[0]), text);
    return give_buffer(call, text, result, error);
}
DEFINE_CATALOG_KERNEL(format_type_kernel, format_type)

static MUST_USE bool list_types(const Call *call, const Value *arguments, Value *result, Error *error) {
    ArrayView types = array_view(&arguments[0].string);
    Buffer *text = kernel_buffer(call);
    for (size_t at = 0; at < types.count; at++) {
        buffer_append_string(text, at > 0 ? ", " : "");
        write_type(call, (uint32_t)array_element(&types, at).integer, text);
    }
    return give_buffer(call, text, result, error);
}
DEFINE_CATALOG_KERNEL(list_types_kernel, list_types)

/* Looking names up. */

static bool reports_absence(const Error *error) {
    return error_has_code(error, SQLSTATE_UNDEFINED_TABLE) ||
           error_has_code(error, SQLSTATE_UNDEFINED_OBJECT) ||
           error_has_code(error, SQLSTATE_UNDEFINED_FUNCTION) ||
           error_has_code(error, SQLSTATE_AMBIGUOUS_FUNCTION) ||
           error_has_code(error, SQLSTATE_INVALID_SCHEMA_NAME);
}

static MUST_USE bool find_object(const Call *call, const Value *arguments, Value *result, Error *error) {
    uint32_t oid;
    if (argument_object(call, arguments, 0, directory_kind_of(call->result_type.id), &oid, error)) {
        return give_integer(oid, result);
    }
    return reports_absence(error) && give_null(result);
}
DEFINE_CATALOG_KERNEL(find_object_kernel, find_object)

static MUST_USE bool name_role(const Call *call, const Value *arguments, Value *result, Error *error) {
    uint32_t oid = argument_oid(&arguments[0]);
    const Object *role = directory_get_object(call_directory(call), OBJECT_ROLE, oid);
    return give_text(role != NULL ? role->name : arena_format(call->scratch, "unknown (OID=%u)", oid),
                     result);
}
DEFINE_CATALOG_KERNEL(name_role_kernel, name_role)

/* The name is cut so that all of the OID fits. */
static MUST_USE bool append_oid(const Call *call, const Value *arguments, Value *result, Error *error) {
    const char *suffix = arena_format(call->scratch, "_%u", argument_oid(&arguments[1]));
    const char *name = string_data(&arguments[0].string);
    size_t length = utf8_clip(name, arguments[0].string.length, NAME_LIMIT_BYTES - strlen(suffix));
    return give_text(arena_format(call->scratch, "%.*s%s", (int)length, name, suffix), result);
}
DEFINE_VALUE_KERNEL(append_oid_kernel, append_oid)

/* Visibility, which is null for an object that does not exist. */

static MUST_USE bool is_relation_visible(const Call *call, const Value *arguments, Value *result,
                                         Error *error) {
    Directory *directory = call_directory(call);
    const DirectoryRelation *relation = directory_get_relation(directory, argument_oid(&arguments[0]));
    return relation == NULL ? give_null(result)
                            : give_integer(directory_is_visible(directory, relation), result);
}
DEFINE_CATALOG_KERNEL(is_relation_visible_kernel, is_relation_visible)

static MUST_USE bool is_type_visible(const Call *call, const Value *arguments, Value *result, Error *error) {
    CatalogType type;
    if (!catalog_type_get(call_directory(call), argument_oid(&arguments[0]), call->scratch, &type)) {
        return give_null(result);
    }
    return give_integer(catalog_type_is_visible(call_directory(call), &type, call->scratch), result);
}
DEFINE_CATALOG_KERNEL(is_type_visible_kernel, is_type_visible)

static MUST_USE bool is_routine_visible(const Call *call, const Value *arguments, Value *result,
                                        Error *error) {
    Directory *directory = call_directory(call);
    const CatalogRoutine *routine =
        catalog_routine_get(directory, argument_oid(&arguments[0]), call->scratch);
    return routine == NULL
               ? give_null(result)
               : give_integer(catalog_routine_is_visible(directory, routine, call->scratch), result);
}
DEFINE_CATALOG_KERNEL(is_routine_visible_kernel, is_routine_visible)

/* For the kinds of object that only pg_catalog holds, which is on every path. */
static MUST_USE bool is_builtin_visible(const Call *call, const Value *arguments, Value *result,
                                        Error *error) {
    uint32_t oid = argument_oid(&arguments[0]);
    return oid > 0 && oid < FIRST_METASTORE_OID ? give_integer(true, result) : give_null(result);
}
DEFINE_CATALOG_KERNEL(is_builtin_visible_kernel, is_builtin_visible)

static MUST_USE bool find_temporary_schema(const Call *call, const Value *arguments, Value *result,
                                           Error *error) {
    const DirectorySchema *schema = directory_find_schema(call_directory(call), "pg_temp");
    return give_integer(schema != NULL ? schema->oid : 0, result);
}
DEFINE_CATALOG_KERNEL(temporary_schema_kernel, find_temporary_schema)

/* Keywords. */

static const char *describe_category(KeywordCategory category) {
    switch (category) {
    case KEYWORD_UNRESERVED:
        return "unreserved";
    case KEYWORD_COLUMN_NAME:
        return "unreserved (cannot be function or type name)";
    case KEYWORD_FUNCTION_OR_TYPE_NAME:
        return "reserved (can be function or type name)";
    default:
        return "reserved";
    }
}

static MUST_USE bool open_keywords(const Call *call, const Value *arguments, RowSet *set, Error *error) {
    for (const Keyword *keyword = keywords; keyword < keywords + keyword_count; keyword++) {
        Value row[] = {
            system_text(keyword->word),
            value_integer(keyword->category),
            value_integer(!keyword->needs_as),
            system_text(describe_category(keyword->category)),
            system_text(keyword->needs_as ? "requires AS" : "can be bare label"),
        };
        listed_set_add(call, set, row);
    }
    return true;
}

static const SetColumn keyword_columns[] = {
    {"word", TYPE_TEXT},    {"catcode", TYPE_CHAR},  {"barelabel", TYPE_BOOLEAN},
    {"catdesc", TYPE_TEXT}, {"baredesc", TYPE_TEXT}, {0},
};

static const Function functions[] = {
    {.name = "format_type",
     .arguments = {TYPE_OID, TYPE_INTEGER},
     .result = TYPE_TEXT,
     .accepts_nulls = true,
     .never_fails = true,
     .volatility = VOLATILITY_STABLE,
     .kernel = format_type_kernel},
    CATALOG_FUNCTION("oidvectortypes", TYPE_TEXT, list_types_kernel, TYPE_OIDVECTOR),
    FALLIBLE_SOURCE_FUNCTION("to_regclass", TYPE_REGCLASS, find_object_kernel, TYPE_TEXT),
    FALLIBLE_SOURCE_FUNCTION("to_regnamespace", TYPE_REGNAMESPACE, find_object_kernel, TYPE_TEXT),
    STABLE_FUNCTION("to_regtype", TYPE_REGTYPE, find_object_kernel, TYPE_TEXT),
    STABLE_FUNCTION("to_regproc", TYPE_REGPROC, find_object_kernel, TYPE_TEXT),
    STABLE_FUNCTION("to_regprocedure", TYPE_REGPROCEDURE, find_object_kernel, TYPE_TEXT),
    STABLE_FUNCTION("to_regrole", TYPE_REGROLE, find_object_kernel, TYPE_TEXT),
    CATALOG_FUNCTION("pg_get_userbyid", TYPE_NAME, name_role_kernel, TYPE_OID),
    INFALLIBLE_FUNCTION("nameconcatoid", TYPE_NAME, append_oid_kernel, TYPE_NAME, TYPE_OID),
    SOURCE_FUNCTION("pg_table_is_visible", TYPE_BOOLEAN, is_relation_visible_kernel, TYPE_OID),
    CATALOG_FUNCTION("pg_type_is_visible", TYPE_BOOLEAN, is_type_visible_kernel, TYPE_OID),
    CATALOG_FUNCTION("pg_function_is_visible", TYPE_BOOLEAN, is_routine_visible_kernel, TYPE_OID),
    CATALOG_FUNCTION("pg_operator_is_visible", TYPE_BOOLEAN, is_builtin_visible_kernel, TYPE_OID),
    CATALOG_FUNCTION("pg_opclass_is_visible", TYPE_BOOLEAN, is_builtin_visible_kernel, TYPE_OID),
    CATALOG_FUNCTION("pg_collation_is_visible", TYPE_BOOLEAN, is_builtin_visible_kernel, TYPE_OID),
    CATALOG_FUNCTION("pg_my_temp_schema", TYPE_OID, temporary_schema_kernel, TYPE_NONE),
    LISTED_SET_FUNCTION("pg_get_keywords", TYPE_RECORD, open_keywords, keyword_columns, TYPE_NONE),
};

const FunctionTable name_functions = FUNCTION_TABLE(functions);
