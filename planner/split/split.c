/* Three passes. The first cuts out the fragments that the placement chooses. Only then is it known which
 * columns local operators still use, which the second collects. The third has each fragment written to fetch
 * just those. */
#include "planner/split/split.h"

#include "connectors/connector.h"
#include "planner/optimize/placement.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/rewrite.h"

typedef struct Cut {
    Plan *scan; /* stands in the plan where the subtree stood */
    Plan *fragment;
} Cut;

typedef struct Splitter {
    Estimator estimator;
    Arena *arena;
    ARRAY(Cut) cuts;
    Bitset used_columns;
} Splitter;

static void cut_chosen(Splitter *splitter, const Candidate *candidate) {
    Plan *node = candidate->node;
    if (!candidate->is_chosen) {
        node->local_reason = candidate->local_reason;
        for (size_t index = 0; index < node->inputs.count; index++) {
            cut_chosen(splitter, &candidate->inputs[index]);
        }
        return;
    }
    const Plan *lowest = node;
    while (lowest->inputs.count == 1) {
        lowest = plan_input(lowest);
    }
    const char *alias = lowest->kind == PLAN_SCAN ? lowest->scan.alias : NULL;
    *node = (Plan){.kind = PLAN_SCAN,
                   .scan = {.alias = alias, .filters = candidate->local_filters},
                   .row_estimate = node->row_estimate,
                   .local_reason = candidate->filter_reason};
    ARRAY_PUSH(splitter->arena, &splitter->cuts, (Cut){.scan = node, .fragment = candidate->fragment});
}

static void collect_used_columns(Plan *node, void *context) {
    Splitter *splitter = context;
    bitset_add_all(splitter->arena, &splitter->used_columns, plan_used_columns(splitter->arena, node));
}

static void split_tree(Splitter *splitter, Plan *root, Bitset columns) {
    Candidate candidate = candidate_find(&splitter->estimator, root);
    placement_choose(&splitter->estimator, &candidate, columns);
    cut_chosen(splitter, &candidate);
    bitset_add_all(splitter->arena, &splitter->used_columns, columns);
    plan_walk(root, collect_used_columns, splitter);
}

/* Its readers learn that it has an order by finding the sort, so one stays here. */
static void split_shared(Splitter *splitter, SharedPlan *shared) {
    SortKeyList ordering = plan_ordering(shared->plan);
    split_tree(splitter, shared->plan, column_set(splitter->arena, shared->columns));
    double rows = shared->plan->row_estimate;
    shared->plan = plan_restore_order(splitter->arena, shared->plan, ordering);
    shared->plan->row_estimate = rows;
    collect_used_columns(shared->plan, splitter);
}

static MUST_USE bool attach_fragment(Splitter *splitter, Cut done, Error *error) {
    ColumnList outputs = {0};
    Bitset available = plan_output_columns(splitter->arena, done.fragment);
    FOR_EACH_BIT (column, available) {
        if (bitset_contains(splitter->used_columns, column)) {
            ARRAY_PUSH(splitter->arena, &done.scan->scan.columns,
                       (ScanColumn){.column = (ColumnId)column, .position = outputs.count});
            ARRAY_PUSH(splitter->arena, &outputs, (ColumnId)column);
        }
    }
    done.scan->scan.table = fragment_create_table(splitter->estimator.query, done.fragment, outputs, error);
    return done.scan->scan.table != NULL;
}

bool split_query(Query *query, Pushdown pushdown, Error *error) {
    if (!query->reads_foreign_rows) {
        return true;
    }
    Splitter splitter = {.estimator = {.query = query, .pushdown = pushdown}, .arena = query->arena};
    estimate_query(&splitter.estimator);
    split_tree(&splitter, query->root, query_result_columns(query));
    FOR_EACH (shared, query->shared) {
        split_shared(&splitter, shared);
    }
    FOR_EACH (done, splitter.cuts) {
        TRY(attach_fragment(&splitter, done, error));
    }
    return true;
}
