#include "planner/lower/lower.h"

#include "base/arena_meter.h"
#include "connectors/connector.h"
#include "engine/execution/concealment.h"
#include "engine/execution/evaluate.h"
#include "planner/lower/lowering.h"
#include "planner/optimize/properties.h"

enum {
    EXPORT_ROWS = 250000,
    SCANNED_PER_KEPT_ROW =
        16, /* a row that passes a scan's filters costs about as much as so many that fail */
};

void append_operator(Lowering *lowering, const Plan *plan, PipelineList pipelines, Operator *added) {
    added->meter = execution_meter(lowering->metered, plan);
    FOR_EACH (pipeline, pipelines) {
        ARRAY_PUSH(lowering->arena, &pipeline->operators, added);
    }
}

Pipeline *start_pipeline(Lowering *lowering, const Plan *plan, Inlet *inlet, PipelineList *open) {
    Pipeline *pipeline = NEW(lowering->arena, Pipeline);
    pipeline->inlet = inlet;
    if (inlet != NULL) {
        inlet->meter = execution_meter(lowering->metered, plan);
    }
    if (lowering->gate != NULL) {
        append_operator(lowering, NULL, (PipelineList){.items = &pipeline, .count = 1}, lowering->gate);
        ARRAY_PUSH(lowering->arena, &pipeline->awaited, lowering->gatekeeper);
    }
    ARRAY_PUSH(lowering->arena, open, pipeline);
    return pipeline;
}

void add_sink(Lowering *lowering, const Plan *plan, Sink *sink) {
    sink->meter = plan == NULL ? NULL : execution_meter(lowering->metered, plan);
    execution_add_sink(lowering->execution, sink);
}

void close_pipelines(Lowering *lowering, PipelineList pipelines, Sink *sink) {
    FOR_EACH (pipeline, pipelines) {
        pipeline->sink = sink;
        execution_add_pipeline(lowering->execution, pipeline);
    }
}

/* Makes the pipelines give their rows in the order that a reader of the query would expect, where that
 * costs little: one after another, and in one task if a pipeline neither filters its source nor waits for a
 * sink. */
static void keep_natural_order(Lowering *lowering, PipelineList pipelines) {
    for (size_t index = 0; index < pipelines.count; index++) {
        Pipeline *pipeline = pipelines.items[index];
        pipeline->prefers_order = true;
        pipeline->is_serial |= pipeline->inlet->has_natural_order ||
                               (pipeline->awaited.count == 0 && !pipeline->inlet->feeds_own_filter);
        if (index > 0) {
            ARRAY_PUSH(lowering->arena, &pipeline->follows, pipelines.items[index - 1]);
        }
    }
}

bool lower_into(Lowering *lowering, const Plan *plan, Demand demand, Sink *sink, const Plan *owner) {
    add_sink(lowering, owner, sink);
    PipelineList pipelines = {0};
    TRY(lower(lowering, plan, demand, &pipelines));
    if (sink->prefers_order) {
        keep_natural_order(lowering, pipelines);
    }
    close_pipelines(lowering, pipelines, sink);
    return true;
}

Bitset demand_wanted_of(Lowering *lowering, const Plan *plan, Demand demand) {
    return bitset_intersection(lowering->arena, demand.columns, plan_output_columns(lowering->arena, plan));
}

Demand demand_through(Lowering *lowering, const Plan *plan, Demand demand) {
    return (Demand){
        .columns = bitset_union(lowering->arena, demand.columns, plan_used_columns(lowering->arena, plan)),
        .offers = demand.offers};
}

static void filter_leaf(Lowering *lowering, const Plan *plan, Pipeline *pipeline, ExpressionList conditions,
                        RuntimeFilterList runtime_filters) {
    Inlet *inlet = pipeline->inlet;
    inlet->meter = execution_meter(lowering->metered, plan);
    inlet->meter->runtime_filter_count = runtime_filters.count;
    inlet->feeds_own_filter = conditions.count + runtime_filters.count > 0;
    if (inlet->feeds_own_filter) {
        Operator *filter = filter_operator(lowering->workshop, conditions, runtime_filters);
        append_operator(lowering, plan, (PipelineList){.items = &pipeline, .count = 1}, filter);
    }
}

