/* group_shape.h: what a grouping computes, as all its workers see it. */
#pragma once

#include "engine/execution/pipeline.h"
#include "engine/operators/collector.h"

#define UNFILTERED SIZE_MAX

/* One aggregate of a grouping. */
typedef struct Computed {
    const AggregateMethods *methods;
    ARRAY(size_t) arguments; /* places among the inputs */
    bool skips_nulls;
    size_t filter;        /* the place of a boolean input, or UNFILTERED */
    Collector *collector; /* NULL if the rows go straight to the aggregate; else the above are its own */
    AggregateCall call;   /* without its heap and scratch */
} Computed;

/* An input row has the keys and then what the aggregates need. A group's row has the keys as its fields, and
 * the aggregates' states as its extra bytes. */
typedef struct GroupShape {
    const StatementContext *context;
    const Sink *sink;
    const RowLayout *layout;
    Type *key_types;
    size_t key_count;
    size_t input_count;
    ARRAY(Computed) computed;
    /* Every aggregate is count(*), so one waiting row can stand for a run of equal ones. If there are any, it
     * has the run's length after its inputs. */
    bool only_counts_rows;
    size_t waiting_column_count;
    bool leads_with_integer; /* the first key's values are plain integers, whose ranges can be compared */
} GroupShape;

/* For states in the rows of `groups`. */
static inline AggregateCall computed_call(const Computed *computed, RowStore *groups, Arena *scratch) {
    AggregateCall call = computed->call;
    call.heap = &groups->heap;
    call.scratch = scratch;
    return call;
}

/* The arguments as `update` takes them. Leaves of `rows` those that it is to be given. */
static inline Vector *computed_arguments(const Computed *computed, const Vector *inputs, Selection *rows,
                                         Arena *scratch) {
    if (computed->filter != UNFILTERED) {
        *rows = vector_rows_where(&inputs[computed->filter], true, *rows, scratch);
    }
    Vector *values = NEW_RAW_ARRAY(scratch, Vector, computed->arguments.count);
    for (size_t at = 0; at < computed->arguments.count; at++) {
        values[at] = inputs[computed->arguments.items[at]];
    }
    *rows = aggregate_prepare(values, computed->arguments.count, computed->skips_nulls, *rows, scratch);
    return values;
}
