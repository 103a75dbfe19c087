/* dialect.h: PostgreSQL's dialect as one server has it. */
#pragma once

#include "connectors/sql/dialect.h"

/* What to select to learn about a server. */
#define POSTGRES_SERVER_FIELDS                                                                             \
    "pg_catalog.current_setting('server_version_num'), (pg_catalog.getdatabaseencoding() = 'UTF8')::text," \
    " (pg_catalog.pg_encoding_max_length(pg_catalog.pg_char_to_encoding("                                  \
    "pg_catalog.getdatabaseencoding())) = 1)::text,"                                                       \
    " (pg_catalog.current_setting('search_path') ~ ',.*pg_catalog')::text,"                                \
    " EXISTS (SELECT FROM pg_catalog.pg_collation WHERE collname = 'C.utf8' AND collprovider = 'c')::text"

enum {
    SERVER_VERSION,
    SERVER_IS_UTF8,
    SERVER_IS_SINGLE_BYTE,
    SERVER_HIDES_FUNCTIONS, /* a schema comes before pg_catalog, as orafce's does */
    SERVER_HAS_UNICODE_CASE,
    SERVER_FIELD_COUNT,
};

/* A copy of postgres_dialect without what the server that gave those fields would compute differently. */
Dialect *postgres_dialect_create(const char *const *server, Arena *arena);
