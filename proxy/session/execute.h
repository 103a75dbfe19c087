/* execute.h: what a portal does for an EXECUTE, which may be inside an EXPLAIN. */
#pragma once

#include "proxy/session/portal_state.h"

/* While binding: makes the named statement the portal's `prepared`. */
MUST_USE bool execute_resolve(Portal *portal, const ExecuteStatement *execute, Error *error);
/* Before planning: gives the portal its `parameters`. */
MUST_USE bool execute_evaluate_arguments(Portal *portal, Error *error);

/* Passes on the outcome of a step on the named statement, whose positions mean nothing in the client's text.
 */
static inline MUST_USE bool execute_leave_text(bool is_well, Error *error) {
    if (!is_well) {
        error->position = 0;
    }
    return is_well;
}
