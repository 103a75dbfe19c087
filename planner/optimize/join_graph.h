/* join_graph.h: a tree of joins with its order taken out, and the trees that can be made from it.
 *
 * Inner joins dissolve into relations, classes of equal columns, and other predicates. The right
 * input of a left, semi, anti, single or mark join stays whole, as an attached relation: it can be
 * joined only by that join, and only to a tree that has all the relations that the join needs. */
#pragma once

#include "planner/optimize/estimate.h"

/* A bit for each relation. */
typedef UInt128 RelationSet;

enum {
    RELATION_LIMIT = 128
};

static inline RelationSet relation_set_of(size_t relation) {
    return (RelationSet)1 << relation;
}

/* The set must not be empty. */
static inline size_t relation_set_first(RelationSet set) {
    return (size_t)((uint64_t)set != 0 ? __builtin_ctzll((uint64_t)set)
                                       : 64 + __builtin_ctzll((uint64_t)(set >> 64)));
}

static inline bool relation_set_is_single(RelationSet set) {
    return (set & (set - 1)) == 0;
}

static inline bool relation_set_includes(RelationSet whole, RelationSet part) {
    return (part & ~whole) == 0;
}

#define FOR_EACH_RELATION(relation, set)                                           \
    for (size_t relation = relation_set_next(set, 0); (relation) < RELATION_LIMIT; \
         (relation) = relation_set_next(set, (relation) + 1))

static inline size_t relation_set_next(RelationSet set, size_t from) {
    return from < RELATION_LIMIT && set >> from != 0 ? from + relation_set_first(set >> from)
                                                     : RELATION_LIMIT;
}

typedef struct ClassMember {
    ColumnId column;
    size_t relation;
} ClassMember;
typedef ARRAY(ClassMember) ClassMemberList;

typedef struct Relation {
    Plan *plan;
    Bitset columns;
    Bitset filterable; /* those on which a runtime filter would reach a scan */
    RelationSet neighbours;

    /* The rest is for an attached relation. */
    Plan *join; /* NULL for any other */
    RelationSet needs;
    Matching matching;
    RelationSet filterable_keys; /* relations, also this one, that have a filterable key of the join */
    ClassMemberList keys;        /* those keys */
} Relation;

/* Columns that are all equal, one to a relation. */
typedef struct ColumnClass {
    ClassMemberList members;
    RelationSet relations;
    RelationSet filterable;
    double domain;
} ColumnClass;

/* The other conditions that need the same relations. */
typedef struct Predicate {
    RelationSet relations;
    ExpressionList conditions;
    Matching matching; /* of the first relation with the others */
} Predicate;

typedef struct JoinGraph {
    Estimator *estimator;
    Arena *arena;
    ARRAY(Relation) relations;
    ARRAY(ColumnClass) classes;
    ARRAY(Predicate) predicates;
    RelationSet varying; /* those that read a recursion's work table */
} JoinGraph;

/* Whether the node is a join, or a filter on one, that a graph can take in. */
bool join_graph_can_start_at(const Plan *plan);
/* `prepare` returns the plan for a relation, with its estimates. */
JoinGraph join_graph_create(Estimator *estimator, Plan *plan, Plan *(*prepare)(Estimator *, Plan *));

/* The part that sources have in a tree. All zero for local data, and with pushdown off. */
typedef struct RemoteShare {
    RemoteSpeed speed;
    double finding_cost; /* these two: of the driver's rows */
    double sending_cost;
    /* If one source could compute the whole tree: that, what it would take, and the columns it would send. */
    const Remote *source;
    double whole_cost;
    double columns;
} RemoteShare;

/* One way to join a set of relations. Costs are in nanoseconds, roughly. */
typedef struct JoinTree JoinTree;
struct JoinTree {
    RelationSet relations;
    RelationSet neighbours;
    const JoinTree *probe; /* both NULL for a single relation */
    const JoinTree *build;
    const Relation *attached; /* if one of those is an attached relation, that */
    double rows;
    double width;
    /* The relation whose rows stream through the last pipeline, if any, or those that a source joins to make
     * them. A runtime filter on it cuts the streaming cost, but not that of the tables that were built
     * beforehand. */
    RelationSet driver;
    double streaming_cost;
    double fixed_cost;
    RemoteShare remote;
};

static inline double join_tree_cost(const JoinTree *tree) {
    return tree->fixed_cost + tree->streaming_cost + tree->remote.finding_cost + tree->remote.sending_cost;
}

JoinTree join_tree_leaf(const JoinGraph *graph, size_t relation);
/* The cheaper way to join two trees; false if they cannot be joined yet. `known_rows` is the result's
 * estimate, or 0 to have it made. */
bool join_tree_combine(const JoinGraph *graph, const JoinTree *one, const JoinTree *other, double known_rows,
                       JoinTree *result);
Plan *join_tree_to_plan(const JoinGraph *graph, const JoinTree *tree);

/* These adjust the costs of a tree that has just been made. `surviving` is the fraction of the probe's rows
 * that have one of the build's keys. */
void join_remote_cost_leaf(const JoinGraph *graph, const Relation *relation, JoinTree *tree);
void join_remote_send_keys(const JoinGraph *graph, JoinTree *tree, double surviving);
void join_remote_try_at_source(const JoinGraph *graph, JoinTree *tree, bool has_keys);
