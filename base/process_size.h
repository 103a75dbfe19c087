/* process_size.h: how much memory this process has, as Linux counts it. */
#pragma once

#include "base/common.h"

typedef struct ProcessSize {
    size_t virtual_bytes;
    size_t resident_bytes;
    size_t data_bytes; /* what `ulimit -d` counts, and the main stack */
} ProcessSize;

/* All are zero if /proc cannot be read. */
ProcessSize process_size(void);
