/* The definitions that name files: external locations, and tables. */
#include "catalog/location.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "catalog/roles.h"
#include "proxy/commands/run.h"

/* With no links, and a slash at the end. The last folders of the path need not exist yet. */
static MUST_USE const char *resolve_folder(const char *path, Arena *arena, Error *error) {
    char resolved[PATH_MAX];
    if (realpath(arena_format(arena, "%s/", path), resolved) != NULL) {
        return arena_format(arena, "%s%s", resolved, strcmp(resolved, "/") == 0 ? "" : "/");
    }
    const char *name = strrchr(path, '/') + 1;
    int cause = errno;
    struct stat status;
    if (cause != ENOENT || *name == '.' || (*name != '\0' && lstat(path, &status) == 0)) {
        errno = cause;
        error_set_from_errno(error, "could not open directory \"%s\"", path);
        return NULL;
    }
    const char *parent =
        resolve_folder(arena_copy_text(arena, path, (size_t)(name - path) - 1), arena, error);
    TRY(parent);
    return *name == '\0' ? parent : arena_format(arena, "%s%s/", parent, name);
}

bool run_define_location(const Run *run, Object *location, Error *error) {
    const char *url = run->command->definition.location;
    const char *path = location_strip_scheme(url);
    TRY(connector_check_store(path, error));
    if (path[0] != '/') {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE,
             "the URL of an external location must be an absolute path");
    }
    location->location.url = url;
    TRY(location->location.path = resolve_folder(path, run->arena, error));
    Metastore *metastore = catalog_transaction_metastore(run->context->transaction);
    if (location_paths_overlap(location->location.path, metastore_directory(metastore))) {
        FAIL(error, SQLSTATE_INVALID_OBJECT_DEFINITION, "URL \"%s\" overlaps the data folder", url);
    }
    return true;
}

/* So that the table means the same files wherever the server is next started. */
static MUST_USE const char *make_absolute(const char *location, Arena *arena, Error *error) {
    if (location[0] == '/' || strstr(location, "://") != NULL) {
        return location;
    }
    char directory[PATH_MAX];
    if (getcwd(directory, sizeof directory) == NULL) {
        error_set_from_errno(error, "could not find the working directory");
        return NULL;
    }
    return arena_format(arena, "%s/%s", directory, location);
}

static MUST_USE bool open_table(const Run *run, const Object *table, Error *error) {
    return connector_open_stored_table(run->request->connectors, run->snapshot, table, error) != NULL;
}

/* Only following the path tells which location it is in, so each is tried. */
static MUST_USE bool confine_table(const Run *run, Object *table, Error *error) {
    ObjectList locations =
        location_list_granted(run->snapshot, run->request->user, PRIVILEGE_CREATE_EXTERNAL_TABLE, run->arena);
    FOR_EACH (location, locations) {
        table->table.confinement = location->id;
        if (open_table(run, table, error)) {
            ARRAY_PUSH(run->arena, &table->dependencies, location->id);
            return run_authorize(run, PRIVILEGE_CREATE_EXTERNAL_TABLE, location, error);
        }
        TRY(error_has_code(error, SQLSTATE_INSUFFICIENT_PRIVILEGE));
    }
    error_set(error, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied for path \"%s\"",
              table->table.location);
    error_set_hint(error, "This takes the privilege CREATE EXTERNAL TABLE on an external location that holds "
                          "every file, none of which may belong to a table with a row filter or a mask.");
    return false;
}

bool run_define_table(const Run *run, Object *table, Error *error) {
    const CommandDefinition *definition = &run->command->definition;
    if (option_find(table->options, "format") != NULL) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "a table's format is given by USING, not by an option");
    }
    if (definition->location[0] == '\0') {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE, "LOCATION must not be empty");
    }
    table->table.format = definition->type;
    table->table.location = location_strip_scheme(definition->location);
    if (!role_is_administrator(run->snapshot, run->request->user)) {
        return connector_check_store(table->table.location, error) && confine_table(run, table, error);
    }
    TRY(run_authorize(run, PRIVILEGE_REACH_OUTSIDE, NULL, error));
    TRY(table->table.location = make_absolute(table->table.location, run->arena, error));
    return open_table(run, table, error);
}
