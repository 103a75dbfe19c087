/* What a tree of joins costs, and the plan that it stands for. The model knows that a hash join sends
 * a filter of its build keys to the scan that feeds its probe, so that a small build side makes the
 * whole of that pipeline cheap. */
#include <math.h>

#include "planner/optimize/join_graph.h"
#include "planner/optimize/rewrite.h"

/* Nanoseconds for a row. Those for a column are for one of eight bytes. */
static const double READ_COLUMN_COST = 1.5;
static const double RUNTIME_FILTER_COST = 1;
static const double BUILD_COST = 12;
static const double BUILD_COLUMN_COST = 2;
static const double CACHED_PROBE_COST = 2;
static const double UNCACHED_PROBE_COST = 10;
static const double PAIR_COST = 3;
static const double SORT_COST = 40;
static const double SEARCH_COST = 40;
static const double AGGREGATE_COST = 6;
static const double GROUP_COST = 30;
/* With runtime filters many orders cost the same. This picks the one that narrows first and widens last,
 * which loses least if a filter is not sent, and lets an aggregate start below the last joins. */
static const double TIE_BREAKING_COST = 0.02;
static const double LEAST_SORTED_SLOT_ROWS = 32;
/* A table of this many rows is half in the processor's cache. */
static const double CACHED_ROWS = 500000;

/* What it costs to compute a relation, of the work that a runtime filter could save. */
static double work_of(const JoinGraph *graph, const Plan *plan) {
    double work = 0;
    FOR_EACH (input, plan->inputs) {
        work += work_of(graph, input);
    }
    switch (plan->kind) {
    case PLAN_SCAN:
        return plan->row_estimate * READ_COLUMN_COST *
               estimate_width(graph->estimator->query, plan_output_columns(graph->arena, plan));
    case PLAN_AGGREGATE:
        return work + plan_input(plan)->row_estimate * AGGREGATE_COST + plan->row_estimate * GROUP_COST;
    default:
        return work + plan->row_estimate * PAIR_COST;
    }
}

JoinTree join_tree_leaf(const JoinGraph *graph, size_t relation) {
    const Relation *leaf = &graph->relations.items[relation];
    JoinTree tree = {.relations = relation_set_of(relation),
                     .neighbours = leaf->neighbours,
                     .rows = leaf->plan->row_estimate,
                     .width = estimate_width(graph->estimator->query, leaf->columns),
                     .driver = relation_set_of(relation),
                     .streaming_cost = work_of(graph, leaf->plan)};
    if (graph->estimator->pushdown != PUSHDOWN_NONE) {
        join_remote_cost_leaf(graph, leaf, &tree);
    }
    return tree;
}

/* What holds between two trees, whichever of them is built. */
typedef struct Link {
    JoinKind kind;
    const Relation *attached;
    Matching matching;
    RelationSet filterable;
    double rows;
} Link;

static const Relation *lone_attached(const JoinGraph *graph, const JoinTree *tree) {
    const Relation *first = &graph->relations.items[relation_set_first(tree->relations)];
    return tree->probe == NULL && first->join != NULL ? first : NULL;
}

/* Whether the predicate belongs at the join of these two. One on an attached relation alone applies
 * to the join's result, not to the relation's own rows. */
static bool applies_at(const Predicate *predicate, RelationSet one, RelationSet other) {
    RelationSet needed = predicate->relations;
    bool is_below = (relation_set_includes(one, needed) && !relation_set_is_single(one)) ||
                    (relation_set_includes(other, needed) && !relation_set_is_single(other));
    return relation_set_includes(one | other, needed) && !is_below;
}

static bool spans(const ColumnClass *class, RelationSet one, RelationSet other) {
    return (class->relations & one) != 0 && (class->relations & other) != 0;
}

/* Where one relation on each side has all the keys, they are parts of one composite key. */
static double composite_key_limit(const JoinGraph *graph, const ColumnClass *class, RelationSet holders,
                                  RelationSet one, RelationSet other) {
    double limit = INFINITY;
    FOR_EACH (member, class->members) {
        if ((holders & one) && (holders & other) &&
            (holders & (one | other) & relation_set_of(member.relation))) {
            limit = fmin(limit, estimator_column(graph->estimator, member.column)->relation_rows);
        }
    }
    return limit;
}

