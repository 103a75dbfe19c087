#include "catalog/catalog.h"

static bool owns(const Snapshot *snapshot, ObjectId user, const Object *object) {
    while (object != NULL && object->owner != user) {
        object = catalog_get(snapshot, object->parent);
    }
    return object != NULL;
}

static void report_denial(Privilege privilege, const Object *object, Error *error) {
    const char *code = SQLSTATE_INSUFFICIENT_PRIVILEGE;
    if (privilege == PRIVILEGE_REACH_OUTSIDE) {
        error_set(error, code, "permission denied to name a path or a host");
    } else if (object == NULL) {
        error_set(error, code, "permission denied to create a catalog or a connection");
    } else if (privilege == PRIVILEGE_MANAGE) {
        error_set(error, code, "must be owner of %s %s", object_kind_info(object->kind)->name, object->name);
    } else {
        error_set(error, code, "permission denied for %s %s", object_kind_info(object->kind)->name,
                  object->name);
    }
}

bool authorize(const Snapshot *snapshot, ObjectId user, Privilege privilege, const Object *object,
               Error *error) {
    const Object *account = catalog_get(snapshot, user);
    if (account != NULL && (account->user.is_administrator || owns(snapshot, user, object))) {
        return true;
    }
    report_denial(privilege, object, error);
    return false;
}
