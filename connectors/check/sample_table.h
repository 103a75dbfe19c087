/* sample_table.h: the table that a probe reads, here or at a source. No source stores it: there it is a
 * SELECT of constants, which the planner takes for an ordinary foreign table. */
#pragma once

#include "connectors/check/probes.h"

/* A connection, and the database in which it is checked. */
typedef struct CheckedSource {
    const Object *connection;
    OptionList place;
    const Dialect *dialect;
} CheckedSource;

/* Fills in the dialect, for which it may have to ask the source. That lasts as long as `access`. */
MUST_USE bool checked_source_find_dialect(CheckedSource *source, ConnectorAccess *access, Error *error);

/* The probe, with a WITH clause that gives t its columns. */
const char *sample_table_declare(const char *probe, SampleList samples, Arena *arena);
/* Gives t its rows in the bound query. A value that the dialect cannot write is null instead. */
MUST_USE bool sample_table_fill(Query *query, SampleList samples, const Dialect *dialect, Error *error);
/* Then moves them to the source, which may use `rules`. Fails if it cannot hold one of their types. */
MUST_USE bool sample_table_send(Query *query, SampleList samples, const CheckedSource *source, RuleSet rules,
                                ConnectorAccess *access, Error *error);
