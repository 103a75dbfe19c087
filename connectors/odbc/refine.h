/* refine.h: PostgreSQL, MySQL and MariaDB behind ODBC get their own dialects, as far as the driver's types
 * allow. The server's own catalog tells what ODBC does not: collations, statistics and indexes. */
#pragma once

#include "connectors/mysql/schema.h"
#include "connectors/odbc/protocol.h"

typedef struct NativeServer {
    bool is_identified;
    Product product; /* PRODUCT_OTHER unless it is one of those, and does not merely pass for one */
    Flavor flavor;
} NativeServer;

/* `claimed` is what the driver takes it for. */
MUST_USE bool odbc_identify_server(Link *link, Product claimed, Arena *scratch, NativeServer *server,
                                   Error *error);

/* These two are for a server that is one of those. The second's definition has the columns that the driver
 * described. */
MUST_USE bool odbc_fingerprint_natively(Link *link, const NativeServer *server, DefinitionList definitions,
                                        Arena *scratch, Error *error);
MUST_USE bool odbc_refine_definition(Link *link, const NativeServer *server, Definition *definition,
                                     Arena *scratch, Error *error);
/* The type that a column has, given the one that it has without ODBC and the one that the driver described.
 */
Type odbc_choose_type(Type native, Type described);
