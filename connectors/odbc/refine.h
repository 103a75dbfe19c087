/* refine.h: PostgreSQL, MySQL and MariaDB behind ODBC get their own dialects, as far as the driver's types
 * allow. The server's own catalog tells what ODBC does not: collations, statistics and indexes. */
#pragma once

#include "connectors/odbc/protocol.h"

/* The definition has the columns that the driver described. It stays as it is for any other server. */
MUST_USE bool odbc_refine_definition(Link *link, Product product, Definition *definition, Arena *scratch,
                                     Error *error);
