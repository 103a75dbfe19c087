/* column_reader.h: reads one column of a row group, a batch at a time, and only as much of it as the
 * batch's live rows need. Strings from a dictionary stay codes, other strings are views into their
 * page, and all else is flat. */
#pragma once

#include "connectors/lake/parquet/codec.h"
#include "connectors/lake/parquet/footer.h"

typedef struct ColumnReader ColumnReader;

/* Its memory is reused from chunk to chunk, and lives as long as `arena`. */
ColumnReader *column_reader_create(Decompressor *decompressor, Budget *budget, Arena *arena);
/* Turns to a chunk of `row_count` rows, without reading anything yet. */
void column_reader_start(ColumnReader *reader, StoreReader *file, const ParquetColumn *column,
                         const ParquetChunk *chunk, uint64_t row_count);
/* Reads a batch that starts at the chunk's row `first_row`, beyond any batch that it read before.
 * The vector is valid until the reader is next used or `scratch` is reset. */
MUST_USE bool column_reader_read(ColumnReader *reader, uint64_t first_row, Selection live, Arena *scratch,
                                 Vector *vector, Error *error);
