/* One set of used columns serves the whole query: a column has one definition, and the walk from the
 * top meets every use before it. A lateral join's right input counts as above its left. */
#include "base/map.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/rules.h"

typedef struct Pruner {
    Arena *arena;
    Bitset used;
    Map *shared_reads; /* a PlanList for each shared plan that is read, by its address */
} Pruner;

static bool is_used(const Pruner *pruner, ColumnId column) {
    return bitset_contains(pruner->used, column);
}

static void note_uses(Pruner *pruner, const Plan *plan) {
    bitset_add_all(pruner->arena, &pruner->used, plan_used_columns(pruner->arena, plan));
}

static ScanColumnList used_scan_columns(const Pruner *pruner, ScanColumnList columns) {
    ScanColumnList kept = {0};
    FOR_EACH (scanned, columns) {
        if (is_used(pruner, scanned.column)) {
            ARRAY_PUSH(pruner->arena, &kept, scanned);
        }
    }
    return kept;
}

/* Those of `columns` that stand at the same places as the used ones of `outputs`. */
static ColumnList for_used_outputs(const Pruner *pruner, ColumnList outputs, ColumnList columns) {
    ColumnList kept = {0};
    for (size_t index = 0; index < outputs.count; index++) {
        if (is_used(pruner, outputs.items[index])) {
            ARRAY_PUSH(pruner->arena, &kept, columns.items[index]);
        }
    }
    return kept;
}

/* From the last to the first, since each may use those before it. */
static void prune_assignments(Pruner *pruner, AssignmentList *assignments) {
    for (size_t index = assignments->count; index-- > 0;) {
        Assignment assignment = assignments->items[index];
        if (is_used(pruner, assignment.column) || expression_is_volatile(assignment.expression)) {
            bitset_add(pruner->arena, &pruner->used, assignment.column);
            expression_add_columns(pruner->arena, assignment.expression, &pruner->used);
        }
    }
    size_t kept = 0;
    FOR_EACH (assignment, *assignments) {
        if (is_used(pruner, assignment.column)) {
            assignments->items[kept++] = assignment;
        }
    }
    assignments->count = kept;
}

static void prune_values(const Pruner *pruner, ValuesPlan *values) {
    ColumnList kept = for_used_outputs(pruner, values->columns, values->columns);
    for (size_t row = 0; row < values->rows.count && kept.count < values->columns.count; row++) {
        ExpressionList cells = {0};
        for (size_t index = 0; index < values->columns.count; index++) {
            if (is_used(pruner, values->columns.items[index])) {
                ARRAY_PUSH(pruner->arena, &cells, values->rows.items[row].items[index]);
            }
        }
        values->rows.items[row] = cells;
    }
    values->columns = kept;
}

static void prune_union(const Pruner *pruner, UnionPlan *all) {
    for (size_t index = 0; index < all->input_columns.count; index++) {
        all->input_columns.items[index] =
            for_used_outputs(pruner, all->columns, all->input_columns.items[index]);
    }
    all->columns = for_used_outputs(pruner, all->columns, all->columns);
}

static void prune_window(const Pruner *pruner, WindowPlan *window) {
    size_t kept = 0;
    FOR_EACH (call, window->calls) {
        if (is_used(pruner, call.column)) {
            window->calls.items[kept++] = call;
        }
    }
    window->calls.count = kept;
}

static PlanList *find_reads(const Pruner *pruner, const SharedPlan *shared) {
    return map_get(pruner->shared_reads, &shared, sizeof(SharedPlan *));
}

static void prune_shared_read(Pruner *pruner, Plan *plan) {
    plan->shared.columns = used_scan_columns(pruner, plan->shared.columns);
    FOR_EACH (scanned, plan->shared.columns) {
        bitset_add(pruner->arena, &pruner->used, plan->shared.source->columns.items[scanned.position]);
    }
    PlanList *reads = find_reads(pruner, plan->shared.source);
    if (reads == NULL) {
        reads = NEW(pruner->arena, PlanList);
        map_put(pruner->shared_reads, &plan->shared.source, sizeof(SharedPlan *), reads);
    }
    ARRAY_PUSH(pruner->arena, reads, plan);
}

static bool has_volatile_node(const Plan *plan) {
    FOR_EACH (input, plan->inputs) {
        if (has_volatile_node(input)) {
            return true;
        }
    }
    return node_is_volatile(plan);
}

