/* roles.h: who belongs to what. Users and groups are both roles, as in PostgreSQL. */
#pragma once

#include "catalog/catalog.h"
#include "catalog/privilege.h"

/* As a grantee: every role. */
#define PUBLIC_ROLE NO_OBJECT

/* PostgreSQL's "public", or Databricks' "account users". No role may have such a name. */
bool role_name_means_everyone(const char *name);

typedef enum Belonging {
    BELONGING_INHERITED, /* has the role's rights as it is: NOINHERIT breaks the chain */
    BELONGING_ANY,       /* could get them with SET ROLE */
} Belonging;

/* The role itself and all that it belongs to, at any distance. Empty if it has been dropped. */
ObjectIdList roles_of(const Snapshot *snapshot, ObjectId member, Belonging belonging, Arena *arena);
/* Being an administrator does not count here. */
bool role_belongs_to(const Snapshot *snapshot, ObjectId member, ObjectId role, Belonging belonging);
bool role_is_administrator(const Snapshot *snapshot, ObjectId role);
/* Whether it is one, or can SET ROLE to one. */
bool role_reaches_administrator(const Snapshot *snapshot, ObjectId role, Arena *scratch);
/* Whether the user, or a role that it belongs to, has the ADMIN option on `role`. That never counts for the
 * user itself, nor for a role that is or could become an administrator. */
bool role_administers(const Snapshot *snapshot, ObjectId user, ObjectId role);

/* Refuses the names that are reserved. */
MUST_USE bool role_check_name(const char *name, Error *error);

/* A membership for catalog_create, with no grantor and no option. */
Object role_make_membership(ObjectId member, ObjectId role, Arena *arena);
/* A direct one, or NULL. */
const Object *role_find_membership(const Snapshot *snapshot, ObjectId member, ObjectId role);

void role_copy_attribute(Object *role, const Object *source, ObjectPart attribute);
/* VALID UNTIL as a timestamptz, which may be infinite. Ask only if `valid_until` is not 0. */
int64_t role_expiry(const Object *role);
void role_set_expiry(Object *role, int64_t timestamp);

/* What keeps a role from being dropped: the objects that it owns, and the grants to it. */
ObjectList role_list_holdings(const Snapshot *snapshot, ObjectId role, Arena *arena);
/* The object itself, or what the grant is on. */
Securable role_holding_subject(const Snapshot *snapshot, const Object *holding);
