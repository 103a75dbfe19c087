/* REASSIGN OWNED and DROP OWNED, which clear the way for DROP ROLE. */
#include "catalog/roles.h"
#include "planner/parse/role.h"
#include "proxy/commands/run.h"

#define SQLSTATE_WARNING_PRIVILEGE_NOT_REVOKED "01006"

static MUST_USE const Object *find_own_role(const Run *run, const char *name, const char *verb,
                                            Error *error) {
    const Object *role = run_find_role(run, name, error);
    TRY(role);
    TRY(role_belongs_to(run->snapshot, run->request->user, role->id, BELONGING_INHERITED) ||
        run_authorize_saying(run, PRIVILEGE_ADMINISTER, NULL,
                             arena_format(run->arena, "permission denied to %s objects", verb), error));
    return role;
}

static MUST_USE bool find_holdings(const Run *run, const char *verb, ObjectList *all, Error *error) {
    FOR_EACH (name, run->command->role->subjects) {
        const Object *role = find_own_role(run, name, verb, error);
        TRY(role);
        if (strcmp(role->name, DEFAULT_USER) == 0) {
            FAIL(error, SQLSTATE_DEPENDENT_OBJECTS_STILL_EXIST,
                 "cannot %s objects owned by role %s because they are required by the database system", verb,
                 role->name);
        }
        ObjectList holdings = role_list_holdings(run->snapshot, role->id, run->arena);
        FOR_EACH (held, holdings) {
            ARRAY_PUSH(run->arena, all, held);
        }
    }
    return true;
}

bool run_reassign_owned(const Run *run, Error *error) {
    ObjectList holdings = {0};
    TRY(find_holdings(run, "reassign", &holdings, error));
    const Object *heir = find_own_role(run, run->command->new_name, "reassign", error);
    TRY(heir);
    FOR_EACH (held, holdings) {
        if (held->kind != OBJECT_GRANT) {
            Object given = *held;
            given.owner = heir->id;
            TRY(run_authorize(run, PRIVILEGE_MANAGE, held, error) &&
                catalog_alter(run->context->transaction, &given, OBJECT_PART_OWNER, error));
        }
    }
    return true;
}

static bool is_in_current_catalog(const Run *run, const Object *object) {
    Securable outermost = {.object = object};
    while (securable_step_outward(run->snapshot, &outermost)) {
    }
    return outermost.object != object && strcmp(outermost.object->name, run->request->catalog) == 0;
}

/* Grants go wherever the user could revoke them; objects, as in PostgreSQL, only from this catalog. */
bool run_drop_owned(const Run *run, Error *error) {
    ObjectList holdings = {0};
    TRY(find_holdings(run, "drop", &holdings, error));
    ObjectList going = {0};
    bool leaves_grants = false;
    FOR_EACH (held, holdings) {
        if (held->kind != OBJECT_GRANT && !is_in_current_catalog(run, held)) {
            continue;
        }
        if (run_authorize_securable(run, PRIVILEGE_MANAGE, role_holding_subject(run->snapshot, held),
                                    error)) {
            ARRAY_PUSH(run->arena, &going, held);
        } else {
            TRY(held->kind == OBJECT_GRANT);
            leaves_grants = true;
        }
    }
    if (leaves_grants) {
        Error warning;
        error_set(&warning, SQLSTATE_WARNING_PRIVILEGE_NOT_REVOKED, "not all privileges could be revoked");
        run_add_notice(run, &warning);
    }
    TRY(catalog_drop(run->context->transaction, going, run->command->cascades, error));
    run_announce_cascade(run, going);
    return true;
}
