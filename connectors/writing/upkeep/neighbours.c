#include "connectors/writing/upkeep/neighbours.h"

#include <limits.h>
#include <stdlib.h>

#include "base/lookup.h"
#include "connectors/access.h"
#include "connectors/lake/store/glob.h"

typedef struct Census {
    const Snapshot *catalog;
    const char *root; /* as `spell` gives it */
    Arena *arena;
    StringList *paths;
} Census;

/* One spelling for each place, with a slash at the end. A pattern stands for the folder in which it starts.
 */
static MUST_USE const char *spell(const char *location, Arena *arena, Error *error) {
    const char *path;
    TRY(lookup_resolve(location, arena, &path, error));
    if (path == NULL) {
        size_t literal_length = strcspn(location, GLOB_WILDCARDS);
        path = location[literal_length] == '\0'
                   ? location
                   : arena_copy_text(arena, location, glob_folder_length(location, literal_length));
        Error ignored;
        if (*path == '/') {
            const char *resolved;
            TRY(lookup_resolve(path, arena, &resolved, error));
            path = resolved != NULL ? resolved : path;
        } else if (delta_log_find_store(&path, arena, &ignored) == NULL) {
            path = location;
        }
    }
    size_t length = strlen(path);
    return arena_format(arena, "%s%s", path, length > 0 && path[length - 1] == '/' ? "" : "/");
}

static MUST_USE bool note(Census *census, const char *location, Error *error) {
    const char *path = location == NULL ? "" : spell(location, census->arena, error);
    TRY(path);
    size_t root_length = strlen(census->root);
    if (strlen(path) > root_length && strncmp(path, census->root, root_length) == 0) {
        ARRAY_PUSH(census->arena, census->paths,
                   arena_copy_text(census->arena, path + root_length, strlen(path + root_length) - 1));
    }
    return true;
}

static MUST_USE bool note_children(Census *census, ObjectKind kind, ObjectId parent, Error *error) {
    ObjectList objects = catalog_list(census->catalog, kind, parent);
    FOR_EACH (object, objects) {
        TRY(note(census, object->table.location, error) && note(census, object->storage.location, error) &&
            note(census, object->location.path, error));
        if (kind == OBJECT_CATALOG || kind == OBJECT_SCHEMA) {
            TRY(note_children(census, kind == OBJECT_CATALOG ? OBJECT_SCHEMA : OBJECT_TABLE, object->id,
                              error));
        }
    }
    return true;
}

bool neighbours_list(const Writable *writable, Arena *arena, StringList *paths, Error *error) {
    *paths = (StringList){0};
    Metastore *metastore = connectors_metastore(writable->access->connectors);
    Census census = {.catalog = metastore_snapshot(metastore, arena), .arena = arena, .paths = paths};
    TRY(census.root = spell(writable->log.root, arena, error));
    return note(&census, metastore_directory(metastore), error) &&
           note_children(&census, OBJECT_CATALOG, NO_OBJECT, error) &&
           note_children(&census, OBJECT_CONNECTION, NO_OBJECT, error) &&
           note_children(&census, OBJECT_LOCATION, NO_OBJECT, error);
}
