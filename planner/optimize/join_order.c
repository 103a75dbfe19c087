/* The search for the cheapest tree. Dynamic programming visits every pair of connected sets of
 * relations that are neighbours, each pair once and after all of its parts. What that leaves undone,
 * because the graph falls apart or the pairs are too many, is joined greedily. */
#include "planner/optimize/join_graph.h"
#include "planner/optimize/rules.h"

enum {
    /* Enough for a star of 13 relations or a chain of 50, in a few milliseconds. */
    MOST_STEPS = 50000,
    /* Enough for a star of 9 relations, in a fraction of a millisecond. */
    LEAST_STEPS = 3000,
    /* A step takes as long as a hundred rows do, so this keeps the search to a twentieth of the query. */
    SCANNED_ROWS_PER_STEP = 2000,
};

typedef struct Search {
    const JoinGraph *graph;
    JoinTree **slots; /* a hash table of the best tree for each set, with room for one from every step */
    unsigned slot_bits;
    size_t steps_left;
} Search;

typedef ARRAY(const JoinTree *) JoinTreeList;

static JoinTree **find_slot(const Search *search, RelationSet set) {
    uint64_t hash = ((uint64_t)set ^ (uint64_t)(set >> 64) * 31) * 0x9e3779b97f4a7c15;
    size_t mask = ((size_t)1 << search->slot_bits) - 1;
    size_t slot = hash >> (64 - search->slot_bits);
    while (search->slots[slot] != NULL && search->slots[slot]->relations != set) {
        slot = (slot + 1) & mask;
    }
    return &search->slots[slot];
}

static RelationSet neighbours_of(const JoinGraph *graph, RelationSet set, RelationSet excluded) {
    RelationSet neighbours = 0;
    FOR_EACH_RELATION (index, set) {
        neighbours |= graph->relations.items[index].neighbours;
    }
    return neighbours & ~set & ~excluded;
}

static RelationSet up_to(size_t relation) {
    return (relation_set_of(relation) - 1) | relation_set_of(relation);
}

static void try_pair(Search *search, const JoinTree *one, const JoinTree *other) {
    JoinTree **best = find_slot(search, one->relations | other->relations);
    JoinTree tree;
    if (!join_tree_combine(search->graph, one, other, *best == NULL ? 0 : (*best)->rows, &tree)) {
        return;
    }
    if (*best == NULL) {
        *best = arena_copy(search->graph->arena, &tree, sizeof tree);
    } else if (join_tree_cost(&tree) < join_tree_cost(*best)) {
        **best = tree;
    }
}

static bool visit(Search *search, const JoinTree *partner, RelationSet set);

/* Visits every connected set that adds to this one some relations that are not excluded. These
 * functions return false once the search has taken too long. */
static bool extend(Search *search, const JoinTree *partner, RelationSet set, RelationSet excluded) {
    RelationSet fringe = neighbours_of(search->graph, set, excluded);
    for (RelationSet added = -fringe & fringe; added != 0; added = (added - fringe) & fringe) {
        TRY(visit(search, partner, set | added));
    }
    for (RelationSet added = -fringe & fringe; added != 0; added = (added - fringe) & fringe) {
        TRY(extend(search, partner, set | added, excluded | fringe));
    }
    return true;
}

/* Joins the set to its partner or, if it has none yet, looks for all of them. */
static bool visit(Search *search, const JoinTree *partner, RelationSet set) {
    TRY(search->steps_left > 0);
    search->steps_left--;
    const JoinTree *tree = *find_slot(search, set);
    if (tree == NULL) {
        return true;
    }
    if (partner != NULL) {
        try_pair(search, partner, tree);
        return true;
    }
    RelationSet excluded = set | up_to(relation_set_first(set));
    RelationSet fringe = tree->neighbours & ~excluded;
    FOR_EACH_RELATION (index, fringe) {
        TRY(visit(search, tree, relation_set_of(index)));
        TRY(extend(search, tree, relation_set_of(index), excluded | (fringe & up_to(index))));
    }
    return true;
}

static bool search_exhaustively(Search *search) {
    for (size_t index = search->graph->relations.count; index-- > 0;) {
        TRY(visit(search, NULL, relation_set_of(index)));
        TRY(extend(search, NULL, relation_set_of(index), up_to(index)));
    }
    return true;
}

/* The best tree for each connected part of the graph, or failing that, its relations one by one. */
static JoinTreeList collect_parts(const Search *search, bool is_complete) {
    const JoinGraph *graph = search->graph;
    JoinTreeList parts = {0};
    assert(graph->relations.count > 0);
    RelationSet remaining = up_to(graph->relations.count - 1);
    while (remaining != 0) {
        RelationSet part = 0;
        for (RelationSet more = remaining & -remaining; more != 0; more = neighbours_of(graph, part, 0)) {
            part |= more;
        }
        remaining &= ~part;
        const JoinTree *best = is_complete ? *find_slot(search, part) : NULL;
        if (best != NULL) {
            ARRAY_PUSH(graph->arena, &parts, best);
            continue;
        }
        FOR_EACH_RELATION (index, part) {
            ARRAY_PUSH(graph->arena, &parts, *find_slot(search, relation_set_of(index)));
        }
    }
    return parts;
}

