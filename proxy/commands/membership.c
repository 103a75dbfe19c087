/* Who belongs to which role: GRANT and REVOKE of one, SHOW USERS and SHOW GROUPS. */
#include "catalog/roles.h"
#include "planner/parse/role.h"
#include "proxy/commands/run.h"

static MUST_USE bool authorize_granting(const Run *run, const Object *role, Error *error) {
    const char *refusal = role->role.is_administrator
                              ? "must be superuser to alter superusers"
                              : arena_format(run->arena, "must have admin option on role \"%s\"", role->name);
    return run_authorize_saying(run, PRIVILEGE_GRANT_ROLE, role, refusal, error);
}

static MUST_USE const Object *find_grantor(const Run *run, Error *error) {
    StringList named = run->command->role->grantors;
    const Object *grantor = run_find_role(run, named.count > 0 ? named.items[0] : NULL, error);
    TRY(grantor);
    TRY(grantor->id == run->request->user ||
        run_authorize_saying(run, PRIVILEGE_ADMINISTER, NULL, "must be superuser to set grantor", error));
    return grantor;
}

static void remark(const Run *run, const char *sqlstate, const Object *member, const char *relation,
                   const Object *role) {
    Error notice;
    error_set(&notice, sqlstate, "role \"%s\" is %s a member of role \"%s\"", member->name, relation,
              role->name);
    run_add_notice(run, &notice);
}

/* One that follows a provider's groups becomes Headgate's own, and so stays whatever the provider says. */
static MUST_USE bool add_member(const Run *run, const Object *role, const Object *member, bool with_option,
                                Error *error) {
    const Object *grantor = find_grantor(run, error);
    TRY(grantor);
    const Object *old = role_find_membership(run->snapshot, member->id, role->id);
    if (old != NULL && (old->membership.has_admin_option || !with_option) &&
        !old->membership.only_administers && old->membership.provider == NULL) {
        remark(run, SQLSTATE_SUCCESSFUL_COMPLETION, member, "already", role);
        return true;
    }
    Object wanted = old != NULL ? *old : role_make_membership(member->id, role->id, run->arena);
    wanted.membership.grantor = grantor->id;
    wanted.membership.has_admin_option |= with_option;
    wanted.membership.only_administers = false;
    wanted.membership.provider = NULL;
    if (old == NULL) {
        return catalog_create(run->context->transaction, &wanted, error);
    }
    return catalog_replace(run->context->transaction, &wanted, error);
}

static MUST_USE bool remove_member(const Run *run, const Object *role, const Object *member, bool only_option,
                                   Error *error) {
    const Object *old = role_find_membership(run->snapshot, member->id, role->id);
    if (old == NULL) {
        remark(run, SQLSTATE_WARNING, member, "not", role);
        return true;
    }
    if (!only_option || old->membership.only_administers) {
        return catalog_drop(run->context->transaction, (ObjectList){.items = &old, .count = 1}, false, error);
    }
    Object wanted = *old;
    wanted.membership.has_admin_option = false;
    return catalog_replace(run->context->transaction, &wanted, error);
}

static MUST_USE bool change_member(const Run *run, const Object *role, const Object *member,
                                   bool is_about_option, Error *error) {
    Run later = run_catch_up(run);
    TRY(role != NULL && member != NULL && authorize_granting(&later, role, error));
    return (run->command->role->removes_members ? remove_member : add_member)(&later, role, member,
                                                                              is_about_option, error);
}

bool run_change_memberships(const Run *run, const Object *role, Error *error) {
    const RoleCommand *command = run->command->role;
    FOR_EACH (name, command->parents) {
        TRY(change_member(run, run_find_role(run, name, error), role, false, error));
    }
    FOR_EACH (name, command->admins) {
        TRY(change_member(run, role, run_find_role(run, name, error), true, error));
    }
    FOR_EACH (name, command->members) {
        TRY(change_member(run, role, run_find_role(run, name, error), false, error));
    }
    return true;
}

bool run_grant_or_revoke_roles(const Run *run, Error *error) {
    FOR_EACH (name, run->command->role->subjects) {
        const Object *role = run_find_role(run, name, error);
        TRY(role != NULL && run_change_memberships(run, role, error));
    }
    return true;
}

/* Listings. A user is a role that can log in. As in pg_roles, everyone may see them all. */

bool run_show_users(const Run *run, Error *error) {
    ObjectList roles = catalog_list(run->snapshot, OBJECT_ROLE, NO_OBJECT);
    FOR_EACH (role, roles) {
        if (role->role.can_log_in && run_matches_pattern(run, role->name)) {
            run_add_row(run, (Row){{role->name}});
        }
    }
    return true;
}

bool run_show_groups(const Run *run, Error *error) {
    StringList named = run->command->role->members;
    const Object *member = NULL;
    TRY(named.count == 0 || (member = run_find_role(run, named.items[0], error)) != NULL);
    ObjectList roles = catalog_list(run->snapshot, OBJECT_ROLE, NO_OBJECT);
    FOR_EACH (role, roles) {
        if (role->role.can_log_in || role == member || !run_matches_pattern(run, role->name)) {
            continue;
        }
        if (member == NULL) {
            run_add_row(run, (Row){{role->name}});
        } else if (role_belongs_to(run->snapshot, member->id, role->id, BELONGING_ANY)) {
            const Object *direct = role_find_membership(run->snapshot, member->id, role->id);
            bool is_direct = direct != NULL && !direct->membership.only_administers;
            run_add_row(run, (Row){{role->name, is_direct ? "true" : "false"}});
        }
    }
    return true;
}
