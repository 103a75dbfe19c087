#include "planner/optimize/join_graph.h"

#include "planner/optimize/properties.h"
#include "planner/optimize/rewrite.h"

typedef struct Builder {
    JoinGraph graph;
    Plan *(*prepare)(Estimator *, Plan *);
    size_t promised; /* relations so far, and inputs still to be visited */
} Builder;

bool join_graph_can_start_at(const Plan *plan) {
    if (plan->kind == PLAN_FILTER) {
        return !node_is_volatile(plan) && join_graph_can_start_at(plan_input(plan));
    }
    return plan->kind == PLAN_JOIN && plan->join.kind != JOIN_FULL && !node_is_volatile(plan);
}

static RelationSet add_relation(Builder *builder, Plan *plan) {
    JoinGraph *graph = &builder->graph;
    Relation relation = {.plan = builder->prepare(graph->estimator, plan)};
    relation.columns = plan_output_columns(graph->arena, relation.plan);
    relation.filterable = plan_filterable_columns(graph->arena, relation.plan);
    ARRAY_PUSH(graph->arena, &graph->relations, relation);
    RelationSet set = relation_set_of(graph->relations.count - 1);
    graph->varying |= bitset_is_empty(plan_open_recursions(graph->arena, relation.plan)) ? 0 : set;
    return set;
}

static RelationSet relations_with(const JoinGraph *graph, Bitset columns) {
    RelationSet set = 0;
    for (size_t index = 0; index < graph->relations.count; index++) {
        set |= bitset_overlaps(graph->relations.items[index].columns, columns) ? relation_set_of(index) : 0;
    }
    return set;
}

static Bitset columns_of(const JoinGraph *graph, RelationSet set) {
    Bitset columns = {0};
    FOR_EACH_RELATION (index, set) {
        bitset_add_all(graph->arena, &columns, graph->relations.items[index].columns);
    }
    return columns;
}

static bool has_attached(const JoinGraph *graph, RelationSet set) {
    FOR_EACH_RELATION (index, set) {
        if (graph->relations.items[index].join != NULL) {
            return true;
        }
    }
    return false;
}

static void connect_all(JoinGraph *graph, RelationSet set) {
    FOR_EACH_RELATION (index, set) {
        graph->relations.items[index].neighbours |= set & ~relation_set_of(index);
    }
}

static size_t find_class(JoinGraph *graph, const Expression *column) {
    for (size_t index = 0; index < graph->classes.count; index++) {
        FOR_EACH (member, graph->classes.items[index].members) {
            if (member.column == column->column) {
                return index;
            }
        }
    }
    size_t relation = relation_set_first(relations_with(graph, expression_columns(graph->arena, column)));
    ColumnClass class = {0};
    ARRAY_PUSH(graph->arena, &class.members, (ClassMember){.column = column->column, .relation = relation});
    ARRAY_PUSH(graph->arena, &graph->classes, class);
    return graph->classes.count - 1;
}

static void add_equality(JoinGraph *graph, const Expression *equality) {
    size_t kept = find_class(graph, equality->arguments.items[0]);
    size_t merged = find_class(graph, equality->arguments.items[1]);
    if (kept != merged) {
        ARRAY_EXTEND(graph->arena, &graph->classes.items[kept].members, graph->classes.items[merged].members);
        graph->classes.items[merged] = graph->classes.items[--graph->classes.count];
    }
}

static Predicate *find_predicate(JoinGraph *graph, RelationSet relations) {
    for (size_t index = 0; index < graph->predicates.count; index++) {
        if (graph->predicates.items[index].relations == relations) {
            return &graph->predicates.items[index];
        }
    }
    connect_all(graph, relations);
    ARRAY_PUSH(graph->arena, &graph->predicates, (Predicate){.relations = relations});
    return &graph->predicates.items[graph->predicates.count - 1];
}

/* `below` are the relations under the node that held the conditions. */
static void add_conditions(JoinGraph *graph, ExpressionList conditions, RelationSet below) {
    FOR_EACH (condition, conditions) {
        RelationSet relations = relations_with(graph, expression_columns(graph->arena, condition));
        if (!has_attached(graph, relations) && relation_set_is_single(relations)) {
            relations = below;
        } else if (!has_attached(graph, relations) && condition_equates_columns(condition)) {
            add_equality(graph, condition);
            continue;
        }
        ARRAY_PUSH(graph->arena, &find_predicate(graph, relations)->conditions, condition);
    }
}

