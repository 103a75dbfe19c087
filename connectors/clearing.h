/* clearing.h: CLEAR CACHE, for all that the connectors keep of files, in memory and on disk. */
#pragma once

#include "connectors/connector.h"

void connectors_clear_caches(const Connectors *connectors);
