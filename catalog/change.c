#include "catalog/change.h"

#include "catalog/access_token.h"
#include "catalog/authorize.h"
#include "catalog/location.h"
#include "catalog/renaming.h"
#include "catalog/roles.h"
#include "catalog/secret.h"
#include "catalog/system_catalog.h"
#include "catalog/warehouse_options.h"

/* Whoever staged the change saw the object, so another transaction must have dropped it. */
static MUST_USE bool check_still_exists(const Snapshot *draft, ObjectId id, const Object *needer,
                                        Error *error) {
    if (id != NO_OBJECT && catalog_get(draft, id) == NULL) {
        error_set(error, SQLSTATE_SERIALIZATION_FAILURE, "could not serialize access due to concurrent drop");
        error_set_detail(error, "Another transaction dropped %s \"%s\" or something that it needs.",
                         object_kind_info(needer->kind)->name, needer->name);
        return false;
    }
    return true;
}

static MUST_USE bool check_policies_can_hold(const Snapshot *draft, const Object *object, Error *error) {
    const Object *catalog = object->kind == OBJECT_POLICY ? catalog_get(draft, object->parent) : object;
    if (catalog_passes_through(catalog) &&
        (object != catalog || catalog_list(draft, OBJECT_POLICY, catalog->id).count > 0)) {
        error_set(error, SQLSTATE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  "catalog \"%s\" cannot have both pass-through and row filters or masks", catalog->name);
        error_set_detail(error, "Statements that go to the source verbatim cannot be filtered or masked.");
        error_set_hint(error, "Make two catalogs on the connection: one that passes through, and one with "
                              "the row filters and masks.");
        return false;
    }
    return true;
}

static MUST_USE bool check_new_object(const Snapshot *draft, const Object *object, Error *error) {
    TRY(check_still_exists(draft, object->parent, object, error));
    TRY(object->owner == object->id || check_still_exists(draft, object->owner, object, error));
    FOR_EACH (dependency, object->dependencies) {
        TRY(check_still_exists(draft, dependency, object, error));
    }
    const Object *namesake = catalog_find(draft, object->kind, object->parent, object->name);
    if (namesake != NULL && namesake->id != object->id) {
        object_report_duplicate(object->kind, object->name, error);
        return false;
    }
    TRY(check_policies_can_hold(draft, object, error));
    return object->kind != OBJECT_LOCATION || location_check_overlap(draft, object, error);
}

static MUST_USE bool check_no_cycle(const Snapshot *draft, const Object *object, Arena *scratch,
                                    Error *error) {
    ObjectList above = catalog_find_dependents(draft, (ObjectList){.items = &object, .count = 1}, scratch);
    ARRAY_PUSH(scratch, &above, object);
    FOR_EACH (dependent, above) {
        if (object_depends_on(object, dependent->id)) {
            FAIL(error, SQLSTATE_INVALID_OBJECT_DEFINITION, "%s \"%s\" would depend on itself",
                 object_kind_info(object->kind)->name, object->name);
        }
    }
    return true;
}

static void report_dependents(const Snapshot *draft, ObjectId user, ObjectList objects, ObjectList dependents,
                              Arena *scratch, Error *error) {
    const char *code = SQLSTATE_DEPENDENT_OBJECTS_STILL_EXIST;
    if (objects.count == 1) {
        error_set(error, code, "cannot drop %s %s because other objects depend on it",
                  object_info(objects.items[0])->name, objects.items[0]->name);
    } else {
        error_set(error, code, "cannot drop desired object(s) because other objects depend on them");
    }
    error_set_detail(error, "%s", catalog_format_objects(draft, user, dependents, "needed by ", scratch));
    error_set_hint(error, "Use DROP ... CASCADE to drop the dependent objects too.");
}

static MUST_USE bool check_no_policy(const Snapshot *draft, ObjectId user, ObjectList dependents,
                                     Arena *scratch, Error *error) {
    FOR_EACH (dependent, dependents) {
        if (dependent->kind == OBJECT_POLICY) {
            error_set(error, SQLSTATE_DEPENDENT_OBJECTS_STILL_EXIST,
                      "cannot drop a function that a row filter or a mask uses");
            error_set_detail(error, "%s",
                             catalog_format_objects(draft, user,
                                                    (ObjectList){.items = &dependent, .count = 1},
                                                    "needed by ", scratch));
            error_set_hint(error, "Drop that with ALTER TABLE first.");
            return false;
        }
    }
    return true;
}

/* The least and the greatest of the ids that a change has removed. They spare nearly every look-up. */
typedef struct Removal {
    Snapshot *draft;
    ObjectId least;
    ObjectId greatest;
} Removal;

static void remove_object(Removal *removal, ObjectId id) {
    snapshot_remove(removal->draft, id);
    removal->least = LESSER(removal->least, id);
    removal->greatest = GREATER(removal->greatest, id);
}

static bool has_gone(const Removal *removal, ObjectId id) {
    return id >= removal->least && id <= removal->greatest && catalog_get(removal->draft, id) == NULL;
}

