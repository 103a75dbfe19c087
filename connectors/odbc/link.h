/* link.h: what the rest of the ODBC driver may ask of a link, beyond the methods of Driver. Unlike those,
 * these leave the link usable after a failure whose code is SQLSTATE_FDW_ERROR. */
#pragma once

#include "connectors/odbc/refine.h"
#include "connectors/services/service.h"

/* NULL for a connection of type odbc. */
const Service *odbc_link_service(Link *link);
OdbcSystem odbc_link_system(Link *link);
/* The result of a catalog function, cut or padded to CATALOG_RESULT_WIDTH. `table` is NULL for all of a
 * schema's. */
MUST_USE bool odbc_link_call_catalog(Link *link, CatalogCall call, const char *schema, const char *table,
                                     Arena *arena, TextRows *rows, Error *error);
/* Asks the server only the first time. */
MUST_USE const NativeServer *odbc_link_identify(Link *link, Arena *scratch, Error *error);
/* Gives a definition that has only its names the columns that the driver describes. */
MUST_USE bool odbc_link_add_columns(Link *link, Definition *definition, Arena *scratch, Error *error);
