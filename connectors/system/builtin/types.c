#include "connectors/system/builtin/types.h"

#include "base/utf8.h"
#include "connectors/system/builtin/numbering.h"
#include "engine/types/oid_vector.h"

/* What pg_type says of a type, and the engine has no use for. */
typedef struct TypeTraits {
    char alignment;
    char storage;
    TypeFunctions functions;
} TypeTraits;

static const TypeTraits traits[] = {
    [TYPE_UNKNOWN] = {'c', 'p', {"unknown", 109, 110, 2416, 2417, 0, 0}},
    [TYPE_VOID] = {'i', 'p', {"void_", 2298, 2299, 3120, 3121, 0, 0}},
    [TYPE_NODE_TREE] = {'i', 'x', {"pg_node_tree_", 195, 196, 197, 198, 0, 0}},
    [TYPE_BOOLEAN] = {'c', 'p', {"bool", 1242, 1243, 2436, 2437, 0, 0}},
    [TYPE_SMALLINT] = {'s', 'p', {"int2", 38, 39, 2404, 2405, 0, 0}},
    [TYPE_INTEGER] = {'i', 'p', {"int4", 42, 43, 2406, 2407, 0, 0}},
    [TYPE_BIGINT] = {'d', 'p', {"int8", 460, 461, 2408, 2409, 0, 0}},
    [TYPE_REAL] = {'i', 'p', {"float4", 200, 201, 2424, 2425, 0, 0}},
    [TYPE_DOUBLE] = {'d', 'p', {"float8", 214, 215, 2426, 2427, 0, 0}},
    [TYPE_NUMERIC] = {'i', 'm', {"numeric_", 1701, 1702, 2460, 2461, 2917, 2918}},
    [TYPE_TEXT] = {'i', 'x', {"text", 46, 47, 2414, 2415, 0, 0}},
    [TYPE_VARCHAR] = {'i', 'x', {"varchar", 1046, 1047, 2432, 2433, 2915, 2916}},
    [TYPE_CHARACTER] = {'i', 'x', {"bpchar", 1044, 1045, 2430, 2431, 2913, 2914}},
    [TYPE_NAME] = {'c', 'p', {"name", 34, 35, 2422, 2423, 0, 0}},
    [TYPE_BYTEA] = {'i', 'x', {"bytea", 1244, 31, 2412, 2413, 0, 0}},
    [TYPE_DATE] = {'i', 'p', {"date_", 1084, 1085, 2468, 2469, 0, 0}},
    [TYPE_TIME] = {'d', 'p', {"time_", 1143, 1144, 2470, 2471, 2909, 2910}},
    [TYPE_TIMESTAMP] = {'d', 'p', {"timestamp_", 1312, 1313, 2474, 2475, 2905, 2906}},
    [TYPE_TIMESTAMPTZ] = {'d', 'p', {"timestamptz_", 1150, 1151, 2476, 2477, 2907, 2908}},
    [TYPE_INTERVAL] = {'d', 'p', {"interval_", 1160, 1161, 2478, 2479, 2903, 2904}},
    [TYPE_UUID] = {'c', 'p', {"uuid_", 2952, 2953, 2961, 2962, 0, 0}},
    [TYPE_OID] = {'i', 'p', {"oid", 1798, 1799, 2418, 2419, 0, 0}},
    [TYPE_JSON] = {'i', 'x', {"json_", 321, 322, 323, 324, 0, 0}},
    [TYPE_JSONB] = {'i', 'x', {"jsonb_", 3806, 3804, 3805, 3803, 0, 0}},
    [TYPE_TIMETZ] = {'d', 'p', {"timetz_", 1350, 1351, 2472, 2473, 2911, 2912}},
    [TYPE_INET] = {'i', 'm', {"inet_", 910, 911, 2496, 2497, 0, 0}},
    [TYPE_CHAR] = {'c', 'p', {"char", 1245, 33, 2434, 2435, 0, 0}},
    [TYPE_XID] = {'i', 'p', {"xid", 50, 51, 2440, 2441, 0, 0}},
    [TYPE_CID] = {'i', 'p', {"cid", 52, 53, 2442, 2443, 0, 0}},
    [TYPE_TID] = {'s', 'p', {"tid", 48, 49, 2438, 2439, 0, 0}},
    [TYPE_LSN] = {'d', 'p', {"pg_lsn_", 3229, 3230, 3238, 3239, 0, 0}},
    [TYPE_ACLITEM] = {'i', 'p', {"aclitem", 1031, 1032, 0, 0, 0, 0}},
    [TYPE_INT2VECTOR] = {'i', 'p', {"int2vector", 40, 41, 2410, 2411, 0, 0}},
    [TYPE_OIDVECTOR] = {'i', 'p', {"oidvector", 54, 55, 2420, 2421, 0, 0}},
    [TYPE_REGCLASS] = {'i', 'p', {"regclass", 2218, 2219, 2452, 2453, 0, 0}},
    [TYPE_REGTYPE] = {'i', 'p', {"regtype", 2220, 2221, 2454, 2455, 0, 0}},
    [TYPE_REGPROC] = {'i', 'p', {"regproc", 44, 45, 2444, 2445, 0, 0}},
    [TYPE_REGPROCEDURE] = {'i', 'p', {"regprocedure", 2212, 2213, 2446, 2447, 0, 0}},
    [TYPE_REGNAMESPACE] = {'i', 'p', {"regnamespace", 4084, 4085, 4087, 4088, 0, 0}},
    [TYPE_REGROLE] = {'i', 'p', {"regrole", 4098, 4092, 4094, 4095, 0, 0}},
    [TYPE_RECORD] = {'d', 'x', {"record_", 2290, 2291, 2402, 2403, 0, 0}},
    [TYPE_ANY] = {'i', 'p', {"any_", 2294, 2295, 0, 0, 0, 0}},
    [TYPE_ANYELEMENT] = {'i', 'p', {"anyelement_", 2312, 2313, 0, 0, 0, 0}},
    [TYPE_ANYNONARRAY] = {'i', 'p', {"anynonarray_", 2777, 2778, 0, 0, 0, 0}},
    [TYPE_ANYARRAY] = {'d', 'x', {"anyarray_", 2296, 2297, 2502, 2503, 0, 0}},
    [TYPE_ANYCOMPATIBLE] = {'i', 'p', {"anycompatible_", 5086, 5087, 0, 0, 0, 0}},
    [TYPE_ANYCOMPATIBLEARRAY] = {'d', 'x', {"anycompatiblearray_", 5088, 5089, 5090, 5091, 0, 0}},
};

