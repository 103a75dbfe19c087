/* roles.h: who belongs to what. Users and groups are both roles, as in PostgreSQL. */
#pragma once

#include "catalog/catalog.h"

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
