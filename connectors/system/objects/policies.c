/* pg_policy, and Databricks' row_filters and column_masks. Whoever sees a table learns that it has a filter.
 * What a filter or a mask does is for those who manage the table. */
#include "catalog/policy.h"
#include "connectors/system/objects/tables.h"

typedef struct PolicyRow {
    uint32_t oid;
    uint32_t relation;
    const char *catalog;
    const char *schema;
    const char *table;
    const char *column;
    const char *function; /* these three are NULL unless the user manages the table */
    const char *arguments;
    const char *call;
} PolicyRow;

static PolicyRow describe_policy(SystemScan *scan, const DirectoryRelation *relation, const Object *policy) {
    const Snapshot *snapshot = directory_request(scan->directory)->snapshot;
    PolicyRow row = {.oid = policy->id,
                     .relation = relation->oid,
                     .catalog = relation->schema->catalog->name,
                     .schema = securable_name(sight_schema_securable(relation->schema)),
                     .table = relation->name,
                     .column = policy->policy.column};
    if (standing_allows(sight_standing(scan->directory, sight_relation_securable(relation)),
                        PRIVILEGE_MANAGE)) {
        const Object *function = catalog_get(snapshot, policy->policy.function);
        const char *schema =
            catalog_full_name(snapshot, catalog_get(snapshot, function->parent), scan->arena);
        row.function = arena_format(scan->arena, "%s.%s", schema, function->function.name);
        row.arguments = policy_format_arguments(policy, scan->arena);
        row.call = arena_format(scan->arena, "%s(%s)", row.function, row.arguments);
    }
    return row;
}

typedef struct Wanted {
    bool masks; /* or else filters */
    bool only_managed;
} Wanted;

static void add_policy(SystemScan *scan, const DirectoryRelation *relation, const Object *policy,
                       Wanted wanted) {
    PolicyRow row = describe_policy(scan, relation, policy);
    if ((row.column != NULL) == wanted.masks && (row.function != NULL || !wanted.only_managed)) {
        SYSTEM_ADD_COPY(scan, row);
    }
}

static const DirectoryRelation *find_table(Directory *directory, const Object *policy) {
    if (policy->foreign.relation == NULL) {
        return directory_get_relation(directory, policy->parent);
    }
    DirectorySchemaList schemas = directory_schemas(directory);
    FOR_EACH (schema, schemas) {
        if (schema->kind == SCHEMA_FOREIGN && schema->catalog->id == policy->parent &&
            strcmp(schema->listed->name, policy->foreign.schema) == 0) {
            return directory_find_relation(directory, schema, policy->foreign.relation);
        }
    }
    return NULL;
}

/* There are far fewer policies than tables. */
static bool add_policies(SystemScan *scan, Wanted wanted) {
    ObjectList policies = policy_list_all(directory_request(scan->directory)->snapshot, scan->arena);
    FOR_EACH (policy, policies) {
        const DirectoryRelation *relation = find_table(scan->directory, policy);
        if (relation != NULL) {
            add_policy(scan, relation, policy, wanted);
        }
    }
    return true;
}

static MUST_USE bool list_all_filters(SystemScan *scan, Error *error) {
    return add_policies(scan, (Wanted){0});
}

static MUST_USE bool list_managed_filters(SystemScan *scan, Error *error) {
    return add_policies(scan, (Wanted){.only_managed = true});
}

static MUST_USE bool list_managed_masks(SystemScan *scan, Error *error) {
    return add_policies(scan, (Wanted){.masks = true, .only_managed = true});
}

const SystemTable policy_table = {
    "pg_policy",
    (const SystemColumn[]){
        {"oid", FIELD(PolicyRow, oid), .variety = VARIETY_ROWS},
        {"polname", .constant = "row_filter"},
        {"polrelid", FIELD(PolicyRow, relation), .variety = VARIETY_ROWS},
        {"polcmd", .constant = "*"},
        {"polpermissive", .constant = "true"},
        {"polroles", .constant = "{0}"},
        {"polqual", FIELD(PolicyRow, call)},
        {0},
    },
    .list = list_all_filters,
    .reads_sources = true,
};

const SystemTable row_filter_table = {
    "row_filters",
    (const SystemColumn[]){
        {"table_catalog", FIELD(PolicyRow, catalog)},
        {"table_schema", FIELD(PolicyRow, schema)},
        {"table_name", FIELD(PolicyRow, table)},
        {"filter_name", FIELD(PolicyRow, function)},
        {"target_columns", FIELD(PolicyRow, arguments)},
        {0},
    },
    .list = list_managed_filters,
    .reads_sources = true,
};

const SystemTable mask_table = {
    "column_masks",
    (const SystemColumn[]){
        {"table_catalog", FIELD(PolicyRow, catalog)},
        {"table_schema", FIELD(PolicyRow, schema)},
        {"table_name", FIELD(PolicyRow, table)},
        {"column_name", FIELD(PolicyRow, column)},
        {"mask_name", FIELD(PolicyRow, function)},
        {"using_columns", FIELD(PolicyRow, arguments)},
        {0},
    },
    .list = list_managed_masks,
    .reads_sources = true,
};
