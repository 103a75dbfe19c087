/* rank, dense_rank, percent_rank and cume_dist WITHIN GROUP: the place that one more row would take. That
 * needs no sorting, only counts of the rows before it and equal to it. */
#include "engine/functions/aggregates/methods.h"
#include "engine/vector/compare.h"

typedef struct Place {
    int64_t rows;
    int64_t before;
    int64_t peers;
} Place;

static Selection rows_where(Comparison comparison, const Vector *key, const Vector *wanted, Selection live,
                            Arena *scratch) {
    if (live.count == 0) {
        return live;
    }
    Vector holds = vector_compare(comparison, key, wanted, live, scratch);
    return vector_rows_where(&holds, true, live, scratch);
}

static void count_before(const AggregateCall *call, const Groups *groups, Selection rows) {
    FOR_EACH_LIVE_ROW(rows, row, ((Place *)group_state(call, groups, row))->before++);
}

static bool update(const AggregateCall *call, const Vector *arguments, const Groups *groups, Selection live,
                   Error *error) {
    Arena *scratch = call->scratch;
    FOR_EACH_LIVE_ROW(live, row, ((Place *)group_state(call, groups, row))->rows++);
    Selection peers = live;
    for (size_t index = 0; index < call->key_count; index++) {
        const Vector *wanted = &arguments[index];
        const Vector *key = &arguments[call->key_count + index];
        AggregateOrder order = call->order[index];
        count_before(
            call, groups,
            rows_where(order.is_descending ? COMPARE_GREATER : COMPARE_LESS, key, wanted, peers, scratch));
        Selection one_valid = vector_valid_rows(order.nulls_first ? wanted : key, peers, scratch);
        count_before(call, groups, vector_null_rows(order.nulls_first ? key : wanted, one_valid, scratch));
        peers = rows_where(COMPARE_NOT_DISTINCT, key, wanted, peers, scratch);
    }
    FOR_EACH_LIVE_ROW(peers, row, ((Place *)group_state(call, groups, row))->peers++);
    return true;
}

static bool add(const AggregateCall *call, Place *place, const Place *other, Error *error) {
    place->rows += other->rows;
    place->before += other->before;
    place->peers += other->peers;
    return true;
}
DEFINE_COMBINE(combine, add)

static bool result_of(const AggregateCall *call, const void *state, Value *result, Error *error) {
    const Place *place = state;
    if (call->variant == RANKING_PERCENT_RANK) {
        *result = value_real(place->rows == 0 ? 0 : (double)place->before / (double)place->rows);
    } else if (call->variant == RANKING_CUME_DIST) {
        *result = value_real((double)(place->before + place->peers + 1) / (double)(place->rows + 1));
    } else {
        *result = value_integer(place->before + 1);
    }
    return true;
}
DEFINE_FINISH(finish, result_of)

const AggregateMethods hypothetical_methods = {
    .state_bytes = sizeof(Place), .update = update, .combine = combine, .finish = finish};
/* A dense rank is the rank among distinct rows. */
const AggregateMethods dense_rank_methods = {
    .state_bytes = sizeof(Place), .feeding = FEED_DISTINCT, .update = update, .finish = finish};
