/* definitions.h: every relation of pg_catalog and information_schema, read from the .sql files of this
 * folder, which the build puts into the program. They hold statements of three forms:
 *
 *   CREATE TABLE|VIEW name WITH (oid = N) (column type [NOT NULL], ...);      a view like this has no rows
 *   CREATE VIEW name WITH (oid = N) AS SELECT expression::type AS column, ... ;
 *   CREATE VIEW name WITH (oid = N) AS SELECT * FROM earlier_view ... ;
 *
 * Since each column states its type, all of them can be listed without binding a query. A name with no
 * schema is in pg_catalog. Comments come only between statements. */
#pragma once

#include "connectors/listing.h"

/* A finished listing of the two schemas, in which every view has its text. */
const Listing *system_definitions_read(Arena *arena);