/* A statement that may wait for anything but the workers is to have no memory set aside, idle, on a guess. */
static void expect_rows(Lowering *lowering, const Plan *scan) {
    const Query *query = lowering->workshop.query;
    if (!query->reads_foreign_rows && !query->sleeps) {
        execution_expect_rows(lowering->execution,
                              scan->row_estimate + scan->scan.table->row_estimate / SCANNED_PER_KEPT_ROW);
    }
}

static void lower_scan(Lowering *lowering, const Plan *plan, Demand demand, PipelineList *open) {
    const ScanPlan *scan = &plan->scan;
    Pipeline *pipeline = start_pipeline(lowering, plan, NULL, open);
    RuntimeFilterList filters =
        offers_accept(lowering->arena, demand.offers, scan->columns, scan->table->row_estimate, pipeline);
    ScanRequest request = top_demand_accept(lowering, demand.top, scan, pipeline);
    request.runtime_filters = filters;
    request.is_exported = demand.is_exported;
    pipeline->inlet = scan_inlet(lowering->workshop, request);
    if (request.gives_places) {
        ARRAY_PUSH(lowering->arena, &pipeline->inlet->columns, demand.top.place);
    }
    execution_meter(lowering->metered, plan)->is_bounded |= request.bound != NULL;
    expect_rows(lowering, plan);
    lower_fragment(lowering, scan, demand.offers, pipeline);
    filter_leaf(lowering, plan, pipeline, request.wanted_places == NULL ? scan->filters : (ExpressionList){0},
                filters);
}

static MUST_USE Sink *lower_shared_once(Lowering *lowering, const Plan *reader) {
    const SharedPlan *shared = reader->shared.source;
    Sink *sink = map_get(lowering->shared_sinks, &shared, sizeof(SharedPlan *));
    if (sink == NULL) {
        sink = keeping_sink(lowering->workshop, shared->columns);
        TRY(lower_into(lowering, shared->plan,
                       (Demand){.columns = column_set(lowering->arena, shared->columns)}, sink, reader));
        map_put(lowering->shared_sinks, &shared, sizeof(SharedPlan *), sink);
    }
    return sink;
}

bool lower_keeps_order(const Plan *plan) {
    while (plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER || plan->kind == PLAN_LIMIT ||
           plan->kind == PLAN_BARRIER) {
        plan = plan->inputs.items[0];
    }
    const FragmentScan *fragment = plan->kind == PLAN_SCAN ? fragment_scan_of(plan->scan.table) : NULL;
    return plan->kind == PLAN_SORT || (fragment != NULL && fragment_scan_is_ordered(fragment));
}

static MUST_USE bool lower_shared(Lowering *lowering, const Plan *plan, Demand demand, PipelineList *open) {
    Sink *sink = lower_shared_once(lowering, plan);
    TRY(sink);
    Pipeline *pipeline =
        start_pipeline(lowering, plan, kept_inlet(lowering->workshop, sink, plan->shared.columns), open);
    ARRAY_PUSH(lowering->arena, &pipeline->awaited, sink);
    /* As in PostgreSQL, a common table with an ORDER BY is read in that order. */
    pipeline->is_serial = lower_keeps_order(plan->shared.source->plan);
    RuntimeFilterList filters =
        offers_accept(lowering->arena, demand.offers, plan->shared.columns, plan->row_estimate, pipeline);
    filter_leaf(lowering, plan, pipeline, (ExpressionList){0}, filters);
    return true;
}

