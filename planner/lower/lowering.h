/* lowering.h: what the files of this folder share. Lowering a node gives the pipelines that carry its rows,
 * still open at the end. There are several after a union, or a join that gives right rows of its own;
 * whatever comes next is added to each. */
#pragma once

#include "base/map.h"
#include "engine/operators/recursion.h"
#include "planner/lower/lower.h"
#include "planner/lower/offers.h"

typedef struct Loop Loop;

/* The making of one execution: the statement's, or one run of a recursion's step. */
typedef struct Lowering {
    Arena *arena;
    Workshop workshop;
    Execution *execution;
    Execution *metered; /* the statement's, which counts for the steps too */
    Map *shared_sinks;  /* by SharedPlan */
    Loop *loop;         /* NULL for the statement's */
    LowerOptions options;
    PipelineList *fragment_pipelines; /* the statement's, in the order of lowering */
    /* While a fallback is lowered: what each pipeline begins with, and the sink that it waits for. */
    Operator *gate;
    Sink *gatekeeper;
    Error *error;
} Lowering;

/* What a top-N asks of the scan below it. */
typedef struct TopDemand {
    TopBound *bound; /* or NULL */
    ColumnId column; /* that it is on */
    bool gives_places;
    ColumnId place;                 /* the column for those */
    const PlaceList *wanted_places; /* or NULL */
    Sink *place_finder;             /* complete before those are */
} TopDemand;

/* What the nodes above ask of a node. */
typedef struct Demand {
    Bitset columns;
    OfferList offers;
    uint64_t row_limit;        /* no more than the first this many rows matter; 0 if all do */
    ExpressionList conditions; /* of the filter right above, if there is one */
    bool is_exported;          /* as in ScanRequest */
    TopDemand top;
} Demand;

/* `open` is empty at first. */
MUST_USE bool lower(Lowering *lowering, const Plan *plan, Demand demand, PipelineList *open);
/* Lowers a plan all the way into a sink, which it adds. `owner` is the node that the sink works for, or NULL.
 */
MUST_USE bool lower_into(Lowering *lowering, const Plan *plan, Demand demand, Sink *sink, const Plan *owner);
MUST_USE bool lower_into_output(Lowering *lowering, const Plan *plan, ColumnList columns);
/* The inlet may be NULL, and set later. */
Pipeline *start_pipeline(Lowering *lowering, const Plan *plan, Inlet *inlet, PipelineList *open);

void append_operator(Lowering *lowering, const Plan *plan, PipelineList pipelines, Operator *added);
void add_sink(Lowering *lowering, const Plan *plan, Sink *sink);
void close_pipelines(Lowering *lowering, PipelineList pipelines, Sink *sink);
MUST_USE bool lower_breaker(Lowering *lowering, const Plan *plan, Breaker breaker, Demand on_input,
                            PipelineList *open);
Bitset demand_wanted_of(Lowering *lowering, const Plan *plan, Demand demand);
/* The demand on the input of a node that passes its input's columns on. */
Demand demand_through(Lowering *lowering, const Plan *plan, Demand demand);

/* Sorts. The last starts the scan's request, and prepares its pipeline. */
MUST_USE bool lower_sort(Lowering *lowering, const Plan *plan, Demand demand, PipelineList *open);
TopDemand top_demand_through_project(TopDemand top, const Plan *project);
TopDemand top_demand_for_join_left(TopDemand top, const Plan *join);
ScanRequest top_demand_accept(Lowering *lowering, TopDemand top, const ScanPlan *scan, Pipeline *pipeline);

/* Fragments. The first does nothing for other scans, and the last is for when all else is done. */
void lower_fragment(Lowering *lowering, const ScanPlan *scan, OfferList offers, Pipeline *pipeline);
/* Says what to expect of those offers `on_left` that are the join's own. */
void describe_own_offers(const Lowering *lowering, const Plan *join, const Sink *builder, OfferList on_right,
                         OfferList on_left);
void schedule_fragments(const Lowering *lowering);

/* Recursion. What in a step does not depend on the work table belongs to the execution around it. */
MUST_USE bool lower_recursion(Lowering *lowering, const Plan *plan, PipelineList *open);
void lower_work_table(Lowering *lowering, const Plan *plan, PipelineList *open);
/* Whether the plan stands in a step, and is the same in every run of it. */
bool lowering_is_invariant(const Lowering *lowering, const Plan *plan);
MUST_USE bool lower_invariant(Lowering *lowering, const Plan *plan, Demand demand, PipelineList *open);
/* A join whose table is built once for all the runs. */
MUST_USE Join *lower_invariant_table(Lowering *lowering, const Plan *plan, Demand demand);
