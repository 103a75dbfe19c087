/* bit_and, bit_or and bit_xor. */
#include "engine/functions/aggregates/methods.h"

typedef struct Bits {
    int64_t bits;
    bool has_value;
} Bits;

static ALWAYS_INLINE void fold(Bits *state, int64_t bits, BitOperation operation) {
    int64_t old = state->has_value ? state->bits : operation == BITS_AND ? -1 : 0;
    state->bits = operation == BITS_AND ? old & bits : operation == BITS_OR ? old | bits : old ^ bits;
    state->has_value = true;
}

static bool update(const AggregateCall *call, const Vector *argument, const Groups *groups, Selection live,
                   Error *error) {
    const int64_t *numbers = vector_resize(argument, LAYOUT_INT64, live, call->scratch).data;
    const BitOperation operation = (BitOperation)call->variant;
    FOR_EACH_LIVE_ROW(live, row, fold(group_state(call, groups, row), numbers[row], operation));
    return true;
}

static bool add(const AggregateCall *call, Bits *state, const Bits *other, Error *error) {
    if (other->has_value) {
        fold(state, other->bits, (BitOperation)call->variant);
    }
    return true;
}
DEFINE_COMBINE(combine, add)

static bool result_of(const AggregateCall *call, const void *state, Value *result, Error *error) {
    const Bits *bits = state;
    *result = (Value){.integer = bits->bits, .is_null = !bits->has_value};
    return true;
}
DEFINE_FINISH(finish, result_of)

const AggregateMethods bit_methods = {
    .state_bytes = sizeof(Bits), .update = update, .combine = combine, .finish = finish};
