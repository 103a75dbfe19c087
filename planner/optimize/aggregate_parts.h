/* aggregate_parts.h: aggregates whose result for a group follows exactly from results for parts of it. */
#pragma once

#include "planner/optimize/rewrite.h"

/* The calls of a grouping that is being built. Others may append to `list` too. Zeroed, it is empty. */
typedef struct CallSet {
    AssignmentList list;
    ExpressionTable columns; /* of the first `indexed_count` calls */
    size_t indexed_count;
} CallSet;

/* The column of an equal call in the list, or else of this one, appended. */
const Expression *aggregate_find_or_add(Query *query, CallSet *calls, const Expression *call);

/* Whether each call can be merged, once averages are split. */
bool aggregates_can_split(AssignmentList calls);
/* Puts a sum and a count in the place of each average, and returns the divisions. */
AssignmentList aggregates_split_averages(Query *query, AssignmentList *calls);
/* Appends an aggregate that merges the call's `partial` results, and returns the call's own result. */
const Expression *aggregate_merge(Query *query, const Expression *call, const Expression *partial,
                                  AssignmentList *aggregates);
/* Appends the calls for a lower grouping to `parts` and those for an upper one to `merges`, and returns the
 * assignments that give the calls' own results. */
AssignmentList aggregates_split(Query *query, AssignmentList calls, AssignmentList *parts,
                                AssignmentList *merges);

/* Whether it is an average that is exactly a sum divided by a count. */
bool aggregate_is_quotient(const Expression *call);
/* The "sum" or the "count" of the same values. */
const Expression *average_part(Arena *arena, const Expression *average, const char *name);
const Expression *average_from_parts(Arena *arena, const Expression *sum, const Expression *count);
