/* collector.h: ORDER BY and DISTINCT inside any aggregate. Each worker keeps its input rows in a store, and a
 * group's state is only the list of its rows' addresses, which merges like any other state. When the result
 * is wanted, each group's rows are sorted and fed to the real aggregate. */
#pragma once

#include "engine/execution/context.h"
#include "engine/operators/rows.h"
#include "engine/plan/expression.h"

typedef struct Collector Collector;

/* These take the aggregate's place until the finish. Their one argument comes from collector_keep. */
extern const AggregateMethods collector_methods;

bool collector_is_needed(const Expression *aggregate);
/* `arguments` are those that the aggregate's `update` takes. */
Collector *collector_create(Arena *arena, const Expression *aggregate, ExpressionList arguments,
                            const StatementContext *context);
/* What is kept of each input row. */
ExpressionList collector_fields(const Collector *collector);

/* One worker's store, which must last until the last finish. */
RowStore *collector_create_store(const Collector *collector, Arena *arena, Budget *budget);
/* Adds the live rows to it, and gives their addresses. */
MUST_USE Vector *collector_keep(RowStore *store, const Vector *fields, Selection live, Arena *scratch,
                                Error *error);

/* As AggregateMethods.finish. `store` describes every row of the groups, whichever store it lies in. Any
 * number of threads may call it at once. */
MUST_USE bool collector_finish(const Collector *collector, const RowStore *store, const AggregateCall *call,
                               char *const *groups, size_t count, Vector *result, Error *error);