static const TypeFunctions array_functions = {"array_", 750, 751, 2400, 2401, 0, 0};

/* Types that the engine does not have, but that pg_proc or clients' queries name. */
static const struct {
    uint32_t oid;
    const char *name;
    int16_t length;
    TypeTraits traits;
} pseudo_types[] = {
    {OID_TYPE_CSTRING, "cstring", -2, {'c', 'p', {"cstring_", 2292, 2293, 2500, 2501, 0, 0}}},
    {OID_TYPE_INTERNAL, "internal", 8, {'d', 'p', {"internal_", 2304, 2305, 0, 0, 0, 0}}},
    {2279, "trigger", 4, {'i', 'p', {"trigger_", 2300, 2301, 0, 0, 0, 0}}},
    {3838, "event_trigger", 4, {'i', 'p', {"event_trigger_", 3594, 3595, 0, 0, 0, 0}}},
};

static CatalogType with_traits(CatalogType type, const TypeTraits *given) {
    type.schema = OID_PG_CATALOG;
    type.owner = OID_FIRST_ROLE;
    type.kind = type.category == 'P' || type.category == 'X' ? 'p' : 'b';
    type.is_by_value = type.length == 1 || type.length == 2 || type.length == 4 || type.length == 8;
    type.alignment = given->alignment;
    type.storage = given->storage;
    type.functions = given->functions;
    return type;
}

/* The caller names it. */
static CatalogType array_of(const CatalogType *element) {
    CatalogType array = {
        .oid = element->array,
        .schema = element->schema,
        .owner = element->owner,
        .length = -1,
        .kind = 'b',
        .category = 'A',
        .alignment = element->alignment == 'd' ? 'd' : 'i',
        .storage = 'x',
        .element = element->oid,
        .collation = element->collation,
        .operator_class = FIRST_OPERATOR_CLASS_OID + TYPE_ANYARRAY,
        .functions = array_functions,
    };
    array.functions.modifier_input = element->functions.modifier_input;
    array.functions.modifier_output = element->functions.modifier_output;
    return array;
}

static uint32_t collation_of(TypeId id) {
    if (id == TYPE_NAME) {
        return OID_COLLATION_C;
    }
    return type_is_string(id) || id == TYPE_NODE_TREE ? OID_COLLATION_DEFAULT : 0;
}

static uint32_t operator_class_of(TypeId id) {
    bool has_own = id == TYPE_ANYARRAY || (type_has_array(id) && type_has_order(type_plain(id)));
    return has_own ? FIRST_OPERATOR_CLASS_OID + id : 0;
}

