#include "catalog/change.h"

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
    return true;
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

static void report_dependents(const Snapshot *draft, ObjectList objects, ObjectList dependents,
                              Arena *scratch, Error *error) {
    const char *code = SQLSTATE_DEPENDENT_OBJECTS_STILL_EXIST;
    if (objects.count == 1) {
        error_set(error, code, "cannot drop %s %s because other objects depend on it",
                  object_kind_info(objects.items[0]->kind)->name, objects.items[0]->name);
    } else {
        error_set(error, code, "cannot drop desired object(s) because other objects depend on them");
    }
    error_set_detail(error, "%s", catalog_format_objects(draft, dependents, "needed by ", scratch));
    error_set_hint(error, "Use DROP ... CASCADE to drop the dependent objects too.");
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
    if (dependents.count > 0 && !change->cascades) {
        report_dependents(draft, objects, dependents, scratch, error);
        return false;
    }
    FOR_EACH (dependent, dependents) {
        snapshot_remove(draft, dependent->id);
    }
    FOR_EACH (id, change->dropped) {
        snapshot_remove(draft, id);
    }
    return true;
}

static MUST_USE bool apply_put(const Change *change, Snapshot *draft, Arena *scratch, Error *error) {
    const Object *object = change->object;
    TRY(check_new_object(draft, object, error));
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

static bool have_same_options(const Object *left, const Object *right) {
    FOR_EACH (option, left->options) {
        const char *other = option_find(right->options, option.key);
        TRY(other != NULL && strcmp(other, option.value) == 0);
    }
    return left->options.count == right->options.count;
}

static MUST_USE bool apply_alteration(const Change *change, Snapshot *draft, Arena *scratch, Error *error) {
    const Object *wanted = change->object;
    TRY(check_still_exists(draft, wanted->id, wanted, error));
    Object object = *catalog_get(draft, wanted->id);
    switch (change->part) {
    case OBJECT_PART_NAME:
        object.name = wanted->name;
        break;
    case OBJECT_PART_OWNER:
        object.connection.creator = object_creator(&object);
        object.owner = wanted->owner;
        break;
    case OBJECT_PART_OPTIONS:
        object.options = wanted->options;
        object.connection.disabled_rules = (StringList){0};
        break;
    case OBJECT_PART_DISABLED_RULES:
        if (!have_same_options(&object, wanted)) {
            FAIL(error, SQLSTATE_SERIALIZATION_FAILURE,
                 "could not serialize access due to concurrent update");
        }
        object.connection.disabled_rules = wanted->connection.disabled_rules;
        break;
    }
    TRY(check_new_object(draft, &object, error));
    snapshot_put(draft, snapshot_share_object(&object, scratch));
    return true;
}

bool change_apply(const Change *change, Snapshot *draft, Error *error) {
    static bool (*const methods[])(const Change *, Snapshot *, Arena *, Error *) = {
        [CHANGE_CREATE] = apply_put,       [CHANGE_REPLACE] = apply_put, [CHANGE_COMMENT] = apply_comment,
        [CHANGE_ALTER] = apply_alteration, [CHANGE_DROP] = apply_drop,
    };
    Arena *scratch = arena_create();
    bool is_applied = methods[change->kind](change, draft, scratch, error);
    arena_destroy(scratch);
    return is_applied;
}
