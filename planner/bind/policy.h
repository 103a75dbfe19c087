/* policy.h: applying a table's row filter and masks, for every user alike. The table is bound as
 *
 *     masks ── barrier ── row filter ── scan
 *
 * so that the filter and each mask see the stored values, and the masks see only rows that passed. Masks that
 * read other tables have a barrier above them too. A policy that no longer fits its table fails every query
 * of it. */
#pragma once

#include "planner/bind/relation.h"

/* `relation` is a scan of all of the table's columns. */
MUST_USE bool policy_apply(Binder *binder, Securable table, Relation *relation, Error *error);
