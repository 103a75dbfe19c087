/* aggregates.h: json_agg and json_object_agg. Each gives json or jsonb, as its row says, and accepts nulls.
 */
#pragma once

#include "engine/functions/aggregate.h"

extern const AggregateMethods json_array_methods, json_object_methods;
