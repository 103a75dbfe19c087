#include "catalog/authorize.h"

#include "catalog/roles.h"

/* Securables. */

bool securable_step_outward(const Snapshot *snapshot, Securable *securable) {
    if (securable->foreign.relation != NULL) {
        securable->foreign.relation = NULL;
    } else if (securable->foreign.schema != NULL) {
        securable->foreign.schema = NULL;
    } else {
        TRY(securable->object != NULL && securable->object->parent != NO_OBJECT);
        securable->object = catalog_get(snapshot, securable->object->parent);
    }
    return true;
}

const char *securable_full_name(const Snapshot *snapshot, Securable securable, Arena *arena) {
    const char *name = securable_name(securable);
    while (securable_step_outward(snapshot, &securable)) {
        name = arena_format(arena, "%s.%s", securable_name(securable), name);
    }
    return name;
}

/* Those on a foreign catalog's schemas and tables are among the catalog's. */
static ObjectList grants_near(const Snapshot *snapshot, Securable securable) {
    return catalog_list(snapshot, OBJECT_GRANT, securable.object != NULL ? securable.object->id : NO_OBJECT);
}

ObjectList securable_list_grants(const Snapshot *snapshot, Securable securable, Arena *arena) {
    ObjectList near = grants_near(snapshot, securable);
    ObjectList grants = {0};
    FOR_EACH (grant, near) {
        if (foreign_place_equal(grant->foreign, securable.foreign)) {
            ARRAY_PUSH(arena, &grants, grant);
        }
    }
    return grants;
}

/* What someone who is no administrator holds. */

typedef struct Holder {
    const Snapshot *snapshot;
    const Object *account; /* NULL if it has been dropped */
    ObjectIdList roles;
} Holder;

static Holder find_holder(const Snapshot *snapshot, ObjectId user, Arena *arena) {
    return (Holder){.snapshot = snapshot,
                    .account = catalog_get(snapshot, user),
                    .roles = roles_of(snapshot, user, BELONGING_INHERITED, arena)};
}

static bool is_held(const Holder *holder, const Object *grant, Securable securable) {
    bool is_grantee = grant->grant.grantee == PUBLIC_ROLE
                          ? holder->account != NULL
                          : object_ids_contain(holder->roles, grant->grant.grantee);
    return is_grantee && foreign_place_equal(grant->foreign, securable.foreign);
}

static bool gives(const Object *grant, Privilege privilege) {
    const char *granted = grant->grant.privilege;
    return strcmp(granted, privilege_name(privilege)) == 0 ||
           (privilege < PRIVILEGE_MANAGE && strcmp(granted, privilege_name(PRIVILEGE_ALL)) == 0);
}

static bool holds(const Holder *holder, Privilege privilege, Securable securable) {
    do {
        if (securable.object != NULL && object_ids_contain(holder->roles, securable.object->owner)) {
            return true;
        }
        ObjectList grants = grants_near(holder->snapshot, securable);
        FOR_EACH (grant, grants) {
            if (grant->grant.column == NULL && is_held(holder, grant, securable) && gives(grant, privilege)) {
                return true;
            }
        }
    } while (securable_step_outward(holder->snapshot, &securable));
    return false;
}

static bool has_as_attribute(const Holder *holder, Privilege privilege) {
    TRY(holder->account);
    return (privilege == PRIVILEGE_CREATE_CATALOG && holder->account->role.can_create_catalogs) ||
           (privilege == PRIVILEGE_CREATE_ROLE && holder->account->role.can_create_roles);
}

static StringList find_granted_columns(const Holder *holder, Securable relation, Arena *arena) {
    StringList columns = {0};
    ObjectList grants = grants_near(holder->snapshot, relation);
    FOR_EACH (grant, grants) {
        if (grant->grant.column != NULL && is_held(holder, grant, relation)) {
            ARRAY_PUSH(arena, &columns, grant->grant.column);
        }
    }
    return columns;
}

/* Deciding. */

static bool deny(Privilege privilege, Securable securable, Error *error) {
    const char *code = SQLSTATE_INSUFFICIENT_PRIVILEGE;
    if (privilege == PRIVILEGE_REACH_OUTSIDE) {
        error_set(error, code, "permission denied to name a path or a host");
    } else if (privilege == PRIVILEGE_CREATE_ROLE) {
        error_set(error, code, "permission denied to create role");
    } else if (privilege > PRIVILEGE_ALL || (securable.object == NULL && privilege == PRIVILEGE_MANAGE)) {
        error_set(error, code, "must be superuser");
    } else if (securable.object == NULL) {
        error_set(error, code, "permission denied for the metastore");
    } else {
        error_set(error, code, "%s %s %s",
                  privilege == PRIVILEGE_MANAGE ? "must be owner of" : "permission denied for",
                  object_kind_info(securable_kind(securable))->name, securable_name(securable));
    }
    if (privilege_suits(privilege, securable)) {
        error_set_hint(error, "This takes the privilege %s.", privilege_name(privilege));
    }
    return false;
}

