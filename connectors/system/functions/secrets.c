/* secrets.c: list_secrets, which gives names and never a value. */
#include <strings.h>

#include "catalog/authorize.h"
#include "catalog/secret.h"
#include "connectors/system/functions/support.h"

static MUST_USE bool list_secrets(const Call *call, const Value *arguments, RowSet *set, Error *error) {
    const DirectoryRequest *request = directory_request(call_directory(call));
    ObjectList secrets = catalog_list(request->snapshot, OBJECT_SECRET, NO_OBJECT);
    FOR_EACH (secret, secrets) {
        const char *scope = secret_scope(secret, call->scratch);
        if ((call->argument_count == 0 || strcasecmp(scope, argument_text(call, &arguments[0])) == 0) &&
            authorize_seeing(request->snapshot, request->user, (Securable){.object = secret})) {
            listed_set_add(call, set, (Value[]){system_text(scope), system_text(secret_key(secret))});
        }
    }
    return true;
}

static const SetColumn columns[] = {{"scope", TYPE_TEXT}, {"key", TYPE_TEXT}, {0}};

static const Function functions[] = {
    LISTED_SET_FUNCTION("list_secrets", TYPE_RECORD, list_secrets, columns, TYPE_NONE),
    LISTED_SET_FUNCTION("list_secrets", TYPE_RECORD, list_secrets, columns, TYPE_TEXT),
};

const FunctionTable secret_functions = FUNCTION_TABLE(functions);