static CatalogType describe_plain_type(TypeId id) {
    const TypeInfo *info = type_info(id);
    TypeId element = id == TYPE_NAME ? TYPE_CHAR : oid_vector_element_id(id);
    CatalogType type = {
        .oid = info->oid,
        .name = info->name,
        .sql_name = info->sql_name,
        .length = info->length,
        .is_preferred = info->is_preferred,
        .category = info->category,
        .element = element != TYPE_NONE ? type_info(element)->oid : 0,
        .array = type_has_array(id) ? type_info(ARRAY_OF(id))->oid : 0,
        .collation = collation_of(id),
        .operator_class = operator_class_of(id),
    };
    if (id == TYPE_ANYARRAY || id == TYPE_ANYCOMPATIBLEARRAY) {
        type.length = -1;
    }
    assert(traits[id].alignment != '\0');
    return with_traits(type, &traits[id]);
}

CatalogType catalog_type_of(TypeId id) {
    if (!type_is_array(id)) {
        return describe_plain_type(id);
    }
    CatalogType element = describe_plain_type(type_element_id(id));
    CatalogType array = array_of(&element);
    array.name = type_info(id)->name;
    array.sql_name = type_info(id)->sql_name;
    if (element.kind == 'p') {
        array.kind = element.kind;
        array.category = element.category;
    }
    return array;
}

CatalogTypeList catalog_types_without_values(Arena *arena) {
    CatalogTypeList types = {0};
    for (TypeId id = TYPE_ANY; id < COUNT_OF(traits); id++) {
        ARRAY_PUSH(arena, &types, catalog_type_of(id));
    }
    for (size_t at = 0; at < COUNT_OF(pseudo_types); at++) {
        CatalogType type = {
            .oid = pseudo_types[at].oid,
            .name = pseudo_types[at].name,
            .sql_name = pseudo_types[at].name,
            .length = pseudo_types[at].length,
            .category = 'P',
            .array = pseudo_types[at].oid == OID_TYPE_CSTRING ? OID_TYPE_CSTRING_ARRAY : 0,
        };
        type = with_traits(type, &pseudo_types[at].traits);
        ARRAY_PUSH(arena, &types, type);
        if (type.array != 0) {
            CatalogType array = array_of(&type);
            array.name = "_cstring";
            array.sql_name = "cstring[]";
            ARRAY_PUSH(arena, &types, array);
        }
    }
    return types;
}

CatalogTypeList catalog_types_builtin(Arena *arena) {
    CatalogTypeList types = catalog_types_without_values(arena);
    for (TypeId id = TYPE_UNKNOWN; id < TYPE_COUNT; id++) {
        ARRAY_PUSH(arena, &types, catalog_type_of(id));
    }
    return types;
}

CatalogType catalog_type_of_row(const DirectoryRelation *relation) {
    CatalogType type = {
        .oid = relation->row_type,
        .name = relation->name,
        .length = -1,
        .category = 'C',
        .relation = relation->oid,
        .array = relation->oid + OID_OFFSET_ROW_ARRAY_TYPE,
    };
    type = with_traits(type, &traits[TYPE_RECORD]);
    type.schema = relation->schema->oid;
    type.owner = relation->owner;
    type.kind = 'c';
    return type;
}

CatalogType catalog_type_of_row_array(const DirectoryRelation *relation, Arena *arena) {
    CatalogType row = catalog_type_of_row(relation);
    CatalogType array = array_of(&row);
    size_t length = utf8_clip(row.name, strlen(row.name), NAME_LIMIT_BYTES - 1);
    array.name = arena_format(arena, "_%.*s", (int)length, row.name);
    return array;
}

static bool get_builtin(uint32_t oid, Arena *arena, CatalogType *type) {
    TypeId id = type_find_by_oid(oid);
    if (id != TYPE_NONE) {
        *type = catalog_type_of(id);
        return true;
    }
    CatalogTypeList builtins = catalog_types_without_values(arena);
    FOR_EACH (builtin, builtins) {
        if (builtin.oid == oid) {
            *type = builtin;
            return true;
        }
    }
    return false;
}

bool catalog_type_get(Directory *directory, uint32_t oid, Arena *arena, CatalogType *type) {
    if (oid < OID_OFFSET_ROW_TYPE) {
        return get_builtin(oid, arena, type);
    }
    const DirectoryRelation *relation = directory_get_relation(directory, oid % OID_LIMIT);
    TRY(relation != NULL && relation->row_type != 0);
    *type = oid == relation->row_type ? catalog_type_of_row(relation)
                                      : catalog_type_of_row_array(relation, arena);
    return type->oid == oid;
}
