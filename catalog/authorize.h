/* authorize.h: the one place that decides what a user may do. An administrator may do anything. Anyone else
 * has the rights of their own role, of PUBLIC and of the roles that they inherit from; and a role has what
 * it was granted, and every privilege on what it owns, both inherited downward. To reach anything in a
 * catalog takes USE CATALOG too, and in a schema USE SCHEMA. Inside a view or a function, `user` is its
 * owner. Refusals are error 42501. */
#pragma once

#include "catalog/catalog.h"
#include "catalog/privilege.h"

MUST_USE bool authorize_securable(const Snapshot *snapshot, ObjectId user, Privilege privilege,
                                  Securable securable, Error *error);

static inline MUST_USE bool authorize(const Snapshot *snapshot, ObjectId user, Privilege privilege,
                                      const Object *object, Error *error) {
    return authorize_securable(snapshot, user, privilege, (Securable){.object = object}, error);
}

/* SELECT on a table or a view, or on some of its columns. `columns` gets those, and stays empty for all. */
MUST_USE bool authorize_reading(const Snapshot *snapshot, ObjectId user, Securable relation, Arena *arena,
                                StringList *columns, Error *error);

/* Whether listings may show it: the user can reach it and has some privilege on it, or has BROWSE. */
bool authorize_seeing(const Snapshot *snapshot, ObjectId user, Securable securable);

/* The grants that were made on it, without those that it inherits. */
ObjectList securable_list_grants(const Snapshot *snapshot, Securable securable, Arena *arena);
/* Moves on to the schema or catalog that holds it. False if there is none. */
bool securable_step_outward(const Snapshot *snapshot, Securable *securable);
/* "main.public.orders" */
const char *securable_full_name(const Snapshot *snapshot, Securable securable, Arena *arena);
