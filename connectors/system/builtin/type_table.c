/* pg_type and pg_opclass. */
#include "connectors/system/builtin/numbering.h"
#include "connectors/system/builtin/tables.h"
#include "connectors/system/builtin/types.h"

static MUST_USE bool list_types(SystemScan *scan, Error *error) {
    CatalogTypeList builtins = catalog_types_builtin(scan->arena);
    for (size_t at = 0; at < builtins.count; at++) {
        system_add_row(scan, &builtins.items[at]);
    }
    DirectorySchemaList schemas = directory_schemas(scan->directory);
    FOR_EACH (schema, schemas) {
        FOR_EACH (relation, schema->relations) {
            if (relation.row_type != 0) {
                SYSTEM_ADD_COPY(scan, catalog_type_of_row(&relation));
                SYSTEM_ADD_COPY(scan, catalog_type_of_row_array(&relation, scan->arena));
            }
        }
    }
    return true;
}

static double estimate_types(Directory *directory) {
    size_t count = TYPE_COUNT;
    DirectorySchemaList schemas = directory_schemas(directory);
    FOR_EACH (schema, schemas) {
        count += schema->kind == SCHEMA_FOREIGN ? 0 : 2 * schema->relations.count;
    }
    return (double)count;
}

static Value compute_subscript_handler(const SystemScan *scan, const void *row, Arena *scratch) {
    const CatalogType *type = row;
    if (type->element == 0) {
        return value_integer(0);
    }
    return value_integer(type->length < 0 ? OID_ARRAY_SUBSCRIPT_HANDLER : OID_RAW_ARRAY_SUBSCRIPT_HANDLER);
}

static const SystemColumn type_columns[] = {
    {"oid", FIELD(CatalogType, oid)},
    {"typname", FIELD(CatalogType, name)},
    {"typnamespace", FIELD(CatalogType, schema)},
    {"typowner", FIELD(CatalogType, owner)},
    {"typlen", FIELD(CatalogType, length)},
    {"typbyval", FIELD(CatalogType, is_by_value)},
    {"typtype", FIELD(CatalogType, kind)},
    {"typcategory", FIELD(CatalogType, category)},
    {"typispreferred", FIELD(CatalogType, is_preferred)},
    {"typisdefined", .constant = "t"},
    {"typdelim", .constant = ","},
    {"typrelid", FIELD(CatalogType, relation)},
    {"typsubscript", .compute = compute_subscript_handler},
    {"typelem", FIELD(CatalogType, element)},
    {"typarray", FIELD(CatalogType, array)},
    {"typinput", FIELD(CatalogType, functions.input)},
    {"typoutput", FIELD(CatalogType, functions.output)},
    {"typreceive", FIELD(CatalogType, functions.receive)},
    {"typsend", FIELD(CatalogType, functions.send)},
    {"typmodin", FIELD(CatalogType, functions.modifier_input)},
    {"typmodout", FIELD(CatalogType, functions.modifier_output)},
    {"typalign", FIELD(CatalogType, alignment)},
    {"typstorage", FIELD(CatalogType, storage)},
    {"typtypmod", .constant = "-1"},
    {"typcollation", FIELD(CatalogType, collation)},
    {0},
};

const SystemTable type_table = {"pg_type", type_columns, .list = list_types, .estimate = estimate_types};

typedef struct OperatorClass {
    uint32_t oid;
    const char *name;
    uint32_t type;
} OperatorClass;

static MUST_USE bool list_operator_classes(SystemScan *scan, Error *error) {
    CatalogTypeList types = catalog_types_builtin(scan->arena);
    uint32_t of_arrays = catalog_type_of(TYPE_ANYARRAY).operator_class;
    FOR_EACH (type, types) {
        bool is_any_array = type.oid == type_info(TYPE_ANYARRAY)->oid;
        if (is_any_array || (type.operator_class != 0 && type.operator_class != of_arrays)) {
            const char *name = arena_format(scan->arena, "%s_ops", is_any_array ? "array" : type.name);
            SYSTEM_ADD_COPY(scan, (OperatorClass){type.operator_class, name, type.oid});
        }
    }
    return true;
}

static const SystemColumn operator_class_columns[] = {
    {"oid", FIELD(OperatorClass, oid)},      {"opcmethod", .constant = "403"},
    {"opcname", FIELD(OperatorClass, name)}, {"opcnamespace", .constant = IN_PG_CATALOG},
    {"opcowner", .constant = OF_FIRST_ROLE}, {"opcintype", FIELD(OperatorClass, type)},
    {"opcdefault", .constant = "t"},         {0},
};

const SystemTable operator_class_table = {"pg_opclass", operator_class_columns,
                                          .list = list_operator_classes};
