/* dialect.h: the dialect of MySQL and MariaDB as one server has it. */
#pragma once

#include "connectors/mysql/schema.h"

#define MYSQL_AS_UTF8 "CONVERT($ USING utf8mb4)"

/* Its computed form of text is NULL if the server has no collation that compares as we do. */
Dialect *mysql_dialect_create(Flavor flavor, Arena *arena);