static void match_classes(const JoinGraph *graph, RelationSet one, RelationSet other, Link *link) {
    const ColumnClass *widest = NULL;
    RelationSet holders = one | other;
    for (size_t index = 0; index < graph->classes.count; index++) {
        const ColumnClass *class = &graph->classes.items[index];
        if (spans(class, one, other)) {
            link->matching.has_keys = true;
            link->matching.key_values *= class->domain;
            link->filterable |= class->filterable;
            holders &= class->relations;
            widest = widest == NULL || class->domain > widest->domain ? class : widest;
        }
    }
    if (widest != NULL && link->matching.key_values > widest->domain) {
        double limit = fmax(widest->domain, composite_key_limit(graph, widest, holders, one, other));
        link->matching.key_values = fmin(link->matching.key_values, limit);
    }
}

/* Returns the selectivity of the predicates that cannot be keys of the join. */
static double match_predicates(const JoinGraph *graph, RelationSet one, RelationSet other, Link *link) {
    double selectivity = 1;
    for (size_t index = 0; index < graph->predicates.count; index++) {
        const Predicate *predicate = &graph->predicates.items[index];
        if (!applies_at(predicate, one, other)) {
            continue;
        }
        RelationSet first = relation_set_of(relation_set_first(predicate->relations));
        bool splits_keys = (predicate->relations & one) == first || (predicate->relations & other) == first;
        selectivity *= predicate->matching.selectivity;
        if (link->attached == NULL && splits_keys) {
            link->matching.sorted_selectivity *= predicate->matching.sorted_selectivity;
        }
        if (link->attached == NULL && splits_keys && predicate->matching.has_keys) {
            link->matching.has_keys = true;
            link->matching.key_values *= predicate->matching.key_values;
        } else {
            selectivity /= predicate->matching.key_values;
        }
    }
    return selectivity;
}

/* If either is an attached relation, it is `right`. */
static Link link_trees(const JoinGraph *graph, const JoinTree *left, const JoinTree *right) {
    Link link = {.attached = lone_attached(graph, right), .matching = MATCHING_ALL};
    if (link.attached == NULL) {
        match_classes(graph, left->relations, right->relations, &link);
        link.matching.selectivity = match_predicates(graph, left->relations, right->relations, &link);
        link.rows = estimate_join_rows(JOIN_INNER, link.matching, left->rows, right->rows);
        return link;
    }
    link.kind = link.attached->join->join.kind;
    link.matching = link.attached->matching;
    link.filterable = link.attached->filterable_keys;
    link.rows = fmax(1, estimate_join_rows(link.kind, link.matching, left->rows, right->rows) *
                            match_predicates(graph, left->relations, right->relations, &link));
    return link;
}

static JoinTree cost_join(const JoinGraph *graph, const Link *link, const JoinTree *probe,
                          const JoinTree *build, bool is_swapped) {
    bool gives_build_only = is_swapped && (link->kind == JOIN_SEMI || link->kind == JOIN_ANTI);
    bool adds_columns = join_gives_right_columns(link->kind);
    bool sends_filter = is_swapped || link->kind == JOIN_INNER || link->kind == JOIN_SEMI;
    JoinTree tree = {
        .relations = probe->relations | build->relations,
        .neighbours = probe->neighbours | build->neighbours,
        .probe = probe,
        .build = build,
        .attached = link->attached,
        .rows = link->rows,
        .width = adds_columns       ? probe->width + build->width
                 : gives_build_only ? build->width
                                    : probe->width,
        .driver = probe->driver,
        .remote = probe->remote,
        .fixed_cost = probe->fixed_cost + join_tree_cost(build) +
                      build->rows * (BUILD_COST + build->width * BUILD_COLUMN_COST),
    };
    tree.fixed_cost += tree.rows * tree.width * TIE_BREAKING_COST;
    double surviving = 1;
    if (sends_filter && (link->filterable & probe->driver) && build->rows < link->matching.key_values) {
        surviving = build->rows / link->matching.key_values;
        tree.streaming_cost = probe->rows * RUNTIME_FILTER_COST;
        join_remote_send_keys(graph, &tree, surviving);
    }
    double misses = build->rows / (build->rows + CACHED_ROWS);
    double candidates = probe->rows * build->rows / link->matching.key_values;
    if (link->matching.sorted_selectivity < 1 &&
        build->rows > link->matching.key_values * LEAST_SORTED_SLOT_ROWS) {
        candidates *= link->matching.sorted_selectivity;
        tree.fixed_cost += build->rows * SORT_COST;
        tree.streaming_cost += surviving * probe->rows * SEARCH_COST;
    }
    if (!adds_columns && !is_swapped && link->matching.selectivity == 1) {
        candidates = fmin(candidates, probe->rows); /* the first match settles it */
    }
    tree.streaming_cost += surviving * (probe->streaming_cost +
                                        probe->rows * (CACHED_PROBE_COST + misses * UNCACHED_PROBE_COST)) +
                           candidates * PAIR_COST;
    if (gives_build_only) {
        tree.fixed_cost = join_tree_cost(&tree);
        tree.streaming_cost = tree.remote.finding_cost = tree.remote.sending_cost = 0;
        tree.driver = 0;
    }
    return tree;
}

