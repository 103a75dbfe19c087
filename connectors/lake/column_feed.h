/* column_feed.h: gives one reader of a scan the batches of a column: from the column cache where that has
 * them, and otherwise from the file, filling the cache when that is likely to pay. A reader that finds
 * everything in the cache never opens a file. */
#pragma once

#include "connectors/lake/table.h"

/* What the feeds of one reader share: its current file. */
typedef struct FeedGroup FeedGroup;
typedef struct ColumnFeed ColumnFeed;

/* Both live as long as `arena`. */
FeedGroup *feed_group_create(const ScanRequest *request, Arena *arena);
ColumnFeed *column_feed_create(FeedGroup *group, ColumnName name, Arena *arena);

/* Turns to another file, or for NULL to none. Fails if the last one changed while it was being read. Start
 * every feed again afterwards. */
MUST_USE bool feed_group_switch(FeedGroup *group, const LakeFile *file, Error *error);

/* Whether any of its feeds has had to read a file. */
bool feed_group_has_read(const FeedGroup *group);

/* Turns to a column of a row group of the current file, without reading anything yet. */
void column_feed_start(ColumnFeed *feed, size_t row_group, const ParquetColumn *stored);
/* Reads a batch that starts at the row group's row `first_row`, a multiple of BATCH_ROWS. Going back
 * is slow. The vector is valid until the feed is next used or `scratch` is reset. */
MUST_USE bool column_feed_read(ColumnFeed *feed, uint64_t first_row, Selection live, Arena *scratch,
                               Vector *vector, Error *error);

/* NULL unless the statement may use the cache for the file. */
CachedFile *lake_file_cache(const LakeFile *file, const StatementContext *context);

static inline ChunkPlace lake_chunk_place(const LakeFile *file, size_t row_group,
                                          const ParquetColumn *stored) {
    return (ChunkPlace){.row_group = (uint32_t)row_group,
                        .column = (uint32_t)lake_stored_index(file, stored)};
}
