/* ALTER CONNECTION. */
#include "proxy/commands/run.h"

/* The text of a view or a function keeps the name that it gave to remote_query. */
static MUST_USE bool check_name_is_unused(const Run *run, const Object *connection, Error *error) {
    ObjectList dependents =
        catalog_find_dependents(run->snapshot, (ObjectList){.items = &connection, .count = 1}, run->arena);
    ObjectList namers = {0};
    FOR_EACH (dependent, dependents) {
        if (dependent->kind != OBJECT_CATALOG && object_depends_on(dependent, connection->id)) {
            ARRAY_PUSH(run->arena, &namers, dependent);
        }
    }
    if (namers.count > 0) {
        error_set(error, SQLSTATE_DEPENDENT_OBJECTS_STILL_EXIST,
                  "cannot rename connection %s because other objects name it", connection->name);
        error_set_detail(
            error, "%s",
            catalog_format_objects(run->snapshot, run->request->user, namers, "named by ", run->arena));
    }
    return namers.count == 0;
}

static MUST_USE bool change_connection(const Run *run, Object *connection, Error *error) {
    const Command *command = run->command;
    switch (command->part) {
    case OBJECT_PART_NAME:
        TRY(check_name_is_unused(run, connection, error));
        connection->name = command->new_name;
        return true;
    default:
        return run_define_connection(run, catalog_get(run->snapshot, connection->id), connection, error);
    }
}

bool run_alter(const Run *run, Error *error) {
    const Object *connection = run_find_object(run, 0, error);
    TRY(connection != NULL && run_authorize(run, PRIVILEGE_MANAGE, connection, error));
    Object altered = *connection;
    TRY(change_connection(run, &altered, error));
    TRY(catalog_alter(run->context->transaction, &altered, run->command->part, error));
    if (run->command->part == OBJECT_PART_OPTIONS) {
        connectors_forget_connection(run->context->connectors, connection->id);
    }
    return true;
}
