#include "proxy/session/planning.h"

/* The text whose parsed form holds the query; NULL for one that a statement makes up or only wraps. */
static KnownText *known_text_of(const Portal *portal, const SyntaxQuery *syntax) {
    TRY(portal->statement->kind == STATEMENT_QUERY && portal->statement->query == syntax);
    return portal->known;
}

void planning_admit(Portal *portal) {
    portal->session->transaction.has_queried = true;
    if (portal->prepared != NULL) {
        portal->request.allows_parameters = true;
        portal->request.parameter_types = portal->prepared->parameters.items;
        portal->request.parameter_count = portal->prepared->parameters.count;
    }
}

bool planning_bind(Portal *portal, const SyntaxQuery *syntax, Error *error) {
    planning_admit(portal);
    KnownText *known = known_text_of(portal, syntax);
    portal->query = known != NULL
                        ? plan_cache_bind(known, syntax, &portal->request, portal->query_arena, error)
                        : planner_bind(syntax, &portal->request, portal->query_arena, error);
    return portal->query != NULL;
}

bool planning_prepare(Portal *portal, PlanningGoal goal, Error *error) {
    PrepareOptions options = {
        .parameters = portal->parameters,
        .pushdown = settings_is_on(portal->settings, SETTING_PUSHDOWN),
        .optimizer = settings_is_on(portal->settings, SETTING_OPTIMIZER),
        .scheduler = portal->session->server->scheduler,
        .with_timing = goal == PLANNING_TO_RUN_TIMED,
    };
    if (goal == PLANNING_TO_SHOW) {
        return planner_plan(portal->query, &portal->context, options, error);
    }
    portal->execution = planner_prepare(portal->query, &portal->context, options, error);
    return portal->execution != NULL;
}

ResultShape planning_shape(Portal *portal) {
    ResultShape shape = {.has_rows = true};
    FOR_EACH (result, portal->query->results) {
        ARRAY_PUSH(portal->arena, &shape.fields,
                   (Field){.name = arena_copy_string(portal->arena, result.name),
                           .type = result.type,
                           .origin = result.origin});
    }
    return shape;
}