static bool has_lost_its_place(const Removal *removal, const Object *object) {
    return (has_gone(removal, object->parent) && object_kind_info(object->kind)->is_attachment) ||
           (object->kind == OBJECT_MEMBERSHIP && has_gone(removal, object->membership.role));
}

static void remove_loose_attachments(Removal *removal) {
    for (size_t at = removal->draft->by_id.count; at-- > 0;) {
        const Object *object = removal->draft->by_id.items[at];
        if (has_lost_its_place(removal, object)) {
            remove_object(removal, object->id);
        }
    }
}

static MUST_USE bool apply_drop(const Change *change, Snapshot *draft, Arena *scratch, Error *error) {
    ObjectList objects = {0};
    FOR_EACH (id, change->dropped) {
        const Object *object = catalog_get(draft, id);
        if (object != NULL) { /* if another transaction got there first, the outcome is the same */
            ARRAY_PUSH(scratch, &objects, object);
        }
    }
    ObjectList dependents = catalog_find_dependents(draft, objects, scratch);
    TRY(check_no_policy(draft, change->user, dependents, scratch, error));
    if (dependents.count > 0 && !change->cascades) {
        report_dependents(draft, change->user, objects, dependents, scratch, error);
        return false;
    }
    Removal removal = {.draft = draft, .least = UINT32_MAX};
    FOR_EACH (dependent, dependents) {
        remove_object(&removal, dependent->id);
    }
    FOR_EACH (object, objects) {
        remove_object(&removal, object->id);
    }
    remove_loose_attachments(&removal);
    return true;
}

static MUST_USE bool apply_put(const Change *change, Snapshot *draft, Arena *scratch, Error *error) {
    const Object *object = change->object;
    if (object->kind == OBJECT_GRANT &&
        catalog_find(draft, OBJECT_GRANT, object->parent, object->name) != NULL) {
        return true;
    }
    TRY(check_new_object(draft, object, error));
    TRY(object->kind != OBJECT_TOKEN || access_token_check_room(draft, object, error));
    if (object->kind == OBJECT_MEMBERSHIP &&
        role_belongs_to(draft, object->membership.role, object->parent, BELONGING_ANY)) {
        FAIL(error, SQLSTATE_INVALID_GRANT_OPERATION, "role \"%s\" is a member of role \"%s\"",
             catalog_get(draft, object->membership.role)->name, catalog_get(draft, object->parent)->name);
    }
    if (change->kind == CHANGE_REPLACE) {
        TRY(check_still_exists(draft, object->id, object, error));
        TRY(check_no_cycle(draft, object, scratch, error));
    }
    snapshot_put(draft, object);
    return true;
}

static OptionList replace_column_comment(OptionList comments, Option comment, Arena *arena) {
    OptionList replaced = {0};
    FOR_EACH (old, comments) {
        if (strcmp(old.key, comment.key) != 0) {
            ARRAY_PUSH(arena, &replaced, old);
        }
    }
    if (comment.value != NULL) {
        ARRAY_PUSH(arena, &replaced, comment);
    }
    return replaced;
}

static MUST_USE bool apply_comment(const Change *change, Snapshot *draft, Arena *scratch, Error *error) {
    TRY(check_still_exists(draft, change->object->id, change->object, error));
    Object object = *catalog_get(draft, change->object->id);
    if (change->comment.key == NULL) {
        object.comment = change->comment.value;
    } else {
        object.column_comments = replace_column_comment(object.column_comments, change->comment, scratch);
    }
    snapshot_put(draft, snapshot_share_object(&object, scratch));
    return true;
}

/* It is done as the change is applied, and so also to the views that others have made since it was staged. */
static void keep_former_name(Snapshot *draft, const Object *relation, Arena *scratch) {
    ObjectList users = catalog_find_dependents(draft, (ObjectList){.items = &relation, .count = 1}, scratch);
    FOR_EACH (user, users) {
        if (object_depends_on(user, relation->id) && !renaming_has_former_name(user, relation->id)) {
            Object altered = renaming_remember(draft, user, relation, scratch);
            snapshot_put(draft, snapshot_share_object(&altered, scratch));
        }
    }
}

