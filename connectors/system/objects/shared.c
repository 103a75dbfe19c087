/* What belongs to no schema: catalogs as databases, and connections as foreign servers. The
 * rows of each are the metastore's Objects. */
#include "connectors/connector.h"
#include "connectors/system/functions/access_lists.h"
#include "connectors/system/objects/tables.h"
#include "engine/types/array.h"

static void add_objects(SystemScan *scan, ObjectKind kind) {
    ObjectList objects = directory_list_objects(scan->directory, kind, scan->arena);
    FOR_EACH (object, objects) {
        system_add_row(scan, object);
    }
}

static Value object_owner(const SystemScan *scan, const void *row, Arena *scratch) {
    return value_integer(directory_role_oid(scan->directory, ((const Object *)row)->owner));
}

DEFINE_COMPUTE(object_access, Object, access_list_of(scan->directory, (Securable){.object = row}, scratch))

/* Clients look for the database that they are connected to, which takes no privilege. */
static MUST_USE bool list_databases(SystemScan *scan, Error *error) {
    const DirectoryRequest *request = directory_request(scan->directory);
    const Object *current = catalog_find(request->snapshot, OBJECT_CATALOG, NO_OBJECT, request->catalog);
    if (current != NULL && !sight_shows_object(scan->directory, current)) {
        system_add_row(scan, current);
    }
    add_objects(scan, OBJECT_CATALOG);
    return true;
}

const SystemTable database_table = {
    "pg_database",
    (const SystemColumn[]){
        {"oid", FIELD(Object, id), .variety = VARIETY_ROWS},
        {"datname", FIELD(Object, name), .variety = VARIETY_ROWS},
        {"datdba", .compute = object_owner},
        {"encoding", .constant = "6"}, /* UTF8 */
        {"datlocprovider", .constant = "c"},
        {"datallowconn", .constant = "true"},
        {"datconnlimit", .constant = "-1"},
        {"datminmxid", .constant = "1"},
        {"dattablespace", .constant = "1663"}, /* pg_default */
        {"datcollate", .constant = "C"},
        {"datctype", .constant = "C.UTF-8"},
        {"datacl", .compute = object_access},
        {0},
    },
    .list = list_databases,
};

/* There is a wrapper for each type of connection in use, which takes its OID from the oldest of them. */
static const Object *find_oldest_of_type(const SystemScan *scan, const Object *connection, Arena *scratch) {
    ObjectList all = directory_list_objects(scan->directory, OBJECT_CONNECTION, scratch);
    FOR_EACH (other, all) {
        if (other->id < connection->id && strcmp(other->connection.type, connection->connection.type) == 0) {
            connection = other;
        }
    }
    return connection;
}

static Value wrapper_oid(const SystemScan *scan, const void *row, Arena *scratch) {
    return value_integer(find_oldest_of_type(scan, row, scratch)->id + OID_OFFSET_ROW_TYPE);
}

static Value server_options(const SystemScan *scan, const void *row, Arena *scratch) {
    const Object *connection = row;
    ARRAY(Value) shown = {0};
    OptionList options = connector_show_options(connection, scratch);
    FOR_EACH (option, options) {
        ARRAY_PUSH(scratch, &shown, system_text(arena_format(scratch, "%s=%s", option.key, option.value)));
    }
    ArrayShape shape = array_shape_list(shown.count);
    return shown.count > 0 ? array_make(TYPE_TEXT, &shape, shown.items, scratch) : value_null();
}

static MUST_USE bool list_servers(SystemScan *scan, Error *error) {
    add_objects(scan, OBJECT_CONNECTION);
    return true;
}

const SystemTable server_table = {
    "pg_foreign_server",
    (const SystemColumn[]){
        {"oid", FIELD(Object, id), .variety = VARIETY_ROWS},
        {"srvname", FIELD(Object, name), .variety = VARIETY_ROWS},
        {"srvowner", .compute = object_owner},
        {"srvfdw", .compute = wrapper_oid},
        {"srvacl", .compute = object_access},
        {"srvoptions", .compute = server_options},
        {0},
    },
    .list = list_servers,
};

static MUST_USE bool list_wrappers(SystemScan *scan, Error *error) {
    ObjectList connections = directory_list_objects(scan->directory, OBJECT_CONNECTION, scan->arena);
    FOR_EACH (connection, connections) {
        if (find_oldest_of_type(scan, connection, scan->arena) == connection) {
            system_add_row(scan, connection);
        }
    }
    return true;
}

const SystemTable wrapper_table = {
    "pg_foreign_data_wrapper",
    (const SystemColumn[]){
        {"oid", .compute = wrapper_oid, .variety = VARIETY_ROWS},
        {"fdwname", FIELD(Object, connection.type), .variety = VARIETY_ROWS},
        {"fdwowner", .constant = "10"},
        {0},
    },
    .list = list_wrappers,
};
