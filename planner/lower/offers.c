#include "planner/lower/offers.h"

static void add_offer(Arena *arena, OfferList *offers, Offer offer, ColumnId column) {
    offer.column = column;
    FOR_EACH (other, *offers) {
        if (other.column == column && other.keys == offer.keys) {
            return;
        }
    }
    ARRAY_PUSH(arena, offers, offer);
}

OfferList offers_through_assignments(Arena *arena, OfferList offers, AssignmentList assignments) {
    OfferList passed = {0};
    FOR_EACH (offer, offers) {
        add_offer(arena, &passed, offer, key_column_before(assignments, offer.column));
    }
    return passed;
}

OfferList offers_through_union(Arena *arena, OfferList offers, const UnionPlan *plan, size_t input) {
    OfferList passed = {0};
    FOR_EACH (offer, offers) {
        for (size_t index = 0; index < plan->columns.count; index++) {
            if (plan->columns.items[index] == offer.column) {
                add_offer(arena, &passed, offer, plan->input_columns.items[input].items[index]);
            }
        }
    }
    return passed;
}

/* Where only matches come out, an offer on the left side of an equality holds for its right side too. */
static void add_across_keys(Arena *arena, OfferList *passed, OfferList offers, const Join *join) {
    for (size_t index = 0; index < join_key_count(join); index++) {
        JoinKey key = join_key(join, index);
        if (key.left->kind != EXPRESSION_COLUMN || key.right->kind != EXPRESSION_COLUMN) {
            continue;
        }
        FOR_EACH (offer, offers) {
            if (offer.column == key.left->column) {
                add_offer(arena, passed, offer, key.right->column);
            }
        }
    }
}

OfferList offers_on_columns(Arena *arena, OfferList offers, Bitset columns) {
    OfferList passed = {0};
    FOR_EACH (offer, offers) {
        if (bitset_contains(columns, offer.column)) {
            ARRAY_PUSH(arena, &passed, offer);
        }
    }
    return passed;
}

static OfferList offers_on_input(Arena *arena, OfferList offers, const Plan *input) {
    return offers.count == 0 ? offers : offers_on_columns(arena, offers, plan_output_columns(arena, input));
}

OfferList offers_for_join_left(Arena *arena, OfferList offers, ExpressionList conditions_above,
                               const Plan *plan, Join *join) {
    JoinKind kind = plan->join.kind;
    OfferList passed = {0};
    if (kind != JOIN_RIGHT && kind != JOIN_FULL) {
        passed = offers_on_input(arena, offers, plan->inputs.items[0]);
    }
    /* No need to go across the keys: the right input is filtered, and the join's own filters say more. */
    RuntimeFilterList own = join_left_filters(join, plan, conditions_above);
    FOR_EACH (filter, own) {
        add_offer(arena, &passed, (Offer){.keys = filter->keys, .builder = join_build_sink(join)},
                  filter->column);
    }
    return passed;
}

OfferList offers_for_join_right(Arena *arena, OfferList offers, const Plan *plan, Join *join) {
    JoinKind kind = plan->join.kind;
    OfferList passed = {0};
    if (kind != JOIN_LEFT && kind != JOIN_FULL && kind != JOIN_SINGLE) {
        passed = offers_on_input(arena, offers, plan->inputs.items[1]);
    }
    if (kind == JOIN_INNER || kind == JOIN_SEMI) {
        add_across_keys(arena, &passed, offers, join);
    }
    return passed;
}

RuntimeFilterList offers_accept(Arena *arena, OfferList offers, ScanColumnList columns, double row_estimate,
                                Pipeline *pipeline) {
    RuntimeFilterList filters = {0};
    FOR_EACH (offer, offers) {
        FOR_EACH (scanned, columns) {
            if (scanned.column != offer.column) {
                continue;
            }
            offer.keys->largest_target_rows = GREATER(offer.keys->largest_target_rows, row_estimate);
            RuntimeFilter *filter = NEW(arena, RuntimeFilter);
            *filter = (RuntimeFilter){.column = offer.column, .keys = offer.keys};
            ARRAY_PUSH(arena, &filters, filter);
            ARRAY_PUSH(arena, &pipeline->awaited, offer.builder);
        }
    }
    return filters;
}
