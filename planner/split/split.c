/* Three passes. The first grows fragments from the scans up and cuts each where it stops. Only then is
 * it known which columns local operators still use, which the second collects. The third has each
 * fragment written to fetch just those. */
#include "planner/split/split.h"

#include "connectors/connector.h"

/* A subtree that one source computes. With no `remote`, there is none: the subtree is local. */
typedef struct Fragment {
    Remote *remote;
    ExpressionList local_filters; /* still to be applied to its rows, so it can grow no further */
    const char *local_reason;     /* for the first of those */
} Fragment;

typedef struct Cut {
    Plan *scan; /* stands in the plan where the subtree stood */
    Plan *subtree;
} Cut;

typedef struct Splitter {
    Query *query;
    Arena *arena;
    bool pushdown;
    ARRAY(Cut) cuts;
    Bitset used_columns;
} Splitter;

static const char pushdown_is_off[] = "pushdown is off";

static bool is_remote_scan(const Plan *node) {
    return node->kind == PLAN_SCAN && node->scan.table->remote != NULL;
}

static Fragment start_fragment(Splitter *splitter, Plan *scan) {
    Fragment fragment = {.remote = scan->scan.table->remote};
    ExpressionList terms = {0};
    FOR_EACH (filter, scan->scan.filters) {
        expression_split_and(splitter->arena, filter, &terms);
    }
    scan->scan.filters = (ExpressionList){0};
    FOR_EACH (term, terms) {
        Verdict verdict = splitter->pushdown ? fragment_judge_condition(scan, term, splitter->arena)
                                             : (Verdict){.reason = pushdown_is_off};
        if (verdict.fidelity != FIDELITY_NONE) {
            ARRAY_PUSH(splitter->arena, &scan->scan.filters, verdict.sent);
        }
        if (verdict.fidelity != FIDELITY_EXACT) {
            ARRAY_PUSH(splitter->arena, &fragment.local_filters, term);
            fragment.local_reason = fragment.local_reason != NULL ? fragment.local_reason : verdict.reason;
        }
    }
    return fragment;
}

static void cut(Splitter *splitter, Plan *node, Fragment fragment) {
    if (fragment.remote == NULL) {
        return;
    }
    Plan *subtree = arena_copy(splitter->arena, node, sizeof *node);
    const Plan *first = subtree;
    while (first->kind != PLAN_SCAN) {
        first = first->inputs.items[0];
    }
    *node = (Plan){.kind = PLAN_SCAN,
                   .scan = {.alias = first->scan.alias, .filters = fragment.local_filters},
                   .row_estimate = subtree->row_estimate,
                   .local_reason = fragment.local_reason};
    ARRAY_PUSH(splitter->arena, &splitter->cuts, (Cut){.scan = node, .subtree = subtree});
}

/* Why a node cannot join the fragments that are its inputs, or NULL if it can. */
static const char *find_obstacle(const Splitter *splitter, const Plan *node, const Fragment *inputs) {
    if (!splitter->pushdown) {
        return pushdown_is_off;
    }
    for (size_t index = 0; index < node->inputs.count; index++) {
        if (inputs[index].remote != inputs[0].remote) {
            return "its inputs do not all come straight from one source";
        }
        if (inputs[index].local_filters.count > 0) {
            return "its input is filtered here";
        }
    }
    return fragment_refuse_operator(node, splitter->arena);
}

/* A projection keeps every row, so a limit may change places with it and reach the scan below. */
static void sink_limit(Plan *node) {
    const Plan *below = node->inputs.items[0];
    while (below->kind == PLAN_PROJECT) {
        below = below->inputs.items[0];
    }
    Plan *project = node->inputs.items[0];
    if (project == below || !is_remote_scan(below) || node->limit.partition.count > 0) {
        return;
    }
    LimitPlan limit = node->limit;
    node->kind = PLAN_PROJECT;
    node->assignments = project->assignments;
    project->kind = PLAN_LIMIT;
    project->limit = limit;
    project->row_estimate = node->row_estimate;
}

/* Returns the fragment whose root is `node`, not yet cut, if there is one. */
static Fragment grow(Splitter *splitter, Plan *node) {
    if (is_remote_scan(node)) {
        return start_fragment(splitter, node);
    }
    if (node->kind == PLAN_LIMIT && splitter->pushdown) {
        sink_limit(node);
    }
    Fragment *inputs = NEW_ARRAY(splitter->arena, Fragment, node->inputs.count);
    bool has_fragment = false;
    for (size_t index = 0; index < node->inputs.count; index++) {
        inputs[index] = grow(splitter, node->inputs.items[index]);
        has_fragment |= inputs[index].remote != NULL;
    }
    if (!has_fragment) {
        return (Fragment){0};
    }
    node->local_reason = find_obstacle(splitter, node, inputs);
    if (node->local_reason == NULL) {
        return inputs[0];
    }
    for (size_t index = 0; index < node->inputs.count; index++) {
        cut(splitter, node->inputs.items[index], inputs[index]);
    }
    return (Fragment){0};
}

static void collect_used_columns(Splitter *splitter, const Plan *node) {
    bitset_add_all(splitter->arena, &splitter->used_columns, plan_used_columns(splitter->arena, node));
    FOR_EACH (input, node->inputs) {
        collect_used_columns(splitter, input);
    }
}

static void split_tree(Splitter *splitter, Plan *root) {
    cut(splitter, root, grow(splitter, root));
    collect_used_columns(splitter, root);
}

static void attach_fragment(Splitter *splitter, Cut done) {
    ColumnList outputs = {0};
    Bitset available = plan_output_columns(splitter->arena, done.subtree);
    FOR_EACH_BIT (column, available) {
        if (bitset_contains(splitter->used_columns, column)) {
            ARRAY_PUSH(splitter->arena, &done.scan->scan.columns,
                       (ScanColumn){.column = (ColumnId)column, .position = outputs.count});
            ARRAY_PUSH(splitter->arena, &outputs, (ColumnId)column);
        }
    }
    done.scan->scan.table = fragment_create_table(splitter->query, done.subtree, outputs);
}

bool split_query(Query *query, const StatementContext *context, bool pushdown, Error *error) {
    Splitter splitter = {.query = query, .arena = query->arena, .pushdown = pushdown};
    split_tree(&splitter, query->root);
    FOR_EACH (result, query->results) {
        bitset_add(query->arena, &splitter.used_columns, result.column);
    }
    FOR_EACH (shared, query->shared) {
        split_tree(&splitter, shared->plan);
        FOR_EACH (column, shared->columns) {
            bitset_add(query->arena, &splitter.used_columns, column);
        }
    }
    FOR_EACH (done, splitter.cuts) {
        attach_fragment(&splitter, done);
    }
    return true;
}