bool lower_breaker(Lowering *lowering, const Plan *plan, Breaker breaker, Demand on_input,
                   PipelineList *open) {
    TRY(lower_into(lowering, plan->inputs.items[0], on_input, breaker.sink, plan));
    Pipeline *pipeline = start_pipeline(lowering, plan, breaker.inlet, open);
    ARRAY_PUSH(lowering->arena, &pipeline->awaited, breaker.sink);
    return true;
}

static bool shows_input_order(const Expression *call) {
    return call->aggregate.function->methods->depends_on_order && call->aggregate.order_count == 0 &&
           !call->aggregate.is_distinct;
}

static MUST_USE bool lower_aggregate(Lowering *lowering, const Plan *plan, Demand demand,
                                     PipelineList *open) {
    Demand on_input = {.columns = plan_used_columns(lowering->arena, plan),
                       .offers =
                           offers_through_assignments(lowering->arena, demand.offers, plan->aggregate.keys)};
    Breaker grouping = aggregate_breaker(lowering->workshop, &plan->aggregate);
    FOR_EACH (assignment, plan->aggregate.aggregates) {
        grouping.sink->prefers_order |= shows_input_order(assignment.expression);
    }
    return lower_breaker(lowering, plan, grouping, on_input, open);
}

static MUST_USE bool lower_window(Lowering *lowering, const Plan *plan, Demand demand, PipelineList *open) {
    Operator *numbering = numbering_operator(lowering->workshop, &plan->window);
    if (numbering != NULL) {
        Demand on_input = {.columns = demand.columns};
        TRY(lower(lowering, plan->inputs.items[0], on_input, open));
        keep_natural_order(lowering, *open);
        append_operator(lowering, plan, *open, numbering);
        return true;
    }
    Breaker window;
    TRY(window_breaker(lowering->workshop, &plan->window,
                       demand_wanted_of(lowering, plan->inputs.items[0], demand), demand.conditions, &window,
                       lowering->error));
    Demand on_input = demand_through(lowering, plan, demand);
    on_input.offers = offers_on_columns(lowering->arena, demand.offers,
                                        column_set(lowering->arena, plan->window.partition));
    return lower_breaker(lowering, plan, window, on_input, open);
}

static MUST_USE bool lower_expand(Lowering *lowering, const Plan *plan, Demand demand, PipelineList *open) {
    const Plan *input = plan->inputs.items[0];
    TRY(lower(lowering, input, demand_through(lowering, plan, demand), open));
    append_operator(
        lowering, plan, *open,
        expand_operator(lowering->workshop, &plan->expand, demand_wanted_of(lowering, input, demand)));
    return true;
}

/* Leaves `count` as it is if there is none. */
static MUST_USE bool evaluate_count(Lowering *lowering, const Expression *expression, const char *clause,
                                    const char *sqlstate, uint64_t *count) {
    if (expression == NULL) {
        return true;
    }
    if (!bitset_is_empty(expression_columns(lowering->arena, expression))) {
        FAIL(lowering->error, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s that depends on a query is not supported",
             clause);
    }
    Value value;
    TRY(expression_evaluate(expression, lowering->workshop.context, lowering->arena, &value,
                            lowering->error));
    if (!value.is_null && value.integer < 0) {
        FAIL(lowering->error, sqlstate, "%s must not be negative", clause);
    }
    *count = value.is_null ? *count : (uint64_t)value.integer;
    return true;
}

static bool is_sorted_by(Arena *arena, const Plan *plan, ColumnList columns) {
    SortKeyList keys = plan_ordering(plan);
    ColumnList leading = {0};
    for (size_t index = 0; index < LESSER(keys.count, columns.count); index++) {
        ARRAY_PUSH(arena, &leading, keys.items[index].column);
    }
    Bitset sorted = column_set(arena, leading);
    Bitset wanted = column_set(arena, columns);
    return bitset_is_subset(sorted, wanted) && bitset_is_subset(wanted, sorted);
}

