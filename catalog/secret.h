/* secret.h: named secrets, and the connections that refer to them. A connection's options hold the present
 * values of its secrets, so that nothing which connects has to look them up; each change keeps that true. */
#pragma once

#include "catalog/snapshot.h"

/* A secret's name is "scope.key", and a scope has no dot. */
const char *secret_scope(const Object *secret, Arena *arena);
const char *secret_key(const Object *secret);

/* The connection's options, with the secret's value in those that refer to it. */
OptionList secret_fill_options(const Object *secret, const Object *connection, Arena *arena);
/* The connections and login providers that refer to any secret. */
ObjectList secret_list_referrers(const Snapshot *snapshot, Arena *arena);
/* Call it after putting a secret, or what refers to one, in the draft. */
void secret_spread_values(Snapshot *draft, Arena *scratch);
