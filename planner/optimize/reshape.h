/* reshape.h: rules that put more of a plan within the reach of its sources. Whether one pays depends on all
 * that is around it, so each builds an alternative beside the nodes that it would replace, and the whole
 * query is costed both ways. */
#pragma once

#include "planner/optimize/candidate.h"
#include "planner/optimize/rewrite.h"

typedef struct Reshaper {
    Estimator *estimator;
    double cost; /* of the query as it stands */
    size_t trials_left;
    bool has_changed;
} Reshaper;

/* Whether there is time left to cost another alternative. */
bool reshaper_can_try(const Reshaper *reshaper);
/* Whether the query, just changed, is better than before. If not, the caller undoes the change. */
bool reshaper_accepts(Reshaper *reshaper);
/* Puts the alternative in the place if that is better. */
bool reshaper_try(Reshaper *reshaper, Plan **place, Plan *alternative);
/* Whether a source could compute all of a plan that was just made. */
bool reshaper_can_send(Reshaper *reshaper, Plan *plan);

/* Groups the rows of one source before they meet those of another. */
void partial_aggregates_try(Reshaper *reshaper, Plan **place);
/* The aggregate with no sum whose scale depends on its rows, or NULL if it has none. */
Plan *zero_sums_split(Query *query, const Plan *aggregate);
/* Tries a source's first rows alone, for a limit that stands above joins which may drop some. */
void first_rows_try(Reshaper *reshaper, Plan *limit);
/* Removes the repeats from rows that a join only tests for. */
void partial_distinct_try(Reshaper *reshaper, Plan **place);
