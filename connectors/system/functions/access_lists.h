/* access_lists.h: grants as the aclitem[] columns of pg_catalog show them. A list has those that are
 * inherited too, in PostgreSQL's letters, and the owner counts as their grantor. Only those who manage a
 * thing are shown the grants of roles that are not theirs. */
#pragma once

#include "connectors/system/sight.h"

/* Null for a securable with no object, and where there is no grant to show. */
Value access_list_of(Directory *directory, Securable securable, Arena *arena);
Value access_list_of_column(Directory *directory, Securable relation, const char *column, Arena *arena);
