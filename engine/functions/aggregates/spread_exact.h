/* spread_exact.h: the last step of an exact variance or deviation, for a plan that takes the sums itself. */
#pragma once

#include "engine/functions/aggregate.h"

/* The aggregate's result as a function of the count, the sum and the sum of squares. NULL for any other kind
 * of aggregate. */
const Function *spread_from_sums(const Aggregate *aggregate, Arena *arena);
