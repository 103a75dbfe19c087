#include "engine/functions/aggregates/methods.h"

Selection aggregate_prepare(Vector *arguments, size_t count, bool skips_nulls, Selection live,
                            Arena *scratch) {
    for (size_t index = 0; index < count && skips_nulls; index++) {
        live = vector_valid_rows(&arguments[index], live, scratch);
    }
    for (size_t index = 0; index < count; index++) {
        arguments[index] = vector_flatten(&arguments[index], live, scratch);
    }
    return live;
}

bool finish_each(const AggregateCall *call, char *const *rows, size_t count, StateResult *function,
                 Vector *result, Error *error) {
    Type type = call->result_type;
    Vector values = vector_allocate(type, type_info(type.id)->layout, count, call->scratch);
    Value value = value_null();
    for (size_t at = 0; at < count; at++) {
        if (at == 0 || rows[at] != rows[at - 1]) {
            value = value_null();
            TRY(function(call, stored_state(call, rows[at]), &value, error));
        }
        vector_set(&values, at, &value, call->scratch);
    }
    *result = vector_narrow(&values, selection_all(count), call->scratch);
    return true;
}
