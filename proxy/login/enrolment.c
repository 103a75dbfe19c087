#include "proxy/login/enrolment.h"

#include <strings.h>

#include "base/ascii.h"
#include "base/log.h"
#include "catalog/roles.h"
#include "proxy/audit/login.h"

typedef struct Enrolment {
    CatalogTransaction *transaction;
    const Snapshot *snapshot; /* with the user's role in it, once there is one */
    const Object *provider;
    const Testimony *testimony;
    Arena *arena;
} Enrolment;

static bool is_providers(const Enrolment *enrolment, const char *mark) {
    return mark != NULL && strcmp(mark, enrolment->provider->name) == 0;
}

bool enrolment_gives_too_much(const Snapshot *snapshot, const Object *provider, const Object *role,
                              Arena *scratch) {
    TRY(strcmp(provider_option(provider, "allow_administrators"), "true") != 0);
    return role_reaches_administrator(snapshot, role->id, scratch);
}

/* The role. */

static const Object *find_role(const Enrolment *enrolment, const char *name) {
    return catalog_find(enrolment->snapshot, OBJECT_ROLE, NO_OBJECT, name);
}

const Object *enrolment_find_namesake(const Snapshot *snapshot, const char *name, Arena *arena) {
    const Object *role = catalog_find(snapshot, OBJECT_ROLE, NO_OBJECT, name);
    return role != NULL ? role
                        : catalog_find(snapshot, OBJECT_ROLE, NO_OBJECT, ascii_lower_copy(name, arena));
}

static MUST_USE const Object *find_or_create_user(Enrolment *enrolment, Error *error) {
    const char *name = enrolment->testimony->name;
    const Object *user = find_role(enrolment, name);
    const Object *namesake = enrolment_find_namesake(enrolment->snapshot, name, enrolment->arena);
    if (namesake != NULL && !is_providers(enrolment, namesake->role.provider)) {
        FAIL(error, SQLSTATE_INVALID_PASSWORD, "role \"%s\" is not the provider's", namesake->name);
    }
    if (user != NULL) {
        return user;
    }
    if (*name == '\0' || strlen(name) > NAME_LIMIT_BYTES) {
        FAIL(error, SQLSTATE_INVALID_NAME, "the name of a role must have from 1 to %d bytes",
             NAME_LIMIT_BYTES);
    }
    Object created = {.kind = OBJECT_ROLE,
                      .name = name,
                      .role = {.can_log_in = true, .inherits = true, .provider = enrolment->provider->name}};
    TRY(role_check_name(name, error) && catalog_create(enrolment->transaction, &created, error));
    enrolment->snapshot = catalog_transaction_snapshot(enrolment->transaction, enrolment->arena);
    return catalog_require(enrolment->snapshot, OBJECT_ROLE, NO_OBJECT, name, error);
}

/* Its memberships. */

static bool is_in_group(const Enrolment *enrolment, const char *name) {
    bool ignores_case = strcmp(enrolment->provider->name, PROVIDER_LDAP) == 0;
    FOR_EACH (group, enrolment->testimony->groups) {
        if ((ignores_case ? strcasecmp : strcmp)(group, name) == 0) {
            return true;
        }
    }
    return false;
}

static ObjectIdList list_earned_roles(const Enrolment *enrolment) {
    ObjectIdList earned = {0};
    size_t prefix_length = strlen(PROVIDER_GROUP_PREFIX);
    FOR_EACH (option, enrolment->provider->options) {
        if (strncmp(option.key, PROVIDER_GROUP_PREFIX, prefix_length) != 0 ||
            !is_in_group(enrolment, option.key + prefix_length)) {
            continue;
        }
        const Object *role = find_role(enrolment, option.value);
        if (role == NULL ||
            enrolment_gives_too_much(enrolment->snapshot, enrolment->provider, role, enrolment->arena)) {
            log_warning("login provider %s: ignoring option \"%s\": role \"%s\" %s",
                        enrolment->provider->name, option.key, option.value,
                        role == NULL ? "does not exist" : "needs allow_administrators");
        } else if (!object_ids_contain(earned, role->id)) {
            ARRAY_PUSH(enrolment->arena, &earned, role->id);
        }
    }
    return earned;
}

static MUST_USE bool follow_groups(const Enrolment *enrolment, const Object *user, Error *error) {
    ObjectIdList earned = list_earned_roles(enrolment);
    ObjectList memberships = catalog_list(enrolment->snapshot, OBJECT_MEMBERSHIP, user->id);
    ObjectList lost = {0};
    FOR_EACH (membership, memberships) {
        if (is_providers(enrolment, membership->membership.provider) &&
            !object_ids_contain(earned, membership->membership.role)) {
            ARRAY_PUSH(enrolment->arena, &lost, membership);
        }
    }
    TRY(lost.count == 0 || catalog_drop(enrolment->transaction, lost, false, error));
    FOR_EACH (role, earned) {
        if (role != user->id && role_find_membership(enrolment->snapshot, user->id, role) == NULL) {
            Object membership = role_make_membership(user->id, role, enrolment->arena);
            membership.membership.provider = enrolment->provider->name;
            TRY(catalog_create(enrolment->transaction, &membership, error));
        }
    }
    return true;
}

const Object *enrolment_update(Server *server, const Object *provider, const Testimony *testimony,
                               Arena *arena, Error *error) {
    const Snapshot *before = metastore_snapshot(server->metastore, arena);
    Enrolment enrolment = {.transaction = catalog_transaction_create(server->metastore, arena),
                           .snapshot = before,
                           .provider = provider,
                           .testimony = testimony,
                           .arena = arena};
    const Object *user = find_or_create_user(&enrolment, error);
    TRY(user != NULL && follow_groups(&enrolment, user, error));
    TRY(audit_commit_enrolment(server, provider->name, user->name, enrolment.transaction, before, error));
    return user;
}
