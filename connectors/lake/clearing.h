/* clearing.h: CLEAR CACHE, for what the process remembers about files. */
#pragma once

#include "connectors/lake/lake.h"

/* Columns, footers, Delta snapshots and samples of text. Running statements keep what they have borrowed. */
void lake_clear_caches(Lake *lake);
