/* reader.h: turns the data of a COPY FROM into batches of values. It takes chunks that are cut anywhere, and
 * holds no more than one of them and the batch that it is filling. Its errors say where in the data they are.
 */
#pragma once

#include "engine/execution/source.h"
#include "proxy/copy/format.h"

typedef struct CopyReader CopyReader;

/* `shape` has the format and the columns. All of the arguments must last as long as `arena`. */
CopyReader *copy_reader_create(const char *table_name, const ResultShape *shape,
                               const StatementContext *context, Arena *arena);

/* Call it after POLL_PENDING only. The chunk is copied. */
MUST_USE bool copy_reader_add(CopyReader *reader, CopyChunk chunk, Error *error);
/* POLL_ROWS gives a vector for each column, valid until the next call. The rows before a bad one are given
 * first, so that an error about one of those comes first too. */
MUST_USE Poll copy_reader_next(CopyReader *reader, const Vector **columns, size_t *row_count, Error *error);

/* Says where the reader is, in an error that came from the client's side. */
void copy_reader_locate(const CopyReader *reader, Error *error);
/* Says which line it is, if the error is about a null in the rows last given. */
void copy_reader_locate_null(const CopyReader *reader, Error *error);