bool join_tree_combine(const JoinGraph *graph, const JoinTree *one, const JoinTree *other, double known_rows,
                       JoinTree *result) {
    bool is_reversed = lone_attached(graph, one) != NULL;
    const JoinTree *left = is_reversed ? other : one;
    const JoinTree *right = is_reversed ? one : other;
    const Relation *attached = lone_attached(graph, right);
    TRY(lone_attached(graph, left) == NULL);
    TRY(attached == NULL || relation_set_includes(left->relations, attached->needs));

    Link link = link_trees(graph, left, right);
    link.rows = known_rows > 0 ? known_rows : link.rows;
    *result = cost_join(graph, &link, left, right, false);
    /* A work table probes, so that the other side's table serves every run of the recursion. */
    if (link.kind != JOIN_SINGLE && link.kind != JOIN_MARK && (left->relations & graph->varying) == 0) {
        JoinTree swapped = cost_join(graph, &link, right, left, true);
        if ((right->relations & graph->varying) != 0 || join_tree_cost(&swapped) < join_tree_cost(result)) {
            *result = swapped;
        }
    }
    join_remote_try_at_source(graph, result, link.matching.has_keys);
    return true;
}

/* The driver's own column, if it has one, so that a runtime filter finds it. */
static const Expression *choose_member(const JoinGraph *graph, const ColumnClass *class,
                                       const JoinTree *tree) {
    RelationSet choices = (class->relations & tree->driver) != 0 ? tree->driver : tree->relations;
    FOR_EACH (member, class->members) {
        if (choices & relation_set_of(member.relation)) {
            return query_column(graph->estimator->query, member.column);
        }
    }
    UNREACHABLE();
}

static ExpressionList conditions_at(const JoinGraph *graph, const JoinTree *tree) {
    Arena *arena = graph->arena;
    ExpressionList conditions = {0};
    FOR_EACH (class, graph->classes) {
        if (spans(&class, tree->probe->relations, tree->build->relations)) {
            ARRAY_PUSH(arena, &conditions,
                       expression_compare(arena, COMPARE_EQUAL, choose_member(graph, &class, tree->probe),
                                          choose_member(graph, &class, tree->build)));
        }
    }
    /* A condition that can fail goes after any that might be its guard. */
    ExpressionList failing = {0};
    FOR_EACH (predicate, graph->predicates) {
        if (applies_at(&predicate, tree->probe->relations, tree->build->relations)) {
            FOR_EACH (condition, predicate.conditions) {
                ARRAY_PUSH(arena, expression_can_fail(condition) ? &failing : &conditions, condition);
            }
        }
    }
    ARRAY_EXTEND(arena, &conditions, failing);
    return conditions;
}

Plan *join_tree_to_plan(const JoinGraph *graph, const JoinTree *tree) {
    if (tree->probe == NULL) {
        return graph->relations.items[relation_set_first(tree->relations)].plan;
    }
    Plan *probe = join_tree_to_plan(graph, tree->probe);
    Plan *build = join_tree_to_plan(graph, tree->build);
    Plan *plan = NULL;
    if (tree->attached == NULL) {
        plan = plan_join(graph->arena, JOIN_INNER, probe, build, conditions_at(graph, tree));
    } else {
        bool is_swapped = lone_attached(graph, tree->probe) != NULL;
        Plan *join = tree->attached->join;
        join->inputs.items[0] = is_swapped ? build : probe;
        join->inputs.items[1] = is_swapped ? probe : build;
        estimate_node(graph->estimator, join);
        if (is_swapped) {
            join_swap_inputs(join);
        }
        plan = plan_filter(graph->arena, join, conditions_at(graph, tree));
    }
    plan->row_estimate = tree->rows;
    return plan;
}