static MUST_USE bool check_use(const Holder *holder, Securable container, Error *error);

/* The catalog comes first, so that a refusal names nothing in a place that the user cannot look into. */
static MUST_USE bool check_way_to(const Holder *holder, Securable securable, Error *error) {
    return !securable_step_outward(holder->snapshot, &securable) || check_use(holder, securable, error);
}

static bool check_use(const Holder *holder, Securable container, Error *error) {
    Privilege use =
        securable_kind(container) == OBJECT_CATALOG ? PRIVILEGE_USE_CATALOG : PRIVILEGE_USE_SCHEMA;
    return check_way_to(holder, container, error) &&
           (holds(holder, use, container) || deny(use, container, error));
}

/* To MANAGE a role takes CREATEROLE as well as the ADMIN option. */
static bool holds_on_role(const Holder *holder, Privilege privilege, const Object *role) {
    return holder->account != NULL && role_administers(holder->snapshot, holder->account->id, role->id) &&
           (privilege == PRIVILEGE_GRANT_ROLE || has_as_attribute(holder, PRIVILEGE_CREATE_ROLE));
}

static MUST_USE bool check(const Holder *holder, Privilege privilege, Securable securable, Error *error) {
    if (securable_kind(securable) == OBJECT_ROLE) {
        return holds_on_role(holder, privilege, securable.object) || deny(privilege, securable, error);
    }
    bool creates_inside = privilege == PRIVILEGE_CREATE_SCHEMA || privilege == PRIVILEGE_CREATE_TABLE ||
                          privilege == PRIVILEGE_CREATE_FUNCTION;
    TRY(creates_inside ? check_use(holder, securable, error) : check_way_to(holder, securable, error));
    return has_as_attribute(holder, privilege) ||
           (privilege <= PRIVILEGE_ALL && holds(holder, privilege, securable)) ||
           deny(privilege, securable, error);
}

bool authorize_securable(const Snapshot *snapshot, ObjectId user, Privilege privilege, Securable securable,
                         Error *error) {
    if (role_is_administrator(snapshot, user)) {
        return true;
    }
    Arena *scratch = arena_create();
    Holder holder = find_holder(snapshot, user, scratch);
    bool is_allowed = check(&holder, privilege, securable, error);
    arena_destroy(scratch);
    return is_allowed;
}

bool authorize_reading(const Snapshot *snapshot, ObjectId user, Securable relation, Arena *arena,
                       StringList *columns, Error *error) {
    *columns = (StringList){0};
    if (role_is_administrator(snapshot, user)) {
        return true;
    }
    Holder holder = find_holder(snapshot, user, arena);
    TRY(check_way_to(&holder, relation, error));
    if (holds(&holder, PRIVILEGE_SELECT, relation)) {
        return true;
    }
    *columns = find_granted_columns(&holder, relation, arena);
    return columns->count > 0 || deny(PRIVILEGE_SELECT, relation, error);
}

static bool sees(const Holder *holder, Securable securable, Arena *scratch) {
    Securable outermost = securable;
    while (securable_step_outward(holder->snapshot, &outermost)) {
    }
    if (securable_kind(outermost) == OBJECT_CATALOG && holds(holder, PRIVILEGE_BROWSE, outermost)) {
        return true;
    }
    Error ignored;
    TRY(check_way_to(holder, securable, &ignored));
    ObjectKind kind = securable_kind(securable);
    if (kind == OBJECT_CATALOG || kind == OBJECT_SCHEMA) {
        return check_use(holder, securable, &ignored) || holds(holder, PRIVILEGE_MANAGE, securable);
    }
    for (Privilege privilege = 0; privilege < PRIVILEGE_ALL; privilege++) {
        if (privilege_suits(privilege, securable) && holds(holder, privilege, securable)) {
            return true;
        }
    }
    return find_granted_columns(holder, securable, scratch).count > 0;
}

bool authorize_seeing(const Snapshot *snapshot, ObjectId user, Securable securable) {
    if (role_is_administrator(snapshot, user)) {
        return true;
    }
    Arena *scratch = arena_create();
    Holder holder = find_holder(snapshot, user, scratch);
    bool is_seen = sees(&holder, securable, scratch);
    arena_destroy(scratch);
    return is_seen;
}
