#include "catalog/roles.h"

bool role_name_means_everyone(const char *name) {
    return strcmp(name, "public") == 0 || strcmp(name, "account users") == 0;
}

ObjectIdList roles_of(const Snapshot *snapshot, ObjectId member, Belonging belonging, Arena *arena) {
    ObjectIdList roles = {0};
    if (catalog_get(snapshot, member) != NULL) {
        ARRAY_PUSH(arena, &roles, member);
    }
    for (size_t at = 0; at < roles.count; at++) {
        if (belonging == BELONGING_INHERITED && !catalog_get(snapshot, roles.items[at])->role.inherits) {
            continue;
        }
        ObjectList memberships = catalog_list(snapshot, OBJECT_MEMBERSHIP, roles.items[at]);
        FOR_EACH (membership, memberships) {
            if (!object_ids_contain(roles, membership->membership.role)) {
                ARRAY_PUSH(arena, &roles, membership->membership.role);
            }
        }
    }
    return roles;
}

bool role_belongs_to(const Snapshot *snapshot, ObjectId member, ObjectId role, Belonging belonging) {
    Arena *scratch = arena_create();
    bool belongs = object_ids_contain(roles_of(snapshot, member, belonging, scratch), role);
    arena_destroy(scratch);
    return belongs;
}

bool role_is_administrator(const Snapshot *snapshot, ObjectId role) {
    const Object *object = catalog_get(snapshot, role);
    return object != NULL && object->role.is_administrator;
}
