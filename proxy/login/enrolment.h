/* enrolment.h: brings the metastore in line with what a provider says of a user. The first log-in makes the
 * role, and each one adds and removes the memberships that follow the provider's groups. A role that the
 * provider did not make, and a membership that someone granted, are never touched. */
#pragma once

#include "proxy/login/provider.h"
#include "proxy/server.h"

/* Gives the user's role. Waits for the disk if anything has changed; two calls at once may conflict. */
MUST_USE const Object *enrolment_update(Server *server, const Object *provider, const Testimony *testimony,
                                        Arena *arena, Error *error);
/* The role of that name, or else of that name in lower case: a new "Admin" would pass for admin. Or NULL. */
const Object *enrolment_find_namesake(const Snapshot *snapshot, const char *name, Arena *arena);
/* Whether the role leads to an administrator, though the provider's options do not allow that. */
bool enrolment_gives_too_much(const Snapshot *snapshot, const Object *provider, const Object *role,
                              Arena *scratch);
