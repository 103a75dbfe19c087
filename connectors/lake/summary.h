/* summary.h: what the planner may assume about a column, built up from row groups to a file and
 * from files to a table. All of it is an estimate. */
#pragma once

#include "engine/plan/table.h"

typedef struct ColumnSummary {
    double row_count;
    ColumnStatistics statistics;
} ColumnSummary;

/* The summary of the parts together; it shares their values. One part with a distinct count is
 * enough: it is taken as a sample of the parts whose ranges overlap its own. */
ColumnSummary summary_combine(TypeId type, const ColumnSummary *parts, size_t count, Arena *scratch);
