#include "catalog/catalog.h"

#include <strings.h>

#include "base/buffer.h"
#include "base/map.h"
#include "catalog/authorize.h"
#include "catalog/renaming.h"
#include "catalog/snapshot.h"

/* A message's detail has room for about this many objects. */
enum {
    NAMED_OBJECT_LIMIT = 5
};

const Object *catalog_require(const Snapshot *snapshot, ObjectKind kind, ObjectId parent, const char *name,
                              Error *error) {
    const Object *object = catalog_find(snapshot, kind, parent, name);
    if (object == NULL) {
        object_report_missing(kind, name, error);
    }
    return object;
}

const Object *catalog_find_relation(const Snapshot *snapshot, const Object *catalog, StringList schemas,
                                    const char *name, const Object *view) {
    FOR_EACH (schema_name, schemas) {
        const Object *schema = catalog_find(snapshot, OBJECT_SCHEMA, catalog->id, schema_name);
        const Object *found = schema != NULL ? catalog_find(snapshot, OBJECT_TABLE, schema->id, name) : NULL;
        if (found != NULL && (view == NULL || (object_depends_on(view, found->id) &&
                                               !renaming_has_former_name(view, found->id)))) {
            return found;
        }
        if (view != NULL &&
            (found = renaming_find_relation(snapshot, view, catalog, schema_name, name)) != NULL) {
            return found;
        }
    }
    return NULL;
}

ObjectList catalog_find_functions(const Snapshot *snapshot, const Object *catalog, StringList schemas,
                                  const char *name, const Object *caller, Arena *arena) {
    ObjectList overloads = {0};
    FOR_EACH (schema_name, schemas) {
        const Object *schema = catalog_find(snapshot, OBJECT_SCHEMA, catalog->id, schema_name);
        if (schema == NULL) {
            continue;
        }
        ObjectList functions = catalog_list_from(snapshot, OBJECT_FUNCTION, schema->id, name);
        FOR_EACH (function, functions) {
            if (strcmp(function->function.name, name) == 0 &&
                (caller == NULL || object_depends_on(caller, function->id))) {
                ARRAY_PUSH(arena, &overloads, function);
            }
        }
    }
    return overloads;
}

/* Every object is looked up in one, and the bounds turn nearly all of them away. */
typedef struct IdSet {
    Map *members;
    ObjectId least;
    ObjectId greatest;
} IdSet;

static bool has_id(const IdSet *ids, ObjectId id) {
    return id >= ids->least && id <= ids->greatest && map_get(ids->members, &id, sizeof id) != NULL;
}

static void add_id(IdSet *ids, ObjectId id) {
    map_put(ids->members, &id, sizeof id, ids);
    ids->least = LESSER(ids->least, id);
    ids->greatest = GREATER(ids->greatest, id);
}

static bool needs_any(const Object *object, const IdSet *ids) {
    FOR_EACH (dependency, object->dependencies) {
        if (has_id(ids, dependency)) {
            return true;
        }
    }
    return has_id(ids, object->parent) || has_id(ids, object->owner);
}

/* A grant or a policy goes silently only with what it is about, not with its grantee or its function. */
static bool goes_silently(const Object *object, const IdSet *going) {
    return object->kind == OBJECT_MEMBERSHIP ||
           (object_kind_info(object->kind)->is_attachment && has_id(going, object->parent));
}

ObjectList catalog_find_dependents(const Snapshot *snapshot, ObjectList objects, Arena *arena) {
    IdSet *going = &(IdSet){.members = map_create(arena), .least = UINT32_MAX};
    FOR_EACH (object, objects) {
        add_id(going, object->id);
    }
    /* Only a replaced view can depend on something newer than itself, so in order of id the second
     * pass seldom finds anything. */
    ObjectList dependents = {0};
    size_t count_before;
    do {
        count_before = dependents.count;
        FOR_EACH (object, snapshot->by_id) {
            if (needs_any(object, going) && !has_id(going, object->id)) {
                add_id(going, object->id);
                ARRAY_PUSH(arena, &dependents, object);
            }
        }
    } while (dependents.count > count_before);
    ObjectList notable = {0};
    FOR_EACH (dependent, dependents) {
        if (!goes_silently(dependent, going)) {
            ARRAY_PUSH(arena, &notable, dependent);
        }
    }
    return notable;
}

static const char *describe_object(const Snapshot *snapshot, const Object *object, Arena *arena) {
    const ObjectKindInfo *kind = object_kind_info(object->kind);
    if (!kind->is_attachment || object->kind == OBJECT_PROVIDER) {
        return arena_format(arena, "%s %s", kind->name, catalog_full_name(snapshot, object, arena));
    }
    Securable subject = {catalog_get(snapshot, object->parent), object->foreign};
    return arena_format(arena, "a %s on %s", kind->name, securable_full_name(snapshot, subject, arena));
}

/* Only those who manage a thing learn what is attached to it. */
static bool may_name(const Holder *holder, const Object *object) {
    if (!object_kind_info(object->kind)->is_attachment) {
        return holder_standing(holder, (Securable){.object = object}, NULL).is_seen;
    }
    Securable subject = {catalog_get(holder->snapshot, object->parent), object->foreign};
    return standing_allows(holder_standing(holder, subject, NULL), PRIVILEGE_MANAGE);
}

const char *catalog_format_objects(const Snapshot *snapshot, ObjectId user, ObjectList objects,
                                   const char *prefix, Arena *arena) {
    Holder holder = holder_find(snapshot, user, arena);
    Buffer *text = buffer_create(arena);
    size_t named = 0;
    FOR_EACH (object, objects) {
        if (named < NAMED_OBJECT_LIMIT && may_name(&holder, object)) {
            buffer_append_format(text, "%s%s%s", named++ > 0 ? "\n" : "", prefix,
                                 describe_object(snapshot, object, arena));
        }
    }
    size_t rest = objects.count - named;
    if (rest > 0 && named > 0) {
        buffer_append_format(text, "\nand %zu more", rest);
    } else if (rest > 0) {
        buffer_append_format(text, "%s%zu object%s that you may not see", prefix, rest, rest > 1 ? "s" : "");
    }
    return buffer_string(text);
}

bool catalog_passes_through(const Object *catalog) {
    TRY(object_is_foreign_catalog(catalog));
    const char *value = option_find(catalog->options, OPTION_PASSTHROUGH);
    return value != NULL && strcasecmp(value, "true") == 0;
}

OptionList catalog_source_options(const Object *catalog, Arena *arena) {
    OptionList options = {0};
    FOR_EACH (option, catalog->options) {
        if (strcmp(option.key, OPTION_PASSTHROUGH) != 0) {
            ARRAY_PUSH(arena, &options, option);
        }
    }
    return options;
}

const char *catalog_full_name(const Snapshot *snapshot, const Object *object, Arena *arena) {
    return securable_full_name(snapshot, (Securable){.object = object}, arena);
}
