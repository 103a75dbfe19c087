/* tables.h: the tables of pg_catalog that list what is built in: types, functions, operators and the like. */
#pragma once

#include "connectors/system/table.h"

/* It ends with NULL. */
extern const SystemTable *const builtin_tables[];

extern const SystemTable type_table, operator_class_table, procedure_table, aggregate_table, operator_table,
    cast_table;

/* OID_PG_CATALOG and OID_FIRST_ROLE, as the `constant` of a column. */
#define IN_PG_CATALOG "11"
#define OF_FIRST_ROLE "10"
