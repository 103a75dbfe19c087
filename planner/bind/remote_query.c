/* The table function remote_query. */
#include "catalog/policy.h"
#include "planner/bind/footprint.h"
#include "planner/bind/relation.h"
#include "planner/bind/usage.h"

bool bind_remote_query(const Scope *scope, const SyntaxFrom *syntax, Relation *relation, Error *error) {
    Binder *binder = scope->binder;
    const BindRequest *request = binder->request;
    const Syntax *call = syntax->functions.items[0].call;
    OptionList arguments = {0};
    const char *name = bind_table_arguments(scope, call, "connection", &arguments, error);
    TRY(name);
    const Object *connection = catalog_require(request->snapshot, OBJECT_CONNECTION, NO_OBJECT, name, error);
    TRY(connection != NULL && binder_use_object(binder, connection, PRIVILEGE_USE_CONNECTION, error));
    TRY(policy_check_connection(request->snapshot, binder->naming.user, connection, error));
    const Table *table = connector_open_remote_query(request->connectors, connection, arguments, error);
    TRY(table);
    binder->query->reads_foreign_rows = true;
    if (request->footprint != NULL) {
        request->footprint->is_fleeting = true;
    }
    *relation = relation_scan(binder, table, call->text, syntax->alias.name, true);
    usage_note_call(binder, call->text, name, relation->columns);
    return true;
}
