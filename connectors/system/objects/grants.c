/* Databricks' catalog_privileges and schema_privileges, with Headgate's own privileges and names. */
#include "connectors/system/objects/tables.h"

typedef struct GrantRow {
    const char *grantor;
    const char *grantee;
    const char *catalog;
    const char *schema;
    const char *privilege;
    const char *inherited_from;
} GrantRow;

static const char *name_privilege(const Object *grant, Arena *arena) {
    char *name = arena_format(arena, "%s", grant->grant.privilege);
    for (char *space = name; (space = strchr(space, ' ')) != NULL;) {
        *space = '_';
    }
    return name;
}

/* The owner counts as the grantor. Only those who manage it are shown the grants of other roles. */
static void add_grants(SystemScan *scan, Securable securable, GrantRow row) {
    const Holder *holder = sight_holder(scan->directory);
    bool manages = standing_allows(sight_standing(scan->directory, securable), PRIVILEGE_MANAGE);
    row.inherited_from = "NONE";
    Securable place = securable;
    do {
        const Object *owner = catalog_get(holder->snapshot, place.object->owner);
        ObjectList grants = securable_list_attachments(holder->snapshot, OBJECT_GRANT, place);
        FOR_EACH (grant, grants) {
            Privilege privilege;
            if (privilege_find(grant->grant.privilege, &privilege) && privilege_suits(privilege, securable) &&
                (manages || holder_is_grantee(holder, grant->grant.grantee))) {
                const Object *grantee = catalog_get(holder->snapshot, grant->grant.grantee);
                row.grantor = owner != NULL ? owner->name : DEFAULT_USER;
                row.grantee = grantee != NULL ? grantee->name : "PUBLIC";
                row.privilege = name_privilege(grant, scan->arena);
                SYSTEM_ADD_COPY(scan, row);
            }
        }
        row.inherited_from = row.catalog;
    } while (securable_step_outward(holder->snapshot, &place));
}

static MUST_USE bool list_catalog_grants(SystemScan *scan, Error *error) {
    ObjectList catalogs = directory_list_objects(scan->directory, OBJECT_CATALOG, scan->arena);
    FOR_EACH (catalog, catalogs) {
        add_grants(scan, (Securable){.object = catalog}, (GrantRow){.catalog = catalog->name});
    }
    return true;
}

static MUST_USE bool list_schema_grants(SystemScan *scan, Error *error) {
    DirectorySchemaList schemas = directory_schemas(scan->directory);
    FOR_EACH (schema, schemas) {
        Securable securable = sight_schema_securable(schema);
        if (securable.object != NULL) {
            add_grants(scan, securable,
                       (GrantRow){.catalog = schema->catalog->name, .schema = securable_name(securable)});
        }
    }
    return true;
}

static const SystemColumn schema_grant_columns[] = {
    {"schema_name", FIELD(GrantRow, schema)}, /* the one that a catalog's lack */
    {"grantor", FIELD(GrantRow, grantor)},
    {"grantee", FIELD(GrantRow, grantee)},
    {"catalog_name", FIELD(GrantRow, catalog)},
    {"privilege_type", FIELD(GrantRow, privilege)},
    {"is_grantable", .constant = "NO"},
    {"inherited_from", FIELD(GrantRow, inherited_from)},
    {0},
};

const SystemTable catalog_grant_table = {"catalog_privileges", schema_grant_columns + 1,
                                         .list = list_catalog_grants};
const SystemTable schema_grant_table = {"schema_privileges", schema_grant_columns, .list = list_schema_grants,
                                        .reads_sources = true};
