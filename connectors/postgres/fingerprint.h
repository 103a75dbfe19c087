/* fingerprint.h: noticing that a PostgreSQL table has changed. These are methods of Driver. */
#pragma once

#include "connectors/sql/driver.h"

MUST_USE bool postgres_fingerprint(Link *link, DefinitionList definitions, Arena *scratch, Error *error);
const char *postgres_write_guard(DefinitionList definitions, bool may_wait, Arena *arena);
/* Rewords the error of a guard, if it is the one that stands for a change. */
void postgres_explain_guard(Error *error);
