#include "catalog/roles.h"

#include "catalog/access_token.h"
#include "catalog/snapshot.h"
#include "engine/types/calendar.h"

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
            if (!membership->membership.only_administers &&
                !object_ids_contain(roles, membership->membership.role)) {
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

bool role_reaches_administrator(const Snapshot *snapshot, ObjectId role, Arena *scratch) {
    ObjectIdList reached = roles_of(snapshot, role, BELONGING_ANY, scratch);
    FOR_EACH (above, reached) {
        if (role_is_administrator(snapshot, above)) {
            return true;
        }
    }
    return false;
}

static bool administers(const Snapshot *snapshot, ObjectId user, ObjectId role, Arena *scratch) {
    TRY(!role_reaches_administrator(snapshot, role, scratch));
    ObjectIdList holders = roles_of(snapshot, user, BELONGING_ANY, scratch);
    FOR_EACH (holder, holders) {
        const Object *membership = role_find_membership(snapshot, holder, role);
        if (membership != NULL && membership->membership.has_admin_option) {
            return true;
        }
    }
    return false;
}

bool role_administers(const Snapshot *snapshot, ObjectId user, ObjectId role) {
    Arena *scratch = arena_create();
    bool is_so = user != role && administers(snapshot, user, role, scratch);
    arena_destroy(scratch);
    return is_so;
}

bool role_check_name(const char *name, Error *error) {
    bool has_system_prefix = strncmp(name, "pg_", strlen("pg_")) == 0;
    if (!has_system_prefix && !role_name_means_everyone(name) && strcmp(name, "none") != 0 &&
        strcmp(name, ACCESS_TOKEN_USER) != 0) {
        return true;
    }
    error_set(error, SQLSTATE_RESERVED_NAME, "role name \"%s\" is reserved", name);
    if (has_system_prefix) {
        error_set_detail(error, "Role names starting with \"pg_\" are reserved.");
    }
    return false;
}

/* Memberships. */

Object role_make_membership(ObjectId member, ObjectId role, Arena *arena) {
    Object membership = {.kind = OBJECT_MEMBERSHIP,
                         .parent = member,
                         .name = arena_format(arena, "%u", role),
                         .membership = {.role = role}};
    ARRAY_PUSH(arena, &membership.dependencies, role);
    return membership;
}

const Object *role_find_membership(const Snapshot *snapshot, ObjectId member, ObjectId role) {
    ObjectList memberships = catalog_list(snapshot, OBJECT_MEMBERSHIP, member);
    FOR_EACH (membership, memberships) {
        if (membership->membership.role == role) {
            return membership;
        }
    }
    return NULL;
}

/* Attributes. */

#define ATTRIBUTE(field) \
    { offsetof(Object, role.field), sizeof((Object){0}.role.field) }

void role_copy_attribute(Object *role, const Object *source, ObjectPart attribute) {
    static const struct {
        size_t offset;
        size_t size;
    } places[] = {
        [OBJECT_PART_SUPERUSER] = ATTRIBUTE(is_administrator),
        [OBJECT_PART_CREATEDB] = ATTRIBUTE(can_create_catalogs),
        [OBJECT_PART_CREATEROLE] = ATTRIBUTE(can_create_roles),
        [OBJECT_PART_LOGIN] = ATTRIBUTE(can_log_in),
        [OBJECT_PART_INHERIT] = ATTRIBUTE(inherits),
        [OBJECT_PART_CONNECTION_LIMIT] = ATTRIBUTE(connection_limit),
        [OBJECT_PART_VALID_UNTIL] = ATTRIBUTE(valid_until),
        [OBJECT_PART_PASSWORD] = ATTRIBUTE(verifier),
    };
    assert(attribute < COUNT_OF(places) && places[attribute].size > 0);
    size_t offset = places[attribute].offset;
    memcpy((char *)role + offset, (const char *)source + offset, places[attribute].size);
}

/* 0 means no expiry, so the times up to 1970 are kept a microsecond early. */
void role_set_expiry(Object *role, int64_t timestamp) {
    int64_t *kept = &role->role.valid_until;
    if (timestamp == TIMESTAMP_MINUS_INFINITY) {
        *kept = TIMESTAMP_MINUS_INFINITY;
    } else if (__builtin_sub_overflow(timestamp, UNIX_EPOCH_TIMESTAMP, kept)) {
        *kept = TIMESTAMP_INFINITY;
    } else {
        *kept -= *kept <= 0;
    }
}

int64_t role_expiry(const Object *role) {
    int64_t kept = role->role.valid_until;
    return kept == TIMESTAMP_MINUS_INFINITY || kept == TIMESTAMP_INFINITY
               ? kept
               : kept + (kept < 0) + UNIX_EPOCH_TIMESTAMP;
}

/* Holdings. */

ObjectList role_list_holdings(const Snapshot *snapshot, ObjectId role, Arena *arena) {
    ObjectList holdings = {0};
    FOR_EACH (object, snapshot->by_id) {
        if (object->kind == OBJECT_GRANT ? object->grant.grantee == role
                                         : object->owner == role && object->id != role) {
            ARRAY_PUSH(arena, &holdings, object);
        }
    }
    return holdings;
}

Securable role_holding_subject(const Snapshot *snapshot, const Object *holding) {
    return holding->kind == OBJECT_GRANT
               ? (Securable){catalog_get(snapshot, holding->parent), holding->foreign}
               : (Securable){.object = holding};
}