/* What came of trying to join two trees. */
typedef struct Pairing {
    RelationSet relations; /* of both; trees only grow, so it is out of date if they now have others */
    bool is_possible;
    double rows;
} Pairing;

/* `pairings` has a place for every two relations, which stand for the trees that they are the first of. */
static const Pairing *find_pairing(const JoinGraph *graph, Pairing *pairings, const JoinTree *one,
                                   const JoinTree *other) {
    Pairing *pairing = &pairings[relation_set_first(one->relations) * graph->relations.count +
                                 relation_set_first(other->relations)];
    if (pairing->relations != (one->relations | other->relations)) {
        JoinTree tree = {0};
        pairing->relations = one->relations | other->relations;
        pairing->is_possible = join_tree_combine(graph, one, other, 0, &tree);
        pairing->rows = tree.rows;
    }
    return pairing;
}

/* Joins the two trees that give the fewest rows; false if no pair qualifies. */
static bool join_best_pair(const JoinGraph *graph, Pairing *pairings, JoinTreeList *trees,
                           bool neighbours_only) {
    const Pairing *best = NULL;
    size_t first = 0;
    size_t second = 0;
    for (size_t one = 0; one < trees->count; one++) {
        for (size_t other = one + 1; other < trees->count; other++) {
            if (neighbours_only && (trees->items[one]->neighbours & trees->items[other]->relations) == 0) {
                continue;
            }
            const Pairing *pairing = find_pairing(graph, pairings, trees->items[one], trees->items[other]);
            if (pairing->is_possible && (best == NULL || pairing->rows < best->rows)) {
                best = pairing;
                first = one;
                second = other;
            }
        }
    }
    TRY(best);
    JoinTree *joined = NEW(graph->arena, JoinTree);
    join_tree_combine(graph, trees->items[first], trees->items[second], 0, joined);
    trees->items[first] = joined;
    trees->items[second] = trees->items[--trees->count];
    return true;
}

static const JoinTree *join_greedily(const JoinGraph *graph, JoinTreeList trees) {
    Pairing *pairings = NEW_ARRAY(graph->arena, Pairing, graph->relations.count * graph->relations.count);
    while (join_best_pair(graph, pairings, &trees, true) || join_best_pair(graph, pairings, &trees, false)) {
    }
    assert(trees.count == 1);
    return trees.items[0];
}

static size_t affordable_steps(const JoinGraph *graph) {
    if (graph->estimator->query->reads_foreign_rows) {
        return MOST_STEPS;
    }
    double rows = 0;
    FOR_EACH (relation, graph->relations) {
        rows += estimate_scanned_rows(relation.plan);
    }
    return (size_t)GREATER(LESSER(rows / SCANNED_ROWS_PER_STEP, (double)MOST_STEPS), (double)LEAST_STEPS);
}

static const JoinTree *find_best_tree(const JoinGraph *graph) {
    Search search = {.graph = graph, .steps_left = affordable_steps(graph), .slot_bits = 1};
    while (search.slot_bits <= graph->relations.count &&
           (size_t)1 << search.slot_bits < 2 * search.steps_left) {
        search.slot_bits++;
    }
    search.slots = NEW_ARRAY(graph->arena, JoinTree *, (size_t)1 << search.slot_bits);
    for (size_t index = 0; index < graph->relations.count; index++) {
        JoinTree leaf = join_tree_leaf(graph, index);
        *find_slot(&search, leaf.relations) = arena_copy(graph->arena, &leaf, sizeof leaf);
    }
    JoinTreeList trees = collect_parts(&search, search_exhaustively(&search));
    return trees.count == 1 ? trees.items[0] : join_greedily(graph, trees);
}

static Plan *order_joins(Estimator *estimator, Plan *plan) {
    if (join_graph_can_start_at(plan)) {
        JoinGraph graph = join_graph_create(estimator, plan, order_joins);
        return join_tree_to_plan(&graph, find_best_tree(&graph));
    }
    for (size_t index = 0; index < plan->inputs.count; index++) {
        plan->inputs.items[index] = order_joins(estimator, plan->inputs.items[index]);
    }
    estimate_node(estimator, plan);
    if (plan_is_join(plan, JOIN_FULL) && plan_left(plan)->row_estimate < plan_right(plan)->row_estimate) {
        join_swap_inputs(plan);
    }
    return plan;
}

void join_order_choose(Estimator *estimator) {
    FOR_EACH (shared, estimator->query->shared) {
        shared->plan = order_joins(estimator, shared->plan);
    }
    estimator->query->root = order_joins(estimator, estimator->query->root);
}