static MUST_USE bool apply_alteration(const Change *change, Snapshot *draft, Arena *scratch, Error *error) {
    const Object *wanted = change->object;
    TRY(check_still_exists(draft, wanted->id, wanted, error));
    Object object = *catalog_get(draft, wanted->id);
    switch (change->part) {
    case OBJECT_PART_NAME:
        if (object.kind == OBJECT_TABLE || object.kind == OBJECT_VIEW) {
            keep_former_name(draft, &object, scratch);
        }
        object.name = wanted->name;
        object.parent = wanted->parent;
        break;
    case OBJECT_PART_KNOWN_COLUMNS:
        if (strcmp(object.view.query, wanted->view.query) != 0) {
            FAIL(error, SQLSTATE_SERIALIZATION_FAILURE,
                 "could not serialize access due to concurrent update");
        }
        object.view.known_columns = wanted->view.known_columns;
        break;
    case OBJECT_PART_OWNER:
        object.connection.creator = object.kind == OBJECT_CONNECTION ? object_creator(&object) : NO_OBJECT;
        object.owner = wanted->owner;
        break;
    case OBJECT_PART_OPTIONS:
        object.options = object.kind == OBJECT_WAREHOUSE
                             ? warehouse_options_merge(object.options, wanted->options, scratch)
                             : wanted->options;
        object.dependencies = wanted->dependencies;
        object.storage = wanted->storage;
        object.connection.references = wanted->connection.references;
        object.connection.needs_password = wanted->connection.needs_password;
        object.connection.disabled_rules = (StringList){0};
        break;
    case OBJECT_PART_DISABLED_RULES:
        if (!options_equal(object.options, wanted->options)) {
            FAIL(error, SQLSTATE_SERIALIZATION_FAILURE,
                 "could not serialize access due to concurrent update");
        }
        object.connection.disabled_rules = wanted->connection.disabled_rules;
        break;
    case OBJECT_PART_SCHEDULE:
        object.schedule = wanted->schedule;
        break;
    case OBJECT_PART_POPULATION:
        object.view.is_unpopulated = wanted->view.is_unpopulated;
        break;
    default:
        role_copy_attribute(&object, wanted, change->part);
    }
    TRY(check_new_object(draft, &object, error));
    snapshot_put(draft, snapshot_share_object(&object, scratch));
    return true;
}

/* If the object has gone, so has whatever could be done with it. */
static MUST_USE bool apply_check(const Change *change, Snapshot *draft, Arena *scratch, Error *error) {
    Securable securable = {catalog_get(draft, change->object->parent), change->object->foreign};
    return (securable.object == NULL && change->object->parent != NO_OBJECT) ||
           authorize_securable(draft, change->user, change->privilege, securable, error);
}

/* It then inherits other grants. */
static bool is_moved(const Object *object, const Snapshot *draft) {
    const Object *old = catalog_get(draft, object->id);
    return old != NULL && old->parent != object->parent;
}

static bool bears_on_rights(const Change *change, const Snapshot *draft) {
    FOR_EACH (id, change->dropped) {
        const Object *dropped = catalog_get(draft, id);
        if (dropped != NULL && object_kind_info(dropped->kind)->bears_on_rights) {
            return true;
        }
    }
    TRY(change->kind != CHANGE_DROP && change->kind != CHANGE_CHECK);
    /* A function may be a policy's. */
    return (change->kind == CHANGE_REPLACE && change->object->kind == OBJECT_FUNCTION) ||
           (change->kind == CHANGE_ALTER && change->part == OBJECT_PART_OWNER) ||
           (change->kind == CHANGE_ALTER && is_moved(change->object, draft)) ||
           (change->kind == CHANGE_ALTER && object_is_foreign_catalog(change->object)) ||
           object_kind_info(change->object->kind)->bears_on_rights;
}

static MUST_USE bool check_not_system(const Snapshot *draft, ObjectId id, Error *error) {
    const Object *object = catalog_get(draft, id);
    if (object != NULL && object_is_system(object)) {
        error_set(error, SQLSTATE_INSUFFICIENT_PRIVILEGE, "permission denied: \"%s\" is a system %s",
                  object->name, object_kind_info(object->kind)->name);
        error_set_detail(error, "Nothing in the catalog \"" SYSTEM_CATALOG "\" can be changed.");
        return false;
    }
    return true;
}

static MUST_USE bool check_system_stays(const Change *change, const Snapshot *draft, Error *error) {
    FOR_EACH (id, change->dropped) {
        TRY(check_not_system(draft, id, error));
    }
    const Object *object = change->object;
    if (change->kind == CHANGE_DROP || change->kind == CHANGE_CHECK || object->kind == OBJECT_GRANT ||
        (change->kind == CHANGE_CREATE && object_is_system(object))) {
        return true;
    }
    return check_not_system(draft, object->id, error) && check_not_system(draft, object->parent, error);
}

bool change_apply(const Change *change, Snapshot *draft, Error *error) {
    static bool (*const methods[])(const Change *, Snapshot *, Arena *, Error *) = {
        [CHANGE_CREATE] = apply_put,       [CHANGE_REPLACE] = apply_put, [CHANGE_COMMENT] = apply_comment,
        [CHANGE_ALTER] = apply_alteration, [CHANGE_DROP] = apply_drop,   [CHANGE_CHECK] = apply_check,
    };
    TRY(check_system_stays(change, draft, error));
    if (bears_on_rights(change, draft)) {
        draft->rights_version = draft->version;
    }
    Arena *scratch = arena_create();
    bool is_applied = methods[change->kind](change, draft, scratch, error);
    if (is_applied && change->object != NULL &&
        (change->object->kind == OBJECT_SECRET || change->object->connection.references.count > 0)) {
        secret_spread_values(draft, scratch);
    }
    arena_destroy(scratch);
    return is_applied;
}