static MUST_USE bool lower_limit(Lowering *lowering, const Plan *plan, Demand demand, PipelineList *open) {
    const LimitPlan *limit = &plan->limit;
    uint64_t offset = 0;
    uint64_t count = UINT64_MAX;
    TRY(evaluate_count(lowering, limit->offset, "OFFSET", SQLSTATE_INVALID_ROW_COUNT_IN_RESULT_OFFSET_CLAUSE,
                       &offset) &&
        evaluate_count(lowering, limit->count, "LIMIT", SQLSTATE_INVALID_ROW_COUNT_IN_LIMIT_CLAUSE, &count));
    RowWindow window = {.first = offset, .end = count == UINT64_MAX ? count : offset + count};

    Demand on_input = demand_through(lowering, plan, demand);
    on_input.offers =
        offers_on_columns(lowering->arena, demand.offers, column_set(lowering->arena, limit->partition));
    on_input.row_limit = limit->partition.count == 0 ? window.end : 0;
    TRY(lower(lowering, plan->inputs.items[0], on_input, open));
    keep_natural_order(lowering, *open);
    bool has_sorted_partitions = is_sorted_by(lowering->arena, plan->inputs.items[0], limit->partition);
    append_operator(lowering, plan, *open,
                    limit_operator(lowering->workshop, window, limit->partition, has_sorted_partitions));
    return true;
}

static MUST_USE bool lower_filter(Lowering *lowering, const Plan *plan, Demand demand, PipelineList *open) {
    Demand on_input = demand_through(lowering, plan, demand);
    on_input.conditions = plan->conditions;
    on_input.top = demand.top;
    on_input.is_exported = demand.is_exported;
    TRY(lower(lowering, plan->inputs.items[0], on_input, open));
    append_operator(lowering, plan, *open,
                    filter_operator(lowering->workshop, plan->conditions, (RuntimeFilterList){0}));
    return true;
}

static MUST_USE bool lower_project(Lowering *lowering, const Plan *plan, Demand demand, PipelineList *open) {
    Demand on_input = demand_through(lowering, plan, demand);
    on_input.offers = offers_through_assignments(lowering->arena, demand.offers, plan->assignments);
    on_input.row_limit = demand.row_limit;
    on_input.top = top_demand_through_project(demand.top, plan);
    on_input.is_exported = demand.is_exported;
    TRY(lower(lowering, plan->inputs.items[0], on_input, open));
    append_operator(lowering, plan, *open, project_operator(lowering->workshop, plan->assignments));
    return true;
}

/* The filters of joins and the bound of a top-N only compare, so they cross. A filter without tests counts
 * the rows for EXPLAIN. */
static MUST_USE bool lower_barrier(Lowering *lowering, const Plan *plan, Demand demand, PipelineList *open) {
    demand.conditions = (ExpressionList){0};
    TRY(lower(lowering, plan->inputs.items[0], demand, open));
    append_operator(lowering, plan, *open,
                    filter_operator(lowering->workshop, (ExpressionList){0}, (RuntimeFilterList){0}));
    return true;
}

static MUST_USE bool lower_union_input(Lowering *lowering, const Plan *plan, size_t input, Demand demand,
                                       PipelineList *open) {
    Arena *arena = lowering->arena;
    const UnionPlan *all = &plan->union_all;
    ColumnList columns = all->input_columns.items[input];
    Demand on_input = {.columns = column_set(arena, columns),
                       .offers = offers_through_union(arena, demand.offers, all, input)};
    PipelineList pipelines = {0};
    TRY(lower(lowering, plan->inputs.items[input], on_input, &pipelines));
    AssignmentList renames = {0};
    for (size_t index = 0; index < columns.count; index++) {
        ARRAY_PUSH(arena, &renames,
                   (Assignment){all->columns.items[index],
                                query_column(lowering->workshop.query, columns.items[index])});
    }
    append_operator(lowering, plan, pipelines, project_operator(lowering->workshop, renames));
    ARRAY_EXTEND(arena, open, pipelines);
    return true;
}

