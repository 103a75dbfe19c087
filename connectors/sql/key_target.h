/* key_target.h: where in a fragment the keys of a join can be applied. A column of its result is followed
 * down to the scans that it comes from, for as long as dropping rows there drops from the result only
 * rows with the same value, and changes no other. */
#pragma once

#include "connectors/sql/remote.h"

typedef struct KeyTarget {
    const Plan *scan;
    ColumnId column;
    size_t position; /* in the scan's table */
    bool is_grouped; /* an aggregate, a window or a limit lies on the way */
    bool is_echo;    /* across a join from the others, where a condition saves work and changes no row */
} KeyTarget;
typedef ARRAY(KeyTarget) KeyTargetList;

/* One for each branch of a union, and any echoes. None, unless they restrict all of the fragment's rows. */
KeyTargetList key_targets_find(const Plan *fragment, ColumnId column, Arena *arena);

typedef struct ScanCondition {
    const Plan *scan;
    const Expression *condition; /* the `sent` of a verdict */
} ScanCondition;
typedef ARRAY(ScanCondition) ScanConditionList;

/* A copy of the fragment in which the scans have those filters too. */
Plan *fragment_restrict(const Plan *fragment, ScanConditionList conditions, Arena *arena);
