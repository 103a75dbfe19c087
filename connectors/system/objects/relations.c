/* pg_namespace and pg_class. */
#include <xxhash.h>

#include "connectors/system/builtin/numbering.h"
#include "connectors/system/objects/tables.h"

enum {
    OID_HEAP = 2,
    FIRST_TRANSACTION = 3, /* lower numbers have special meanings */
};

static MUST_USE bool list_schemas(SystemScan *scan, Error *error) {
    DirectorySchemaList schemas = directory_schemas(scan->directory);
    FOR_EACH (schema, schemas) {
        system_add_row(scan, schema);
    }
    return true;
}

static double count_schemas(Directory *directory) {
    return (double)directory_schemas(directory).count;
}

const SystemTable namespace_table = {
    "pg_namespace",
    (const SystemColumn[]){
        {"oid", FIELD(DirectorySchema, oid), .variety = VARIETY_ROWS},
        {"nspname", FIELD(DirectorySchema, name), .variety = VARIETY_ROWS},
        {"nspowner", FIELD(DirectorySchema, owner), .variety = VARIETY_FEW},
        {0},
    },
    list_schemas,
    count_schemas,
    .reads_sources = true,
};

typedef struct ClassRow {
    const DirectoryRelation *entry;
    /* For a stored table or view this is NULL unless the scan reads what follows from its columns. */
    const ListedRelation *listed;
} ClassRow;

/* Defines the `compute` of a column as an integer that follows from those two. */
#define CLASS_COLUMN(function, expression)                                                       \
    static Value function(const SystemScan *scan, const void *row, Arena *scratch) {             \
        const DirectoryRelation *entry __attribute__((unused)) = ((const ClassRow *)row)->entry; \
        const ListedRelation *listed __attribute__((unused)) = ((const ClassRow *)row)->listed;  \
        return value_integer(expression);                                                        \
    }

static size_t count_keys(const ListedRelation *listed, KeyKind kind) {
    size_t count = 0;
    for (size_t at = 0; listed != NULL && at < listed->keys.count; at++) {
        count += listed->keys.items[at]->kind == kind;
    }
    return count;
}

/* Clients watch xmin to learn that a table was altered, so here it is a checksum of the definition. */
static uint32_t sum_definition(const DirectoryRelation *entry, const ListedRelation *listed) {
    uint32_t sum = XXH32(entry->name, strlen(entry->name), entry->oid);
    for (size_t at = 0; listed != NULL && at < listed->columns.count; at++) {
        const ListedColumn *column = &listed->columns.items[at];
        int32_t facts[] = {(int32_t)column->type.id, column->type.modifier, column->is_not_null};
        sum = XXH32(facts, sizeof facts, XXH32(column->name, strlen(column->name), sum));
    }
    return FIRST_TRANSACTION + sum % (INT32_MAX - FIRST_TRANSACTION);
}

CLASS_COLUMN(class_oid, entry->oid)
CLASS_COLUMN(class_schema, entry->schema->oid)
CLASS_COLUMN(class_row_type, entry->row_type)
CLASS_COLUMN(class_owner, entry->owner)
CLASS_COLUMN(class_method, entry->kind == 'r' ? OID_HEAP : entry->kind == 'i' ? OID_METHOD_BTREE : 0)
CLASS_COLUMN(class_file, entry->kind == 'v' ? 0 : entry->oid)
CLASS_COLUMN(class_has_index, listed != NULL && listed->indexes.count > 0)
CLASS_COLUMN(class_persistence, entry->schema->kind == SCHEMA_TEMPORARY ? 't' : 'p')
CLASS_COLUMN(class_kind, entry->kind)
CLASS_COLUMN(class_column_count, entry->index != NULL ? entry->index->columns.count : listed->columns.count)
CLASS_COLUMN(class_check_count, count_keys(listed, KEY_CHECK))
CLASS_COLUMN(class_has_rules, entry->kind == 'v')
/* PostgreSQL enforces foreign keys with triggers, and psql looks for them only if there are some. */
CLASS_COLUMN(class_has_triggers,
             listed != NULL && (listed->is_referenced || count_keys(listed, KEY_FOREIGN) > 0))
CLASS_COLUMN(class_replica_identity, entry->kind == 'r' && entry->schema->kind != SCHEMA_SYSTEM ? 'd' : 'n')
CLASS_COLUMN(class_version, sum_definition(entry, listed))

static Value class_name(const SystemScan *scan, const void *row, Arena *scratch) {
    return system_text(((const ClassRow *)row)->entry->name);
}

static Value class_row_count(const SystemScan *scan, const void *row, Arena *scratch) {
    const DirectoryRelation *entry = ((const ClassRow *)row)->entry;
    bool is_known = entry->listed != NULL && entry->kind == 'r' && entry->schema->kind != SCHEMA_SYSTEM;
    return value_real(is_known ? (float)entry->listed->row_estimate : entry->kind == 'i' ? 0 : -1);
}

static MUST_USE bool add_class(SystemScan *scan, const DirectoryRelation *relation, Error *error) {
    SYSTEM_ADD_COPY(scan, (ClassRow){relation, relation->listed});
    return true;
}

static MUST_USE bool add_described_class(SystemScan *scan, const DirectoryRelation *relation, Error *error) {
    KnownValue known[] = {{"oid", value_integer(relation->oid)},
                          {"relname", system_text(relation->name)},
                          {"relnamespace", value_integer(relation->schema->oid)},
                          {"relkind", value_integer(relation->kind)}};
    if (system_may_keep(scan, known, COUNT_OF(known))) {
        ClassRow row = {.entry = relation};
        TRY(relation->index != NULL || (row.listed = system_describe(scan, relation, error)));
        SYSTEM_ADD_COPY(scan, row);
    }
    return true;
}

static MUST_USE bool list_classes(SystemScan *scan, Error *error) {
    bool needs_columns = system_reads_column(scan, "relnatts") || system_reads_column(scan, "xmin");
    return objects_visit_relations(scan, NULL, needs_columns ? add_described_class : add_class, error);
}

static double count_classes(Directory *directory) {
    return (double)directory_count_relations(directory);
}

/* relpages stays 0: some clients take any other number to mean that rows can be found by ctid. */
const SystemTable class_table = {
    "pg_class",
    (const SystemColumn[]){
        {"oid", .compute = class_oid, .variety = VARIETY_ROWS},
        {"relname", .compute = class_name, .variety = VARIETY_ROWS},
        {"relnamespace", .compute = class_schema, .variety = VARIETY_SCHEMAS},
        {"reltype", .compute = class_row_type, .variety = VARIETY_ROWS},
        {"relowner", .compute = class_owner, .variety = VARIETY_FEW},
        {"relam", .compute = class_method, .variety = VARIETY_FEW},
        {"relfilenode", .compute = class_file},
        {"reltuples", .compute = class_row_count},
        {"relhasindex", .compute = class_has_index},
        {"relpersistence", .compute = class_persistence, .variety = VARIETY_FEW},
        {"relkind", .compute = class_kind, .variety = VARIETY_FEW},
        {"relnatts", .compute = class_column_count},
        {"relchecks", .compute = class_check_count},
        {"relhasrules", .compute = class_has_rules},
        {"relhastriggers", .compute = class_has_triggers},
        {"relispopulated", .constant = "true"},
        {"relreplident", .compute = class_replica_identity},
        {"xmin", .compute = class_version},
        {0},
    },
    list_classes,
    count_classes,
    .reads_sources = true,
    .describes = true,
};
