/* role.h: what the statements about users, groups and memberships say. Wherever they name a role that exists,
 * the name is as command_read_role gives it. */
#pragma once

#include "planner/parse/statement.h"

struct RoleCommand {
    StringList subjects; /* the roles that are created, altered, dropped or granted, or whose objects are */
    StringList members;  /* who gets or loses a membership in those */
    StringList admins;   /* the same, with the ADMIN option; in a REVOKE, who loses only that */
    StringList parents;  /* IN ROLE */
    StringList grantors; /* GRANTED BY: one at most */
    bool removes_members;

    ARRAY(ObjectPart) parts; /* the attributes that are named */
    Object wanted;           /* has their values, but for these two: */
    const char *password;    /* NULL for PASSWORD NULL */
    const char *valid_until;

    SettingStatement setting; /* with no name, RESET ALL */
};
