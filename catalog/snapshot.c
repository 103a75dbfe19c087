#include "catalog/snapshot.h"

#include <stdlib.h>

#include "catalog/property.h"

enum {
    SPARE_PLACES = 16, /* in a copy's lists, which is about to be changed */
};

typedef struct SharedObject {
    Object object;
    atomic_size_t references;
    Arena *arena;
} SharedObject;

static void retain_object(const Object *object) {
    CONTAINER_OF(object, SharedObject, object)->references++;
}

static void release_object(const Object *object) {
    SharedObject *shared = CONTAINER_OF(object, SharedObject, object);
    if (--shared->references == 0) {
        arena_destroy(shared->arena);
    }
}

static void release_held_object(void *object) {
    release_object(object);
}

const Object *snapshot_share_object(const Object *object, Arena *holder) {
    Arena *arena = arena_create();
    SharedObject *shared = NEW(arena, SharedObject);
    shared->object = (Object){.id = object->id, .kind = object->kind};
    shared->references = 1;
    shared->arena = arena;
    arena_add_cleanup(holder, release_held_object, &shared->object);

    Arena *scratch = arena_create();
    OptionList properties = property_list(object, scratch);
    FOR_EACH (property, properties) {
        if (!property_apply(&shared->object, property, arena)) {
            UNREACHABLE();
        }
    }
    arena_destroy(scratch);
    return &shared->object;
}

/* A reference to an object. Snapshots share the tails of their lists of these, so that a copy need not touch
 * every object. */
struct Hold {
    atomic_size_t references;
    const Object *object;
    Hold *older;
};

static void add_hold(Snapshot *snapshot, const Object *object) {
    retain_object(object);
    Hold *hold = memory_alloc(sizeof *hold);
    *hold = (Hold){.references = 1, .object = object, .older = snapshot->holds};
    snapshot->holds = hold;
    snapshot->hold_count++;
}

static void release_holds(Hold *hold) {
    while (hold != NULL && --hold->references == 0) {
        Hold *older = hold->older;
        release_object(hold->object);
        free(hold);
        hold = older;
    }
}

/* The list is made afresh once a third of it is for objects that have gone. */
static void hold_objects_of(Snapshot *snapshot, const Snapshot *base) {
    if (base->holds != NULL && 2 * base->hold_count <= 3 * base->by_id.count) {
        base->holds->references++;
        snapshot->holds = base->holds;
        snapshot->hold_count = base->hold_count;
        return;
    }
    FOR_EACH (object, base->by_id) {
        add_hold(snapshot, object);
    }
}

static ObjectList copy_list(ObjectList list, Arena *arena) {
    ObjectList copy = {.count = list.count, .capacity = list.count + SPARE_PLACES};
    copy.items = NEW_RAW_ARRAY(arena, const Object *, copy.capacity);
    if (list.count > 0) {
        memcpy(copy.items, list.items, list.count * sizeof(const Object *));
    }
    return copy;
}

Snapshot *snapshot_copy(const Snapshot *base, uint64_t version) {
    Arena *arena = arena_create();
    Snapshot *snapshot = NEW(arena, Snapshot);
    snapshot->references = 1;
    snapshot->version = version;
    snapshot->arena = arena;
    if (base != NULL) {
        snapshot->rights_version = base->rights_version;
        snapshot->by_id = copy_list(base->by_id, arena);
        snapshot->by_name = copy_list(base->by_name, arena);
        hold_objects_of(snapshot, base);
    }
    return snapshot;
}

const Snapshot *snapshot_retain(const Snapshot *snapshot) {
    ((Snapshot *)snapshot)->references++;
    return snapshot;
}

void snapshot_release(const Snapshot *snapshot) {
    if (snapshot != NULL && --((Snapshot *)snapshot)->references == 0) {
        release_holds(snapshot->holds);
        arena_destroy(snapshot->arena);
    }
}

static void release_held(void *snapshot) {
    snapshot_release(snapshot);
}

const Snapshot *snapshot_hold(const Snapshot *snapshot, Arena *holder) {
    arena_add_cleanup(holder, release_held, (void *)snapshot_retain(snapshot));
    return snapshot;
}

uint64_t snapshot_version(const Snapshot *snapshot) {
    return snapshot->version;
}

uint64_t snapshot_rights_version(const Snapshot *snapshot) {
    return snapshot->rights_version;
}

/* What an object is looked up by. A whole Object would take longer to clear than the search does. */
typedef struct Key {
    ObjectId id;
    ObjectId parent;
    ObjectKind family; /* the kind whose names it shares */
    const char *name;
} Key;

