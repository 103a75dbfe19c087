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

static void add_policies(SystemScan *scan, const DirectoryRelation *relation, bool of_columns,
                         bool needs_function) {
    if (relation->kind == 'i') {
        return;
    }
    ObjectList policies = policy_list(directory_request(scan->directory)->snapshot,
                                      sight_relation_securable(relation), scan->arena);
    FOR_EACH (policy, policies) {
        PolicyRow row = describe_policy(scan, relation, policy);
        if ((row.column != NULL) == of_columns && (row.function != NULL || !needs_function)) {
            SYSTEM_ADD_COPY(scan, row);
        }
    }
}

#define DEFINE_LIST(name, of_columns, needs_function)                                                    \
    static MUST_USE bool add_##name(SystemScan *scan, const DirectoryRelation *relation, Error *error) { \
        add_policies(scan, relation, of_columns, needs_function);                                        \
        return true;                                                                                     \
    }                                                                                                    \
    static MUST_USE bool list_##name(SystemScan *scan, Error *error) {                                   \
        return objects_visit_relations(scan, NULL, add_##name, error);                                   \
    }

DEFINE_LIST(all_filters, false, false)
DEFINE_LIST(managed_filters, false, true)
DEFINE_LIST(managed_masks, true, true)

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
