/* labels.h: what EXPLAIN calls a query's columns and relations. Different things get different
 * labels: a name that is taken gets a number, as in `lineitem_1` or `sum_2`. */
#pragma once

#include "base/map.h"
#include "engine/plan/plan.h"

typedef struct Labels {
    const char **columns; /* by ColumnId */
    Map *relations;       /* by the address of a scan or a shared read */
} Labels;

Labels labels_create(const Query *query, Arena *arena);
const char *labels_relation(const Labels *labels, const Plan *plan);
