/* files.h: for those in this folder that list a table's files without opening the table. */
#pragma once

#include "catalog/catalog.h"
#include "connectors/lake/store/fence.h"

/* It keeps a table that no administrator made to its external location. */
Fence *files_fence_table(const Snapshot *snapshot, const Object *table, Arena *arena);
