/* clearing.h: empties the plan cache, for an administrator. Texts that are held stay with their holders. */
#pragma once

#include "planner/cache/plan_cache.h"

void plan_cache_clear(PlanCache *cache);
