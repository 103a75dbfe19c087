/* decode.h: rows in PostgreSQL's binary format, turned into vectors a column at a time. */
#pragma once

#include "connectors/sql/driver.h"

/* Where the body of one DataRow message lies, from the start of the bytes that hold them all. */
typedef struct RowSpan {
    size_t start;
    size_t end;
} RowSpan;

/* Fills `rows->columns` from `rows->count` spans, which it uses up. The bytes must be followed by
 * TAIL_PADDING_BYTES, and need not outlive the call. */
MUST_USE bool postgres_decode_rows(const char *bytes, RowSpan *spans, const Fetch *fetch, Rows *rows,
                                   Error *error);
/* Gives `rows` one column, whose values are copies of the whole messages. */
void postgres_keep_messages(const char *bytes, const RowSpan *spans, Rows *rows);