static void find_filterable_keys(const JoinGraph *graph, Relation *attached, Bitset left) {
    FOR_EACH (condition, attached->join->join.conditions) {
        JoinKey key;
        if (!condition_equates_columns(condition) ||
            !join_key_from_condition(graph->arena, condition, left, attached->columns, &key)) {
            continue;
        }
        for (size_t index = 0; index < graph->relations.count; index++) {
            FOR_EACH (side, condition->arguments) {
                if (bitset_contains(graph->relations.items[index].filterable, side->column)) {
                    attached->filterable_keys |= relation_set_of(index);
                    ARRAY_PUSH(graph->arena, &attached->keys,
                               (ClassMember){.column = side->column, .relation = index});
                }
            }
        }
    }
}

static RelationSet add_attached(Builder *builder, Plan *join, RelationSet left) {
    JoinGraph *graph = &builder->graph;
    RelationSet right = add_relation(builder, plan_right(join));
    Relation *relation = &graph->relations.items[relation_set_first(right)];
    relation->join = join;
    /* A join that can fail must not come to see rows that the joins before it would have removed. */
    relation->needs =
        node_can_fail(join) ? left : relations_with(graph, plan_used_columns(graph->arena, join)) & left;
    if (relation->needs == 0) {
        relation->needs = relation_set_of(relation_set_first(left));
    }
    connect_all(graph, relation->needs | right);

    Bitset left_columns = columns_of(graph, left);
    ExpressionList conditions = join->join.conditions;
    if (conditions.count == 0 && join->join.mark_condition != NULL) {
        conditions = EXPRESSIONS(graph->arena, join->join.mark_condition);
    }
    relation->matching = estimate_matching(graph->estimator, conditions, left_columns, relation->columns);
    find_filterable_keys(graph, relation, left_columns);
    if (join->join.kind == JOIN_MARK) {
        bitset_add(graph->arena, &relation->columns, join->join.mark);
    }
    return right;
}

static RelationSet add_tree(Builder *builder, Plan *plan) {
    if (builder->promised == RELATION_LIMIT || !join_graph_can_start_at(plan)) {
        return add_relation(builder, plan);
    }
    builder->promised += plan->kind == PLAN_JOIN;
    RelationSet set = add_tree(builder, plan_input(plan));
    if (plan->kind == PLAN_FILTER) {
        add_conditions(&builder->graph, plan->conditions, set);
    } else if (plan->join.kind == JOIN_INNER) {
        set |= add_tree(builder, plan_right(plan));
        add_conditions(&builder->graph, plan->join.conditions, set);
    } else {
        set |= add_attached(builder, plan, set);
    }
    return set;
}

/* Two members in one relation make a filter there, and the second leaves the class. */
static void filter_by_equality(JoinGraph *graph, ColumnClass *class, ClassMember second) {
    Query *query = graph->estimator->query;
    Relation *relation = &graph->relations.items[second.relation];
    FOR_EACH (first, class->members) {
        if (first.relation == second.relation) {
            const Expression *equality =
                expression_compare(graph->arena, COMPARE_EQUAL, query_column(query, first.column),
                                   query_column(query, second.column));
            relation->plan = plan_filter(graph->arena, relation->plan, EXPRESSIONS(graph->arena, equality));
            estimate_node(graph->estimator, relation->plan);
            return;
        }
    }
}

static void complete_class(JoinGraph *graph, ColumnClass *class) {
    ColumnEstimate common = *estimator_column(graph->estimator, class->members.items[0].column);
    size_t kept = 0;
    FOR_EACH (member, class->members) {
        RelationSet relation = relation_set_of(member.relation);
        if (class->relations & relation) {
            filter_by_equality(graph, class, member);
            continue;
        }
        class->members.items[kept++] = member;
        class->relations |= relation;
        if (bitset_contains(graph->relations.items[member.relation].filterable, member.column)) {
            class->filterable |= relation;
        }
        common = estimate_common_domain(common, *estimator_column(graph->estimator, member.column));
    }
    class->members.count = kept;
    class->domain = common.domain;
    connect_all(graph, class->relations);
}

JoinGraph join_graph_create(Estimator *estimator, Plan *plan, Plan *(*prepare)(Estimator *, Plan *)) {
    Builder builder = {.graph = {.estimator = estimator, .arena = estimator->query->arena},
                       .prepare = prepare,
                       .promised = 1};
    add_tree(&builder, plan);
    JoinGraph *graph = &builder.graph;
    for (size_t index = 0; index < graph->classes.count; index++) {
        complete_class(graph, &graph->classes.items[index]);
    }
    for (size_t index = 0; index < graph->predicates.count; index++) {
        Predicate *predicate = &graph->predicates.items[index];
        RelationSet first = relation_set_of(relation_set_first(predicate->relations));
        predicate->matching = estimate_matching(estimator, predicate->conditions, columns_of(graph, first),
                                                columns_of(graph, predicate->relations & ~first));
    }
    return *graph;
}
