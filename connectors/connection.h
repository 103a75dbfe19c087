/* connection.h: the part of connector.h about connections as users manage them: which types and options
 * there are, and reaching a source through a connection alone, with no foreign catalog. */
#pragma once

#include "catalog/catalog.h"
#include "engine/plan/table.h"

typedef struct ConnectorAccess ConnectorAccess;

/* These check a CREATE or an ALTER without connecting. `type` is in lower case. */
MUST_USE bool connector_check_connection(const char *type, OptionList options, Error *error);
MUST_USE bool connector_check_foreign_catalog(const char *type, OptionList options, Error *error);
/* Whether the value of a connection's option must never be shown. */
bool connector_option_is_secret(const char *type, const char *key);
/* The options that may be shown: a secret one is left out, and one from a secret has that call as its value.
 */
OptionList connector_show_options(const Object *connection, Arena *arena);
/* Whether the option has a say in where the connection's password goes, or in who can see it on its way. */
bool connector_option_steers(const char *type, const char *key);
/* What in a checked connection reaches further than a TCP host, such as "a Unix socket"; or NULL. */
const char *connector_find_privileged_part(const Object *connection);
/* Whether some type of connection has an option of that name, and shows it. */
bool connector_option_is_plain(const char *key);
/* "postgresql://db.example:5432", or NULL for a connection that names no host. */
const char *connector_format_address(const Object *connection, Arena *arena);

/* Forgets what is remembered about the tables of a foreign catalog. Never blocks. */
MUST_USE bool connector_refresh_catalog(ConnectorAccess *access, const Snapshot *snapshot,
                                        const Object *catalog, Error *error);

/* The rows of remote_query, given its named arguments. It waits as connector_open_foreign_table does. */
MUST_USE const Table *connector_open_remote_query(ConnectorAccess *access, const Object *connection,
                                                  OptionList arguments, Error *error);
