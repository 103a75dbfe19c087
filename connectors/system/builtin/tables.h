/* tables.h: the tables of pg_catalog that list what is built in: types, functions, operators and the like. */
#pragma once

#include "connectors/system/table.h"

/* It ends with NULL. */
extern const SystemTable *const builtin_tables[];

extern const SystemTable type_table, operator_class_table, procedure_table, aggregate_table, operator_table,
    cast_table;

typedef struct FixedRow {
    uint32_t oid;
    const char *name;
    char letter;
    const char *text;
} FixedRow;

/* Each ends with a row that has no name. */
extern const FixedRow builtin_access_methods[], builtin_languages[], builtin_tablespaces[];

/* OID_PG_CATALOG and OID_FIRST_ROLE, as the `constant` of a column. */
#define IN_PG_CATALOG "11"
#define OF_FIRST_ROLE "10"
