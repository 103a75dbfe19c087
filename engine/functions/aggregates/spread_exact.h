/* spread_exact.h: the last step of an exact variance or deviation, for a plan that takes the sums itself. */
#pragma once

#include "engine/functions/aggregate.h"

/* The aggregate's result as a function of the count n, and of n * sum(x * x) - sum(x) * sum(x). NULL for any
 * other kind of aggregate. */
const Function *spread_last_step(const Aggregate *aggregate, Arena *arena);
