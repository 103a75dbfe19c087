/* query.c: a statement that is a query. */
#include "proxy/session/planning.h"

static bool query_bind(Portal *portal, Error *error) {
    TRY(planning_bind(portal, portal->statement->query, error));
    portal->shape = planning_shape(portal);
    portal->tag = "SELECT";
    portal->tag_counts_rows = true;
    return true;
}

static bool query_plan(Portal *portal, Error *error) {
    return planning_prepare(portal, PLANNING_TO_RUN, error);
}

const PortalMethods query_methods = {.bind = query_bind, .plan = query_plan, .start = portal_stream_result};
