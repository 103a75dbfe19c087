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
/* A driver's describe_query, or another function that does its work. */
typedef bool QueryDescriber(Link *link, const char *sql, Definition *definition, Arena *scratch,
                            Error *error);

MUST_USE Definition *discovery_describe_query(const Remote *remote, QueryDescriber *describer,
                                              const char *sql, Cancel *cancel, Arena *arena, Error *error);

/* A remembered definition that is in use before its source has confirmed it. */
typedef struct Presumption {
    const Remote *remote;
    Definition *definition;
} Presumption;
typedef ARRAY(Presumption) PresumptionList;

/* What discovery_describe gave lately, or NULL. It asks nothing, and adds the answer to `presumed`. */
Definition *discovery_presume(const Remote *remote, Name schema, Name table, Arena *arena,
                              PresumptionList *presumed);
/* Asks all the sources at once, each in one round trip. */
MUST_USE bool discovery_confirm(PresumptionList presumed, Cancel *cancel, bool *has_changed, Error *error);
