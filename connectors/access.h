/* access.h: the inside of a ConnectorAccess, for the files of this folder that reach a source. */
#pragma once

#include "connectors/connection_type.h"
#include "connectors/sql/discovery.h"

struct ConnectorAccess {
    Connectors *connectors;
    const StatementContext *context;
    Arena *arena;
    ReadView *view;   /* or NULL */
    LeaseSet *leases; /* NULL until a source is named */
    ARRAY(Remote *) remotes;
    PresumptionList *presumed; /* NULL unless tables may be opened from memory */
};

/* The source that a connection leads to, in the database that `place` names as `query_options` would. */
MUST_USE Remote *access_find_connection(ConnectorAccess *access, const Object *connection, OptionList place,
                                        Error *error);
/* A table of which the source is asked only what `rules` allow. It has no OID. */
ForeignTable *access_create_table(ConnectorAccess *access, Remote *remote, const char *name,
                                  Definition *definition, RuleSet rules);
/* All but those that CHECK CONNECTION has turned off. */
RuleSet connection_allowed_rules(const Object *connection);
