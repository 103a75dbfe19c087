/* skipping.h: finds the rows of a table that a scan has to look at. Footers rule out row groups, and what
 * the column cache has seen rules out segments and single batches, so a look-up in sorted data reads one. */
#pragma once

#include "connectors/lake/morsels.h"
#include "connectors/lake/table.h"

/* Adds those rows to the queue: in order, unless they are for a top-N. */
void skipping_queue_rows(const LakeTable *table, const ScanRequest *request, MorselQueue *queue);
/* How many of the places lie before `limit`. */
size_t skipping_count_places(const PlaceList *places, uint64_t limit);
