/* methods.h: the implementations that the rows of registry.c name, and what they share. */
#pragma once

#include "engine/functions/aggregate.h"

extern const AggregateMethods count_methods;
extern const AggregateMethods exact_sum_methods, exact_average_methods; /* integers and numerics */
extern const AggregateMethods float_sum_methods, float_average_methods;
extern const AggregateMethods interval_sum_methods, interval_average_methods;
extern const AggregateMethods integer_minimum_methods, integer_maximum_methods; /* up to 64 bits */
extern const AggregateMethods value_minimum_methods, value_maximum_methods;     /* any type */

/* The state that a live row updates. */
static inline void *group_state(const AggregateCall *call, const Groups *groups, size_t row) {
    return (groups->only != NULL ? groups->only : groups->rows[row]) + call->offset;
}

static inline void *stored_state(const AggregateCall *call, char *row) {
    return row + call->offset;
}
