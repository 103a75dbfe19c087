/* tables.h: the tables of pg_catalog that list what is built in: types, functions, operators and the like. */
#pragma once

#include "connectors/system/table.h"

/* It ends with NULL. */
extern const SystemTable *const builtin_tables[];
