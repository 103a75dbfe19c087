/* Sorts. A top-N tells the scan below it how far its first key can still go. If the scan has columns that
 * only the result needs, it runs twice: first for the places of the winning rows, and then for those rows. */
#include "engine/operators/top_bound.h"
#include "planner/lower/lowering.h"

enum {
    LEAST_ROWS_PER_WINNER = 1024,
    LEAST_ROWS_TO_RUN_TWICE = 64 * BATCH_ROWS,
    LEAST_LATE_COLUMNS = 2,
};

static bool has_volatile_part(const Plan *plan) {
    FOR_EACH (assignment, plan->assignments) {
        if (expression_is_volatile(assignment.expression)) {
            return true;
        }
    }
    return false;
}

TopDemand top_demand_through_project(TopDemand top, const Plan *project) {
    top.bound = has_volatile_part(project) ? NULL : top.bound;
    top.column = key_column_before(project->assignments, top.column);
    return top;
}

TopDemand top_demand_for_join_left(TopDemand top, const Plan *join) {
    JoinKind kind = join->join.kind;
    bool keeps_left_values = join_gives_left_columns(kind) && kind != JOIN_RIGHT && kind != JOIN_FULL;
    return (TopDemand){.bound = keeps_left_values ? top.bound : NULL, .column = top.column};
}

ScanRequest top_demand_accept(Lowering *lowering, TopDemand top, const ScanPlan *scan, Pipeline *pipeline) {
    ScanRequest request = {
        .plan = scan, .gives_places = top.gives_places, .wanted_places = top.wanted_places};
    FOR_EACH (scanned, scan->columns) {
        if (top.bound == NULL || scanned.column != top.column) {
            continue;
        }
        request.bound = top.bound;
        request.bound_index = scanned_at;
        /* Strings cost more to read and compare than most filters do, so they wait for the sort's own test.
         */
        Type type = query_column_type(lowering->workshop.query, top.column);
        if (type.id == TYPE_NUMERIC || type_info(type.id)->layout != LAYOUT_STRING) {
            append_operator(lowering, NULL, (PipelineList){.items = &pipeline, .count = 1},
                            top_bound_operator(lowering->workshop, top.bound, top.column));
        }
    }
    if (top.wanted_places != NULL) {
        ARRAY_PUSH(lowering->arena, &pipeline->awaited, top.place_finder);
    }
    return request;
}

static bool is_worth_running_twice(const Lowering *lowering, const Plan *sort, uint64_t row_limit) {
    Arena *arena = lowering->arena;
    Bitset early = plan_used_columns(arena, sort);
    const Plan *plan = sort->inputs.items[0];
    for (; plan->kind == PLAN_PROJECT && !has_volatile_part(plan); plan = plan->inputs.items[0]) {
        bitset_add_all(arena, &early, plan_used_columns(arena, plan));
    }
    TRY(plan->kind == PLAN_SCAN && plan->scan.table->has_places && lowering->loop == NULL &&
        lowering->workshop.context->batch_rows == 0);
    FOR_EACH (condition, plan->scan.filters) {
        expression_add_columns(arena, condition, &early);
    }
    size_t late_count = 0;
    FOR_EACH (scanned, plan->scan.columns) {
        late_count += !bitset_contains(early, scanned.column);
    }
    double rows = plan->scan.table->row_estimate;
    return late_count >= LEAST_LATE_COLUMNS && rows >= LEAST_ROWS_TO_RUN_TWICE &&
           rows >= (double)row_limit * LEAST_ROWS_PER_WINNER;
}

static MUST_USE bool lower_once(Lowering *lowering, const Plan *plan, Demand demand, TopDemand top,
                                PipelineList *open) {
    Demand on_input = demand_through(lowering, plan, demand);
    if (demand.row_limit > 0 && plan->sort_keys.count > 0 && top.wanted_places == NULL) {
        SortKey first = plan->sort_keys.items[0];
        top.bound = top_bound_create(lowering->arena, first,
                                     query_column_type(lowering->workshop.query, first.column));
        top.column = first.column;
    }
    on_input.top = top;
    Bitset wanted = top.gives_places ? demand.columns : demand_wanted_of(lowering, plan, demand);
    Breaker sort = sort_breaker(lowering->workshop, plan->sort_keys, wanted, demand.row_limit, top.bound);
    return lower_breaker(lowering, plan, sort, on_input, open);
}

/* Leaves in `top` what the second run needs. */
static MUST_USE bool lower_search_for_places(Lowering *lowering, const Plan *plan, Demand demand,
                                             TopDemand *top) {
    Query *query = arena_copy(lowering->arena, lowering->workshop.query, sizeof *query);
    ARRAY_DETACH(lowering->arena, query->columns);
    ColumnId place = query_add_column(query, NULL, "place", type_plain(TYPE_BIGINT));
    Lowering searching = *lowering;
    searching.workshop.query = query;

    demand.columns = column_set(lowering->arena, (ColumnList){.items = &place, .count = 1});
    PipelineList winners = {0};
    TRY(lower_once(&searching, plan, demand, (TopDemand){.gives_places = true, .place = place}, &winners));
    winners.items[0]->inlet->meter = execution_meter(lowering->metered, NULL);
    top->place_finder = places_sink(searching.workshop, place, &top->wanted_places);
    add_sink(lowering, NULL, top->place_finder);
    close_pipelines(lowering, winners, top->place_finder);
    return true;
}

bool lower_sort(Lowering *lowering, const Plan *plan, Demand demand, PipelineList *open) {
    TopDemand top = {0};
    demand.row_limit = demand.row_limit == UINT64_MAX ? 0 : demand.row_limit;
    if (demand.row_limit > 0 && is_worth_running_twice(lowering, plan, demand.row_limit)) {
        TRY(lower_search_for_places(lowering, plan, demand, &top));
    }
    return lower_once(lowering, plan, demand, top, open);
}
