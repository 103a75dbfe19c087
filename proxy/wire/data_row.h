/* data_row.h: turns columns into DataRow or CopyData messages, one for each row, on the workers that made
 * them. */
#pragma once

#include "base/charset.h"
#include "proxy/session/receiver.h"
#include "proxy/wire/outbox.h"

/* Adds a message for each live row, and asks for a pause if that leaves the outbox full. `charset` is NULL
 * for UTF-8. */
MUST_USE Flow data_rows_send(Outbox *outbox, const Rows *rows, const CharsetTable *charset, Error *error);

/* The data of one COPY TO. As in PostgreSQL, the binary format's header shares a message with what follows.
 */
typedef struct CopyWriter CopyWriter;

/* Sends the line of names, if the shape's format asks for one. */
MUST_USE CopyWriter *copy_writer_begin(Outbox *outbox, const ResultShape *shape, Arena *arena, Error *error);
/* As data_rows_send. Thread-safe. */
MUST_USE Flow copy_writer_send(CopyWriter *writer, const Rows *rows, Error *error);
void copy_writer_end(CopyWriter *writer);
