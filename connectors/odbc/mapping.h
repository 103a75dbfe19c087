/* mapping.h: the type and form that we give a column which an ODBC driver has described. */
#pragma once

#include "connectors/odbc/protocol.h"

typedef struct MappedColumn {
    Type type;
    const ColumnForm *form;
} MappedColumn;

MappedColumn odbc_map_column(Product product, const OdbcColumn *column);
