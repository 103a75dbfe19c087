/* pg_authid, pg_db_role_setting and pg_auth_members. The rows of each are the metastore's Objects. */
#include "catalog/roles.h"
#include "connectors/system/objects/tables.h"
#include "engine/types/array.h"

static Value role_number(const SystemScan *scan, ObjectId role) {
    return value_integer(directory_role_oid(scan->directory, role));
}

DEFINE_COMPUTE(role_oid, Object, role_number(scan, row->id))
DEFINE_COMPUTE(role_is_first, Object,
               value_integer(directory_role_oid(scan->directory, row->id) == OID_FIRST_ROLE))
DEFINE_COMPUTE(role_connection_limit, Object, value_integer(row->role.connection_limit - 1))
DEFINE_COMPUTE(role_deadline, Object,
               row->role.valid_until != 0 ? value_integer(role_expiry(row)) : value_null())

static MUST_USE bool list_roles(SystemScan *scan, Error *error) {
    ObjectList roles = directory_list_objects(scan->directory, OBJECT_ROLE, scan->arena);
    FOR_EACH (role, roles) {
        system_add_row(scan, role);
    }
    return true;
}

/* rolpassword is null even for an administrator. The first of those has every attribute, as in PostgreSQL. */
const SystemTable role_table = {
    "pg_authid",
    (const SystemColumn[]){
        {"oid", .compute = role_oid, .variety = VARIETY_ROWS},
        {"rolname", FIELD(Object, name), .variety = VARIETY_ROWS},
        {"rolsuper", FIELD(Object, role.is_administrator)},
        {"rolinherit", FIELD(Object, role.inherits)},
        {"rolcreaterole", FIELD(Object, role.can_create_roles)},
        {"rolcreatedb", FIELD(Object, role.can_create_catalogs)},
        {"rolcanlogin", FIELD(Object, role.can_log_in)},
        {"rolreplication", .compute = role_is_first},
        {"rolbypassrls", .compute = role_is_first},
        {"rolconnlimit", .compute = role_connection_limit},
        {"rolvaliduntil", .compute = role_deadline},
        {0},
    },
    .list = list_roles,
};

static Value role_settings(const SystemScan *scan, const void *row, Arena *scratch) {
    ARRAY(Value) settings = {0};
    FOR_EACH (option, ((const Object *)row)->options) {
        ARRAY_PUSH(scratch, &settings, system_text(arena_format(scratch, "%s=%s", option.key, option.value)));
    }
    ArrayShape shape = array_shape_list(settings.count);
    return array_make(TYPE_TEXT, &shape, settings.items, scratch);
}

/* A search path names schemas, so a role's settings are for those who are in it or in charge of it. */
static MUST_USE bool list_settings(SystemScan *scan, Error *error) {
    const DirectoryRequest *request = directory_request(scan->directory);
    ObjectList roles = directory_list_objects(scan->directory, OBJECT_ROLE, scan->arena);
    FOR_EACH (role, roles) {
        if (role->options.count > 0 &&
            (holder_is_grantee(sight_holder(scan->directory), role->id) ||
             authorize(request->snapshot, request->user, PRIVILEGE_MANAGE, role, &(Error){0}))) {
            system_add_row(scan, role);
        }
    }
    return true;
}

const SystemTable role_setting_table = {
    "pg_db_role_setting",
    (const SystemColumn[]){
        {"setrole", .compute = role_oid, .variety = VARIETY_ROWS},
        {"setconfig", .compute = role_settings},
        {0},
    },
    .list = list_settings,
};

DEFINE_COMPUTE(membership_role, Object, role_number(scan, row->membership.role))
DEFINE_COMPUTE(membership_member, Object, role_number(scan, row->parent))
DEFINE_COMPUTE(membership_grantor, Object, role_number(scan, row->membership.grantor))

static MUST_USE bool list_memberships(SystemScan *scan, Error *error) {
    ObjectList roles = directory_list_objects(scan->directory, OBJECT_ROLE, scan->arena);
    FOR_EACH (role, roles) {
        ObjectList memberships =
            catalog_list(directory_request(scan->directory)->snapshot, OBJECT_MEMBERSHIP, role->id);
        FOR_EACH (membership, memberships) {
            if (!membership->membership.only_administers) {
                system_add_row(scan, membership);
            }
        }
    }
    return true;
}

const SystemTable membership_table = {
    "pg_auth_members",
    (const SystemColumn[]){
        {"roleid", .compute = membership_role},
        {"member", .compute = membership_member},
        {"grantor", .compute = membership_grantor},
        {"admin_option", FIELD(Object, membership.has_admin_option)},
        {0},
    },
    .list = list_memberships,
};
