/* The scans of fragments: which keys they are promised, and when they start. */
#include "connectors/connector.h"
#include "planner/lower/lowering.h"

/* An estimate of filtered rows is often far too high, and waiting for keys in vain costs much less than
 * fetching a table for want of them. */
static const double FILTERED_KEY_SHARE = 0.01;

typedef struct FragmentInlet {
    Inlet inlet;
    Inlet *scan;
    FragmentScan *fragment;
} FragmentInlet;

static FragmentInlet *fragment_inlet(Inlet *inlet) {
    return CONTAINER_OF(inlet, FragmentInlet, inlet);
}

static Source *open_fragment(Inlet *inlet, Arena *arena, Error *error) {
    Inlet *scan = fragment_inlet(inlet)->scan;
    return scan->open(scan, arena, error);
}

static void start_fragment(Inlet *inlet) {
    fragment_scan_start(fragment_inlet(inlet)->fragment);
}

static void forgo_fragment(Inlet *inlet) {
    fragment_scan_forgo(fragment_inlet(inlet)->fragment);
}

void lower_fragment(Lowering *lowering, const ScanPlan *scan, OfferList offers, Pipeline *pipeline) {
    FragmentScan *fragment = fragment_scan_of(scan->table);
    if (fragment == NULL) {
        return;
    }
    FOR_EACH (offer, offers) {
        FOR_EACH (scanned, scan->columns) {
            if (scanned.column == offer.column && lowering->options.sends_keys) {
                fragment_scan_offer_keys(fragment, offer.column,
                                         offer.build_rows * (offer.is_selective ? FILTERED_KEY_SHARE : 1),
                                         lowering->options.ignores_key_costs);
            }
        }
    }
    if (lowering->gate != NULL) {
        fragment_scan_hold(fragment);
    }
    FragmentInlet *own = NEW(lowering->arena, FragmentInlet);
    *own = (FragmentInlet){.inlet = *pipeline->inlet, .scan = pipeline->inlet, .fragment = fragment};
    own->inlet.open = open_fragment;
    own->inlet.start = start_fragment;
    own->inlet.forgo = forgo_fragment;
    pipeline->inlet = &own->inlet;
    ARRAY_PUSH(lowering->arena, lowering->fragment_pipelines, pipeline);
}

void schedule_fragments(const Lowering *lowering) {
    FOR_EACH (pipeline, *lowering->fragment_pipelines) {
        fragment_scan_schedule(fragment_inlet(pipeline->inlet)->fragment, pipeline->prefers_order);
    }
}

static bool drops_rows(const Plan *plan) {
    if (plan->kind == PLAN_SCAN) {
        const FragmentScan *fragment = fragment_scan_of(plan->scan.table);
        return plan->scan.filters.count > 0 || (fragment != NULL && drops_rows(fragment_scan_plan(fragment)));
    }
    bool does = plan->kind == PLAN_FILTER || plan->kind == PLAN_SHARED || plan->kind == PLAN_RECURSION ||
                (plan->kind == PLAN_JOIN &&
                 join_gives_left_columns(plan->join.kind) != join_gives_right_columns(plan->join.kind));
    FOR_EACH (input, plan->inputs) {
        does = does || drops_rows(input);
    }
    return does;
}

void describe_own_offers(const Lowering *lowering, const Plan *join, const Sink *builder, OfferList on_right,
                         OfferList on_left) {
    if (!lowering->workshop.query->reads_foreign_rows) {
        return;
    }
    const Plan *right = join->inputs.items[1];
    bool is_selective = drops_rows(right);
    FOR_EACH (offer, on_right) {
        is_selective |= offer.is_selective;
    }
    for (Offer *offer = on_left.items; offer < on_left.items + on_left.count; offer++) {
        if (offer->builder == builder) {
            offer->build_rows = right->row_estimate;
            offer->is_selective = is_selective;
        }
    }
}
