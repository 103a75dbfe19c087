/* discovery.h: asking a source what it holds. Each question borrows a link of the source's pool for its
 * own length only, so planning holds none while it waits for another. The caller waits, but only until
 * it is cancelled or the source has been silent for `connect_timeout`. Answers are in `arena`. */
#pragma once

#include "connectors/sql/remote.h"

MUST_USE bool discovery_list_schemas(const Remote *remote, Cancel *cancel, Arena *arena, StringList *schemas,
                                     Error *error);
MUST_USE bool discovery_find_default_schema(const Remote *remote, Cancel *cancel, Arena *arena,
                                            const char **schema, Error *error);
MUST_USE bool discovery_list_tables(const Remote *remote, Name schema, Cancel *cancel, Arena *arena,
                                    StringList *tables, Error *error);
MUST_USE Definition *discovery_describe(const Remote *remote, Name schema, Name table, Cancel *cancel,
                                        Arena *arena, Error *error);
/* As a driver's describe_query. */
MUST_USE Definition *discovery_describe_query(const Remote *remote, const char *sql, Cancel *cancel,
                                              Arena *arena, Error *error);
