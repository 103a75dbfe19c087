#include "planner/cache/bound_query.h"

#include <stdatomic.h>

#include "base/arena_meter.h"
#include "base/time_zone.h"
#include "planner/cache/clone.h"

#define SHARED_LIMIT_BYTES MEBIBYTE

struct BoundQuery {
    Arena *arena; /* holds the struct itself */
    atomic_size_t references;
    const SyntaxQuery *syntax;
    /* The query points into the request's snapshot without holding it. That is safe because it is read only
     * for a request that has the same one. */
    BindRequest request;
    uint64_t snapshot_version;
    Environment environment; /* only its formats are read */
    const char *time_zone;
    Footprint footprint;
    const Query *query;
};

BoundQuery *bound_query_retain(BoundQuery *bound) {
    atomic_fetch_add(&bound->references, 1);
    return bound;
}

void bound_query_release(BoundQuery *bound) {
    if (bound != NULL && atomic_fetch_sub(&bound->references, 1) == 1) {
        arena_destroy(bound->arena);
    }
}

static void let_go(void *bound) {
    bound_query_release(bound);
}

void bound_query_hold(BoundQuery *bound, Arena *holder) {
    arena_add_cleanup(holder, let_go, bound_query_retain(bound));
}

size_t bound_query_bytes(const BoundQuery *bound) {
    return arena_bytes(bound->arena);
}

/* A temporary table can hide any other, and is in no snapshot. */
static bool is_shareable(const BindRequest *request) {
    return request->dependencies == NULL && request->passed_temporary_schema == NULL &&
           (request->temporary == NULL || !temporary_has_schema(request->temporary));
}

static void remember_request(BoundQuery *bound, const BindRequest *request) {
    Arena *arena = bound->arena;
    bound->request = (BindRequest){
        .snapshot = request->snapshot,
        .user = request->user,
        .catalog = arena_copy_string(arena, request->catalog),
        .allows_parameters = request->allows_parameters,
        .parameter_types =
            arena_copy(arena, request->parameter_types, request->parameter_count * sizeof(TypeId)),
        .parameter_count = request->parameter_count,
    };
    FOR_EACH (schema, request->search_path) {
        ARRAY_PUSH(arena, &bound->request.search_path, arena_copy_string(arena, schema));
    }
    bound->snapshot_version = snapshot_version(request->snapshot);
    bound->environment = request->context->environment;
    bound->time_zone = arena_copy_string(arena, time_zone_name(bound->environment.time_zone));
}

static Query *clone_for_first_use(const BoundQuery *bound, Arena *arena) {
    const Table **tables = NEW_ARRAY(arena, const Table *, bound->footprint.visits.count);
    for (size_t at = 0; at < bound->footprint.visits.count; at++) {
        tables[at] = bound->footprint.visits.items[at].found;
    }
    return query_clone(bound->query, &bound->footprint, tables, arena);
}

Query *bound_query_create(const SyntaxQuery *syntax, const BindRequest *request, Arena *arena,
                          BoundQuery **bound, Error *error) {
    if (!is_shareable(request)) {
        return planner_bind(syntax, request, arena, error);
    }
    Arena *own = arena_create();
    arena_meter(own, request->context->budget);
    BoundQuery *made = NEW(own, BoundQuery);
    *made = (BoundQuery){.arena = own, .syntax = syntax};
    bound_query_hold(made, arena);
    BindRequest *watched = arena_copy(arena, request, sizeof *request);
    watched->footprint = &made->footprint;
    Query *query = planner_bind(syntax, watched, own, error);
    TRY(query);
    made->query = query;
    bool is_small = arena_bytes(own) <= SHARED_LIMIT_BYTES;
    if (is_small) {
        arena_mark_lasting(own); /* if not in the cache, then perhaps by one of thousands of cursors */
    }
    bool is_shared = is_small && !made->footprint.is_fleeting && !query->reads_directory;
    Query *copy = is_shared ? clone_for_first_use(made, arena) : NULL;
    if (copy == NULL) {
        /* What is made from it from now on must go when `arena` does, in order. */
        query->arena = arena;
        return query;
    }
    remember_request(made, request);
    *bound = made;
    return copy;
}

static bool have_same_formats(const Environment *left, const Environment *right) {
    return left->date_style == right->date_style && left->date_order == right->date_order &&
           left->interval_style == right->interval_style &&
           left->extra_float_digits == right->extra_float_digits &&
           left->escapes_bytea == right->escapes_bytea;
}

static bool have_same_path(StringList left, StringList right) {
    TRY(left.count == right.count);
    for (size_t at = 0; at < left.count; at++) {
        TRY(strcmp(left.items[at], right.items[at]) == 0);
    }
    return true;
}

/* A prepared statement is described with the types that its client declared, and run with those that were
 * then inferred. */
static bool suits_parameters(const BoundQuery *bound, const BindRequest *request) {
    bool are_as_declared = request->parameter_count == bound->request.parameter_count;
    bool are_as_inferred = request->parameter_count == bound->query->parameters.count;
    for (size_t at = 0; at < request->parameter_count; at++) {
        TypeId type = request->parameter_types[at];
        are_as_declared = are_as_declared && type == bound->request.parameter_types[at];
        are_as_inferred = are_as_inferred && type == bound->query->parameters.items[at].id;
    }
    return request->allows_parameters == bound->request.allows_parameters &&
           (are_as_declared || are_as_inferred);
}

bool bound_query_suits(const BoundQuery *bound, const SyntaxQuery *syntax, const BindRequest *request) {
    return syntax == bound->syntax && is_shareable(request) && request->user == bound->request.user &&
           request->snapshot == bound->request.snapshot &&
           snapshot_version(request->snapshot) == bound->snapshot_version &&
           strcmp(request->catalog, bound->request.catalog) == 0 &&
           have_same_path(request->search_path, bound->request.search_path) &&
           strcmp(time_zone_name(request->context->environment.time_zone), bound->time_zone) == 0 &&
           have_same_formats(&request->context->environment, &bound->environment) &&
           suits_parameters(bound, request);
}

bool bound_query_reuse(const BoundQuery *bound, const BindRequest *request, Arena *arena, Query **query,
                       Error *error) {
    const Table **tables = NEW_ARRAY(arena, const Table *, bound->footprint.visits.count);
    Retraced retraced = footprint_retrace(&bound->footprint, request, tables, error);
    *query = retraced == RETRACED_SAME ? query_clone(bound->query, &bound->footprint, tables, arena) : NULL;
    return retraced != RETRACED_FAILED;
}
