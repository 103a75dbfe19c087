/* string_agg. Every value is kept with its delimiter in front, so that states join end to end, and the first
 * delimiter is left out at the finish. */
#include "engine/functions/aggregates/pile.h"

typedef struct Joined {
    Pile text;
    uint32_t first_delimiter_length;
    bool has_value;
} Joined;

static bool update(const AggregateCall *call, const Vector *arguments, const Groups *groups, Selection live,
                   Error *error) {
    static const StringView nothing;
    Selection valid = vector_valid_rows(&arguments[0], live, call->scratch);
    for (size_t at = 0; at < valid.count; at++) {
        size_t row = selection_row(valid, at);
        Joined *joined = group_state(call, groups, row);
        const StringView *value = vector_string(&arguments[0], row);
        const StringView *delimiter =
            vector_is_null(&arguments[1], row) ? &nothing : vector_string(&arguments[1], row);
        if (!joined->has_value) {
            joined->has_value = true;
            joined->first_delimiter_length = delimiter->length;
        }
        char *room = pile_extend(&joined->text, (size_t)delimiter->length + value->length, call->heap, error);
        TRY(room);
        memcpy(mempcpy(room, string_data(delimiter), delimiter->length), string_data(value), value->length);
    }
    return true;
}

static MUST_USE bool add(const AggregateCall *call, Joined *joined, const Joined *other, Error *error) {
    if (!joined->has_value) {
        joined->has_value = other->has_value;
        joined->first_delimiter_length = other->first_delimiter_length;
    }
    return !other->has_value ||
           pile_append(&joined->text, other->text.bytes, other->text.length, call->heap, error);
}
DEFINE_COMBINE(combine, add)

static bool result_of(const AggregateCall *call, const void *state, Value *result, Error *error) {
    const Joined *joined = state;
    if (joined->has_value) {
        size_t length = joined->text.length - joined->first_delimiter_length;
        TRY(finish_check_length(length, error));
        *result = value_string(string_view(joined->text.bytes + joined->first_delimiter_length, length));
    }
    return true;
}
DEFINE_FINISH(finish, result_of)

const AggregateMethods string_agg_methods = {.state_bytes = sizeof(Joined),
                                             .depends_on_order = true,
                                             .update = update,
                                             .combine = combine,
                                             .finish = finish};