static Key key_by_name(ObjectKind kind, ObjectId parent, const char *name) {
    return (Key){.parent = parent, .family = object_kind_info(kind)->shares_names_with, .name = name};
}

static Key key_of(const Object *object) {
    Key key = key_by_name(object->kind, object->parent, object->name);
    key.id = object->id;
    return key;
}

typedef int ObjectOrder(const Object *left, Key right);

static int compare_numbers(uint32_t left, uint32_t right) {
    return (left > right) - (left < right);
}

static int order_by_id(const Object *left, Key right) {
    return compare_numbers(left->id, right.id);
}

/* Objects that are equal in this order must have different names. */
static int order_by_place(const Object *left, Key right) {
    if (left->parent != right.parent) {
        return compare_numbers(left->parent, right.parent);
    }
    return compare_numbers(object_kind_info(left->kind)->shares_names_with, right.family);
}

static int order_by_name(const Object *left, Key right) {
    int order = order_by_place(left, right);
    return order != 0 ? order : strcmp(left->name, right.name);
}

/* The index of the first object that is not before `wanted`. */
static ALWAYS_INLINE size_t search(ObjectList list, ObjectOrder *order, Key wanted) {
    size_t low = 0;
    size_t high = list.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (order(list.items[middle], wanted) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static ALWAYS_INLINE const Object *find(ObjectList list, ObjectOrder *order, Key wanted) {
    size_t at = search(list, order, wanted);
    return at < list.count && order(list.items[at], wanted) == 0 ? list.items[at] : NULL;
}

const Object *catalog_get(const Snapshot *snapshot, ObjectId id) {
    return find(snapshot->by_id, order_by_id, (Key){.id = id});
}

const Object *catalog_find(const Snapshot *snapshot, ObjectKind kind, ObjectId parent, const char *name) {
    return find(snapshot->by_name, order_by_name, key_by_name(kind, parent, name));
}

ObjectList catalog_list(const Snapshot *snapshot, ObjectKind kind, ObjectId parent) {
    Key place = key_by_name(kind, parent, NULL);
    ObjectList all = snapshot->by_name;
    size_t first = search(all, order_by_place, place);
    size_t stop = first;
    while (stop < all.count && order_by_place(all.items[stop], place) == 0) {
        stop++;
    }
    return (ObjectList){.items = all.items + first, .count = stop - first};
}

ObjectList catalog_list_from(const Snapshot *snapshot, ObjectKind kind, ObjectId parent, const char *prefix) {
    Key place = key_by_name(kind, parent, prefix);
    ObjectList all = snapshot->by_name;
    size_t first = search(all, order_by_name, place);
    size_t stop = first;
    while (stop < all.count && order_by_place(all.items[stop], place) == 0 &&
           strncmp(all.items[stop]->name, prefix, strlen(prefix)) == 0) {
        stop++;
    }
    return (ObjectList){.items = all.items + first, .count = stop - first};
}

/* Nearly all objects are in both, and then are told by their addresses alone. */
ObjectList snapshot_list_difference(const Snapshot *one, const Snapshot *other, Arena *arena) {
    ObjectList difference = {0};
    ObjectList others = other->by_id;
    size_t at = 0;
    FOR_EACH (object, one->by_id) {
        while (at < others.count && others.items[at] != object && others.items[at]->id < object->id) {
            at++;
        }
        if (at < others.count && others.items[at] == object) {
            at++;
        } else {
            ARRAY_PUSH(arena, &difference, object);
        }
    }
    return difference;
}

static void insert(ObjectList *list, ObjectOrder *order, const Object *object, Arena *arena) {
    size_t at = search(*list, order, key_of(object));
    ARRAY_PUSH(arena, list, object);
    memmove(&list->items[at + 1], &list->items[at], (list->count - 1 - at) * sizeof(const Object *));
    list->items[at] = object;
}

static void erase(ObjectList *list, ObjectOrder *order, const Object *object) {
    size_t at = search(*list, order, key_of(object));
    list->count--;
    memmove(&list->items[at], &list->items[at + 1], (list->count - at) * sizeof(const Object *));
}

void snapshot_remove(Snapshot *snapshot, ObjectId id) {
    const Object *object = catalog_get(snapshot, id);
    if (object != NULL) {
        erase(&snapshot->by_id, order_by_id, object);
        erase(&snapshot->by_name, order_by_name, object);
    }
}

void snapshot_put(Snapshot *snapshot, const Object *shared) {
    add_hold(snapshot, shared);
    snapshot_remove(snapshot, shared->id);
    insert(&snapshot->by_id, order_by_id, shared, snapshot->arena);
    insert(&snapshot->by_name, order_by_name, shared, snapshot->arena);
}