/* Whether the join gives each left row once, with nothing added that is used. Like PostgreSQL, this
 * spares a scalar subquery whose value nobody asks for its check for a second row. */
static bool is_needless(const Pruner *pruner, const Plan *join) {
    JoinKind kind = join->join.kind;
    if (kind == JOIN_MARK) {
        return !is_used(pruner, join->join.mark);
    }
    bool is_product_with_one_row =
        kind == JOIN_INNER && join->join.conditions.count == 0 && plan_has_exactly_one_row(plan_right(join));
    TRY(kind == JOIN_LEFT || kind == JOIN_SINGLE || is_product_with_one_row);
    TRY(!bitset_overlaps(pruner->used, plan_output_columns(pruner->arena, plan_right(join))));
    /* As in FROM t, pg_advisory_lock(1), it may be there for its effect. */
    TRY(!has_volatile_node(plan_right(join)));
    return kind != JOIN_LEFT || join_matches_at_most_once(pruner->arena, join);
}

static Plan *prune(Pruner *pruner, Plan *plan) {
    switch (plan->kind) {
    case PLAN_SCAN:
        note_uses(pruner, plan);
        plan->scan.columns = used_scan_columns(pruner, plan->scan.columns);
        return plan;
    case PLAN_SHARED:
        prune_shared_read(pruner, plan);
        return plan;
    case PLAN_VALUES:
        prune_values(pruner, &plan->values);
        return plan;
    case PLAN_PROJECT:
        prune_assignments(pruner, &plan->assignments);
        if (plan->assignments.count == 0) {
            return prune(pruner, plan_input(plan));
        }
        break;
    case PLAN_AGGREGATE:
        prune_assignments(pruner, &plan->aggregate.aggregates);
        if (plan->aggregate.keys.count + plan->aggregate.aggregates.count == 0) {
            return plan_single_row(pruner->arena);
        }
        break;
    case PLAN_WORK_TABLE:
        plan->work_table.columns = used_scan_columns(pruner, plan->work_table.columns);
        return plan;
    case PLAN_WINDOW:
        prune_window(pruner, &plan->window);
        if (plan->window.calls.count == 0) {
            return prune(pruner, plan_input(plan));
        }
        break;
    case PLAN_EXPAND:
        plan->expand.has_ordinality &= is_used(pruner, plan->expand.ordinality);
        break;
    case PLAN_UNION:
        prune_union(pruner, &plan->union_all);
        break;
    case PLAN_JOIN:
        if (is_needless(pruner, plan)) {
            return prune(pruner, plan_left(plan));
        }
        break;
    default:
        break;
    }
    note_uses(pruner, plan);
    for (size_t index = plan->inputs.count; index-- > 0;) {
        plan->inputs.items[index] = prune(pruner, plan->inputs.items[index]);
    }
    return plan;
}

static void drop_unused_outputs(const Pruner *pruner, SharedPlan *shared) {
    size_t *positions = NEW_ARRAY(pruner->arena, size_t, shared->columns.count);
    for (size_t index = 1; index < shared->columns.count; index++) {
        positions[index] = positions[index - 1] + is_used(pruner, shared->columns.items[index - 1]);
    }
    PlanList reads = *find_reads(pruner, shared);
    FOR_EACH (read, reads) {
        ScanColumnList columns = read->shared.columns;
        for (size_t index = 0; index < columns.count; index++) {
            columns.items[index].position = positions[columns.items[index].position];
        }
    }
    shared->columns = for_used_outputs(pruner, shared->columns, shared->columns);
}

void prune_columns(Query *query) {
    Pruner pruner = {.arena = query->arena,
                     .shared_reads = query->shared.count > 0 ? map_create(query->arena) : NULL};
    FOR_EACH (result, query->results) {
        bitset_add(query->arena, &pruner.used, result.column);
    }
    query->root = prune(&pruner, query->root);
    for (size_t index = query->shared.count; index-- > 0;) {
        SharedPlan *shared = query->shared.items[index];
        shared->plan = find_reads(&pruner, shared) != NULL ? prune(&pruner, shared->plan) : NULL;
    }
    size_t kept = 0;
    FOR_EACH (shared, query->shared) {
        if (shared->plan != NULL) {
            drop_unused_outputs(&pruner, shared);
            query->shared.items[kept++] = shared;
        }
    }
    query->shared.count = kept;
}
