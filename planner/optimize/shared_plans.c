/* A shared plan is computed whole and stored, so no condition or runtime filter from its readers
 * reaches into it. With a single reader that price buys nothing, nor does it if the plan gives about as
 * many rows as it reads from files. */
#include "base/map.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/reuse.h"
#include "planner/optimize/rules.h"

enum {
    MOST_COPIES = 4,
    MOST_COPIED_JOINS = 8,
};

/* Fewer are stored sooner than their file is opened again. */
static const double LEAST_ROWS_TO_SCAN_AGAIN = 100000;
static const double LEAST_FRACTION_TO_SCAN_AGAIN = 0.5;

typedef struct Readers {
    size_t count;
    Plan *first;
} Readers;

typedef struct Census {
    Query *query;
    Map *readers; /* by the shared plan's address */
} Census;

static Readers *find_readers(const Census *census, const SharedPlan *shared) {
    return map_get(census->readers, &shared, sizeof(SharedPlan *));
}

static bool only_scans_file(const Plan *plan) {
    if (plan->kind == PLAN_PROJECT) {
        FOR_EACH (assignment, plan->assignments) {
            TRY(assignment.expression->kind == EXPRESSION_COLUMN);
        }
        return only_scans_file(plan_input(plan));
    }
    return plan->kind == PLAN_SCAN && plan->scan.filters.count == 0 && plan->scan.table->remote == NULL &&
           plan->scan.table->row_estimate >= LEAST_ROWS_TO_SCAN_AGAIN;
}

static void count_read(Plan *plan, void *context) {
    Census *census = context;
    if (plan->kind != PLAN_SHARED) {
        return;
    }
    SharedPlan *shared = plan->shared.source;
    if (!shared->must_materialize && only_scans_file(shared->plan)) {
        shared_read_inline_copy(census->query, plan);
        return;
    }
    Readers *readers = find_readers(census, shared);
    if (readers == NULL) {
        readers = NEW(census->query->arena, Readers);
        readers->first = plan;
        map_put(census->readers, &shared, sizeof(SharedPlan *), readers);
        plan_walk(shared->plan, count_read, census);
        ARRAY_PUSH(census->query->arena, &census->query->shared, shared);
    }
    readers->count++;
}

void shared_plans_arrange(Query *query) {
    if (query->shared.count == 0) {
        return;
    }
    Census census = {.query = query, .readers = map_create(query->arena)};
    query->shared.count = 0;
    plan_walk(query->root, count_read, &census);

    size_t kept = 0;
    FOR_EACH (shared, query->shared) {
        const Readers *readers = find_readers(&census, shared);
        if (readers->count == 1 && !shared->must_materialize) {
            shared_read_replace(readers->first, shared->plan, &(Substitution){.query = query});
        } else {
            query->shared.items[kept++] = shared;
        }
    }
    query->shared.count = kept;
}

/* Whether it passes on the rows of files as they come, through few joins. */
static bool only_streams(const Plan *plan, size_t *joins) {
    FOR_EACH (input, plan->inputs) {
        TRY(only_streams(input, joins));
    }
    TRY(!node_is_volatile(plan));
    if (plan->kind == PLAN_JOIN) {
        return ++*joins <= MOST_COPIED_JOINS;
    }
    return plan->kind == PLAN_SCAN ? plan->scan.table->remote == NULL
                                   : plan->kind == PLAN_FILTER || plan->kind == PLAN_PROJECT ||
                                         (plan->kind == PLAN_UNION && plan->inputs.count <= MOST_COPIES);
}

static void forget_estimate(Plan *plan, void *context) {
    plan->row_estimate = 0;
}

static bool is_large(Estimator *estimator, Plan *plan) {
    TRY(only_streams(plan, &(size_t){0}) && estimate_scanned_rows(plan) >= LEAST_ROWS_TO_SCAN_AGAIN);
    estimate_plan(estimator, plan);
    double rows = plan->row_estimate;
    plan_walk(plan, forget_estimate, NULL);
    return rows >= estimate_scanned_rows(plan) * LEAST_FRACTION_TO_SCAN_AGAIN;
}

void shared_plans_inline_large(Estimator *estimator) {
    Query *query = estimator->query;
    bool has_inlined = false;
    FOR_EACH (shared, query->shared) {
        if (shared->must_materialize || !is_large(estimator, shared->plan)) {
            continue;
        }
        PlanList reads = shared_plan_reads(query, shared);
        for (size_t index = 0; index < reads.count && reads.count <= MOST_COPIES; index++) {
            shared_read_inline_copy(query, reads.items[index]);
            has_inlined = true;
        }
    }
    if (has_inlined) {
        shared_plans_arrange(query);
    }
}
