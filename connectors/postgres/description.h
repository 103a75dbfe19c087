/* description.h: what a RowDescription message says about the columns of a result. */
#pragma once

#include "connectors/postgres/frames.h"
#include "connectors/sql/driver.h"

/* The `encoding` of a column. */
typedef enum PostgresEncoding {
    POSTGRES_BINARY,
    POSTGRES_PRINTED, /* of any type at the source, and read as the text that it prints as */
} PostgresEncoding;

/* Fails unless the columns can be read as the fetch expects. */
MUST_USE bool description_check(Frame frame, const Fetch *fetch, Error *error);
MUST_USE bool description_add_columns(Frame frame, Definition *definition, Error *error);
