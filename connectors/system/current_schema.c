/* current_schema and current_schemas in a foreign catalog. The Environment has the search path only as it was
 * written, since which schemas exist there, and which is the default, only the source knows. Drivers look for
 * tables in the schema that these name, so they are the engine's own functions over the Directory's path. */
#include "connectors/system/directory.h"

static MUST_USE bool use_directory_path(const Call *call, Vector *result, Error *error) {
    Environment environment = *call->environment;
    DirectorySchemaList path = directory_search_path(environment.directory, false);
    environment.schema = path.count > 0 ? path.items[0]->name : NULL;
    environment.search_path = (StringList){0};
    FOR_EACH (schema, path) {
        ARRAY_PUSH(call->scratch, &environment.search_path, schema->name);
    }
    Call plain = *call;
    plain.function =
        function_find_exact(call->function->name, call->function->arguments, call->argument_count);
    plain.environment = &environment;
    return plain.function->kernel(&plain, result, error);
}

const Function *system_adapt_function(const Directory *directory, const Function *function, Arena *arena) {
    bool reads_path =
        strcmp(function->name, "current_schema") == 0 || strcmp(function->name, "current_schemas") == 0;
    if (!reads_path || directory == NULL) {
        return function;
    }
    const DirectoryRequest *request = directory_request(directory);
    const Object *catalog = catalog_find(request->snapshot, OBJECT_CATALOG, NO_OBJECT, request->catalog);
    if (catalog == NULL || !object_is_foreign_catalog(catalog)) {
        return function;
    }
    Function *adapted = arena_copy(arena, function, sizeof *function);
    adapted->reads_directory = true;
    adapted->kernel = use_directory_path;
    return adapted;
}