static MUST_USE bool lower_fallback(Lowering *lowering, const Plan *plan, PipelineList *open) {
    ColumnList columns = plan->union_all.columns;
    Fallback *fallback = fallback_create(lowering->workshop, plan->union_all.sufficient_rows);
    Lowering gated = *lowering;
    gated.gatekeeper = keeping_sink(lowering->workshop, columns);
    add_sink(lowering, NULL, gated.gatekeeper);
    PipelineList attempt = {0};
    TRY(lower_union_input(lowering, plan, 0, (Demand){0}, &attempt));
    append_operator(lowering, NULL, attempt, fallback->tally);
    close_pipelines(lowering, attempt, gated.gatekeeper);

    ScanColumnList kept = {0};
    FOR_EACH (column, columns) {
        ARRAY_PUSH(lowering->arena, &kept, (ScanColumn){.column = column, .position = kept.count});
    }
    gated.gate = &fallback->attempt_gate;
    start_pipeline(&gated, NULL, kept_inlet(lowering->workshop, gated.gatekeeper, kept), open);
    gated.gate = &fallback->fallback_gate;
    return lower_union_input(&gated, plan, 1, (Demand){0}, open);
}

static MUST_USE bool lower_union(Lowering *lowering, const Plan *plan, Demand demand, PipelineList *open) {
    if (plan->union_all.sufficient_rows > 0) {
        return lower_fallback(lowering, plan, open);
    }
    for (size_t input = 0; input < plan->inputs.count; input++) {
        TRY(lower_union_input(lowering, plan, input, demand, open));
    }
    return true;
}

static void add_join_remainder(Lowering *lowering, const Plan *plan, Join *join, PipelineList *open) {
    PipelineList probing = *open;
    if (!join_gives_left_columns(plan->join.kind)) {
        Sink *done = empty_sink(lowering->workshop);
        add_sink(lowering, NULL, done);
        close_pipelines(lowering, probing, done);
        *open = (PipelineList){0};
    }
    Pipeline *remainder = start_pipeline(lowering, plan, join_remainder_inlet(join), open);
    ARRAY_PUSH(lowering->arena, &remainder->awaited, join_build_sink(join));
    ARRAY_EXTEND(lowering->arena, &remainder->follows, probing);
}

/* For a join in a recursion's step whose table serves every run. */
static MUST_USE bool lower_probe_alone(Lowering *lowering, const Plan *plan, Demand demand,
                                       PipelineList *open) {
    Join *join = lower_invariant_table(lowering, plan, demand);
    TRY(join != NULL &&
        lower(lowering, plan->inputs.items[0], (Demand){.columns = join_input_columns(join)}, open));
    append_operator(lowering, plan, *open, join_probe_operator(join));
    return true;
}

static MUST_USE bool lower_join(Lowering *lowering, const Plan *plan, Demand demand, PipelineList *open) {
    if (!join_kind_has_remainder(plan->join.kind) && lowering_is_invariant(lowering, plan->inputs.items[1])) {
        return lower_probe_alone(lowering, plan, demand, open);
    }
    Arena *arena = lowering->arena;
    Join *join = join_create(lowering->workshop, plan, demand.columns);
    Sink *builder = join_build_sink(join);
    Demand on_right = {.columns = join_input_columns(join),
                       .offers = offers_for_join_right(arena, demand.offers, plan, join)};
    TRY(lower_into(lowering, plan->inputs.items[1], on_right, builder, plan));

    Demand on_left = {.columns = join_input_columns(join),
                      .offers = offers_for_join_left(arena, demand.offers, demand.conditions, plan, join)};
    on_left.top = top_demand_for_join_left(demand.top, plan);
    describe_own_offers(lowering, plan, builder, on_right.offers, on_left.offers);
    TRY(lower(lowering, plan->inputs.items[0], on_left, open));
    append_operator(lowering, plan, *open, join_probe_operator(join));
    FOR_EACH (pipeline, *open) {
        ARRAY_PUSH(arena, &pipeline->awaited, builder);
    }
    if (join_kind_has_remainder(plan->join.kind)) {
        add_join_remainder(lowering, plan, join, open);
    }
    return true;
}

