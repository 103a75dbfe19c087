/* What sources add to the cost of a tree of joins. A source's rows cost it to find and to send. Keys from a
 * build side cut the sending, and the finding too if they meet an index. Relations of one source can also be
 * joined there, so that only the result is sent. */
#include <math.h>

#include "engine/plan/remote_cost.h"
#include "planner/optimize/join_graph.h"
#include "planner/optimize/placement.h"
#include "planner/optimize/source_work.h"

static const double VALUE_BYTES = 8;
/* The two keys of a join are mostly of no further use. */
static const double COLUMNS_SPENT_BY_JOIN = 2;

void join_remote_cost_leaf(const JoinGraph *graph, const Relation *relation, JoinTree *tree) {
    Candidate candidate = candidate_find(graph->estimator, relation->plan);
    if (candidate.table == NULL) {
        return;
    }
    RemoteShare *share = &tree->remote;
    share->speed = candidate.table->remote_speed;
    double cost = placement_choose(graph->estimator, &candidate, relation->columns);
    share->finding_cost = cost / 2;
    if (candidate.fragment != NULL) {
        share->source = candidate.table->remote;
        share->columns = (double)bitset_count(relation->columns);
        share->whole_cost =
            source_work_estimate(graph->estimator, share->speed, candidate.fragment, (ExpectedKeysList){0})
                .cost;
        share->finding_cost = candidate.is_chosen ? share->whole_cost : share->finding_cost;
    }
    share->sending_cost = cost - share->finding_cost;
}

static double least_look_up(const JoinGraph *graph, ClassMemberList keys, RelationSet relations,
                            double least) {
    FOR_EACH (key, keys) {
        double cost = estimator_column(graph->estimator, key.column)->look_up_cost;
        if ((relations & relation_set_of(key.relation)) != 0 && cost > 0 && (least == 0 || cost < least)) {
            least = cost;
        }
    }
    return least;
}

/* What it costs to find one of the join's keys by an index of one of `relations`; 0 if there is none. */
static double look_up_cost(const JoinGraph *graph, const JoinTree *tree, RelationSet relations) {
    if (tree->attached != NULL) {
        return least_look_up(graph, tree->attached->keys, relations, 0);
    }
    double least = 0;
    FOR_EACH (class, graph->classes) {
        if ((class.relations & tree->probe->relations) != 0 &&
            (class.relations & tree->build->relations) != 0) {
            least = least_look_up(graph, class.members, relations, least);
        }
    }
    return least;
}

/* The rows that a search finds lead on to those of the other relations, by further searches. */
static double cost_by_index(double keys, double look_up, RelationSet relations) {
    double count =
        __builtin_popcountll((uint64_t)relations) + __builtin_popcountll((uint64_t)(relations >> 64));
    return look_up > 0 ? keys * look_up * count : INFINITY;
}

void join_remote_send_keys(const JoinGraph *graph, JoinTree *tree, double surviving) {
    RemoteShare *share = &tree->remote;
    if (share->sending_cost == 0) {
        return;
    }
    double keys = tree->build->rows;
    RelationSet driver = tree->probe->driver;
    double finding =
        fmin(share->finding_cost, cost_by_index(keys, look_up_cost(graph, tree, driver), driver));
    double listing = remote_cost_of_steps(share->speed, REMOTE_STEP_KEY, keys);
    if (listing + finding + share->sending_cost * surviving < share->finding_cost + share->sending_cost) {
        tree->fixed_cost += listing;
        share->finding_cost = finding;
        share->sending_cost *= surviving;
    }
}

static double cost_to_join_there(const JoinGraph *graph, const JoinTree *tree, bool has_keys) {
    const JoinTree *probe = tree->probe;
    const JoinTree *build = tree->build;
    RemoteSpeed speed = probe->remote.speed;
    double both = probe->remote.whole_cost + build->remote.whole_cost;
    if (!has_keys) {
        return both + remote_cost_of_steps(speed, REMOTE_STEP_PROBE, probe->rows * build->rows);
    }
    double in_probe = look_up_cost(graph, tree, probe->relations);
    double in_build = look_up_cost(graph, tree, build->relations);
    double by_index = fmin(build->remote.whole_cost + cost_by_index(build->rows, in_probe, probe->relations),
                           probe->remote.whole_cost + cost_by_index(probe->rows, in_build, build->relations));
    return fmin(by_index, both + source_work_to_match(speed, probe->rows, in_probe, build->rows, in_build));
}

void join_remote_try_at_source(const JoinGraph *graph, JoinTree *tree, bool has_keys) {
    const RemoteShare *probe = &tree->probe->remote;
    const RemoteShare *build = &tree->build->remote;
    RemoteShare *share = &tree->remote;
    JoinKind kind = tree->attached != NULL ? tree->attached->join->join.kind : JOIN_INNER;
    if (probe->source == NULL || probe->source != build->source || kind == JOIN_SINGLE || kind == JOIN_MARK) {
        share->source = NULL;
        return;
    }
    share->whole_cost = cost_to_join_there(graph, tree, has_keys);
    share->columns = fmax(probe->columns + build->columns - COLUMNS_SPENT_BY_JOIN, 1);
    double sending = share->speed.round_trip + remote_cost_to_send(share->speed, tree->rows, share->columns,
                                                                   share->columns * VALUE_BYTES);
    if (share->whole_cost + sending < join_tree_cost(tree)) {
        share->finding_cost = share->whole_cost;
        share->sending_cost = sending;
        tree->fixed_cost = tree->streaming_cost = 0;
        tree->driver = tree->relations;
    }
}
