/* statistics.h: how much of a chunk's statistics can be believed. Writers have got them wrong in
 * many ways, and a doubtful one is dropped: that only costs reading the data. */
#pragma once

#include "connectors/lake/parquet/metadata.h"
#include "connectors/lake/summary.h"
#include "engine/execution/source.h"

/* The values are copied into `arena`. The summary is for estimates and the range for skipping. */
void parquet_interpret_statistics(const ParquetColumn *column, const ParquetChunkMetadata *chunk,
                                  bool has_known_order, Arena *arena, ColumnSummary *summary,
                                  ColumnRange *range);