static MUST_USE bool lower_node(Lowering *lowering, const Plan *plan, Demand demand, PipelineList *open) {
    switch (plan->kind) {
    case PLAN_SCAN:
        lower_scan(lowering, plan, demand, open);
        return true;
    case PLAN_VALUES:
        start_pipeline(lowering, plan, values_inlet(lowering->workshop, &plan->values), open);
        return true;
    case PLAN_SHARED:
        return lower_shared(lowering, plan, demand, open);
    case PLAN_FILTER:
        return lower_filter(lowering, plan, demand, open);
    case PLAN_PROJECT:
        return lower_project(lowering, plan, demand, open);
    case PLAN_JOIN:
        return lower_join(lowering, plan, demand, open);
    case PLAN_AGGREGATE:
        return lower_aggregate(lowering, plan, demand, open);
    case PLAN_SORT:
        return lower_sort(lowering, plan, demand, open);
    case PLAN_LIMIT:
        return lower_limit(lowering, plan, demand, open);
    case PLAN_UNION:
        return lower_union(lowering, plan, demand, open);
    case PLAN_WINDOW:
        return lower_window(lowering, plan, demand, open);
    case PLAN_EXPAND:
        return lower_expand(lowering, plan, demand, open);
    case PLAN_RECURSION:
        return lower_recursion(lowering, plan, open);
    case PLAN_WORK_TABLE:
        lower_work_table(lowering, plan, open);
        return true;
    case PLAN_BARRIER:
        return lower_barrier(lowering, plan, demand, open);
    }
    UNREACHABLE();
}

/* On the way down and on the way up, since a deep plan does work on both. */
static MUST_USE bool may_go_on(const Lowering *lowering) {
    return cancel_check(lowering->workshop.context->cancel, lowering->error) &&
           arena_check(lowering->arena, lowering->error);
}

bool lower(Lowering *lowering, const Plan *plan, Demand demand, PipelineList *open) {
    TRY(may_go_on(lowering));
    TRY(lowering_is_invariant(lowering, plan) ? lower_invariant(lowering, plan, demand, open)
                                              : lower_node(lowering, plan, demand, open));
    if (lowering->workshop.context->batch_rows > 0) {
        append_operator(lowering, NULL, *open,
                        chop_operator(lowering->workshop, demand_wanted_of(lowering, plan, demand)));
    }
    return may_go_on(lowering);
}

bool lower_into_output(Lowering *lowering, const Plan *plan, ColumnList columns) {
    PipelineList pipelines = {0};
    Demand demand = {.columns = column_set(lowering->arena, columns),
                     .is_exported = plan->row_estimate >= EXPORT_ROWS};
    TRY(lower(lowering, plan, demand, &pipelines));
    if (!lowering->workshop.query->is_stored || plan->row_estimate < BULK_ROWS) {
        keep_natural_order(lowering, pipelines);
    }
    close_pipelines(lowering, pipelines, execution_add_output(lowering->execution, columns));
    return true;
}

Execution *lower_query(Query *query, const StatementContext *context, LowerOptions options, Error *error) {
    Arena *arena = query->arena;
    Lowering lowering = {.arena = arena,
                         .workshop = {.query = query, .context = context},
                         .execution = execution_create(
                             arena, options.scheduler, context,
                             query->columns.count + 1 /* for the places of a top-N */, options.metering),
                         .shared_sinks = map_create(arena),
                         .options = options,
                         .fragment_pipelines = NEW(arena, PipelineList),
                         .error = error};
    ColumnList results = {0};
    FOR_EACH (result, query->results) {
        ARRAY_PUSH(arena, &results, result.column);
    }
    lowering.metered = lowering.execution;
    if (query->concealment != NULL) {
        execution_conceal_errors(lowering.execution);
    }
    TRY(lower_into_output(&lowering, query->root, results));
    schedule_fragments(&lowering);
    return lowering.execution;
}
