#include "catalog/managed.h"

#include "base/map.h"
#include "catalog/snapshot.h"

bool managed_holds_path(const char *path) {
    /* Some file systems ignore case. */
    while ((path = strcasestr(path, "/" MANAGED_FOLDER)) != NULL) {
        path += strlen("/" MANAGED_FOLDER);
        if (*path == '/' || *path == '\0') {
            return true;
        }
    }
    return false;
}

const Object *managed_find_location_holder(const Snapshot *snapshot, ObjectId schema) {
    const Object *holder = catalog_get(snapshot, schema);
    while (holder != NULL && holder->storage.location == NULL) {
        holder = catalog_get(snapshot, holder->parent);
    }
    return holder;
}

static bool is_table_folder(const char *location) {
    static const char parent[] = "/" MANAGED_FOLDER "/";
    const char *found = strstr(location, parent);
    return found != NULL && found[strlen(parent)] != '\0' && strpbrk(found + strlen(parent), "/.") == NULL;
}

StringList managed_keep_unused(const Snapshot *snapshot, StringList folders, Arena *arena) {
    Map *used = map_create(arena);
    for (size_t at = 0; folders.count > 0 && at < snapshot->by_id.count; at++) {
        const Object *object = snapshot->by_id.items[at];
        if (object->table.is_managed) {
            map_put(used, object->table.location, strlen(object->table.location), used);
        }
    }
    StringList unused = {0};
    FOR_EACH (folder, folders) {
        if (is_table_folder(folder) && map_get(used, folder, strlen(folder)) == NULL) {
            ARRAY_PUSH(arena, &unused, folder);
        }
    }
    return unused;
}

void managed_list_dropped(const Snapshot *before, const Snapshot *after, Arena *arena, StringList *folders) {
    ObjectList changed = snapshot_list_difference(before, after, arena);
    FOR_EACH (object, changed) {
        const Object *now = object->table.is_managed ? catalog_get(after, object->id) : object;
        if (now != object && (now == NULL || strcmp(now->table.location, object->table.location) != 0)) {
            ARRAY_PUSH(arena, folders, object->table.location);
        }
    }
}
