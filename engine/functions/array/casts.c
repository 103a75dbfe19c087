#include "engine/functions/array/casts.h"

#include "engine/functions/array/workspace.h"
#include "engine/types/oid_vector.h"

static Type source_type(const Call *call) {
    Type type = call->arguments[0].type;
    type.id = oid_vector_as_array(type.id);
    return type;
}

/* Replaces at most BATCH_ROWS elements by what their own cast makes of them. */
static MUST_USE bool cast_elements(const Call *call, Value *elements, size_t count, Error *error) {
    Type from = type_element_of(source_type(call));
    Vector input = vector_allocate(from, type_info(from.id)->layout, count, call->scratch);
    for (size_t index = 0; index < count; index++) {
        vector_set(&input, index, &elements[index], call->scratch);
    }
    Call cast = *call;
    cast.result_type = type_element_of(call->result_type);
    cast.function = cast_find(from.id, cast.result_type.id, CAST_EXPLICIT);
    cast.arguments = &input;
    cast.live = vector_valid_rows(&input, selection_all(count), call->scratch);
    cast.state = &workspace_of(call)->own;
    if (cast.live.count > 0) {
        Vector output;
        input = vector_narrow(&input, cast.live, call->scratch);
        TRY(cast.function->kernel(&cast, &output, error));
        vector_set_type(&output, cast.result_type);
        FOR_EACH_LIVE_ROW(cast.live, index, elements[index] = vector_get(&output, index, call->scratch));
    }
    return true;
}

/* The elements of all the rows are cast together, so that short arrays still make full vectors. */
static MUST_USE bool array_cast_kernel(const Call *call, Vector *result, Error *error) {
    const Vector *arrays = &call->arguments[0];
    if (source_type(call).id == call->result_type.id && call->result_type.modifier == NO_MODIFIER) {
        return identity_kernel(call, result, error);
    }
    size_t count = 0;
    FOR_EACH_LIVE_ROW(call->live, row, count += array_view(vector_string(arrays, row)).count);
    Value *elements = workspace_values(call, count, error);
    TRY(elements);
    Value *next = elements;
    FOR_EACH_LIVE_ROW(call->live, row, {
        ArrayView array = array_view(vector_string(arrays, row));
        next = array_unpack(&array, next);
    });
    for (size_t first = 0; first < count; first += BATCH_ROWS) {
        TRY(cast_elements(call, elements + first, LESSER(count - first, BATCH_ROWS), error));
    }
    TypeId element = type_element_id(call->result_type.id);
    StringView *results = kernel_allocate_result(call, LAYOUT_STRING, result);
    FOR_EACH_LIVE_ROW(call->live, row, {
        ArrayView array = array_view(vector_string(arrays, row));
        TRY(kernel_make_array(call, element, &array.shape, elements, &results[row], error));
        elements += array.count;
    });
    return true;
}

const Function *array_cast_find(TypeId from, TypeId to, CastContext context) {
    static const Function immutable = FUNCTION("cast", TYPE_ANY, array_cast_kernel, TYPE_ANYARRAY);
    static const Function stable = STABLE_FUNCTION("cast", TYPE_ANY, array_cast_kernel, TYPE_ANYARRAY);
    const Function *of_elements = cast_find(type_element_id(from), type_element_id(to), context);
    TRY(of_elements);
    return of_elements->volatility == VOLATILITY_IMMUTABLE ? &immutable : &stable;
}

/* Reading takes many times the room of its result, so only that is kept. */
static MUST_USE bool read_array(const Call *call, StringView text, StringView *result, Error *error) {
    Value array;
    ValueReader *read = type_info(call->result_type.id)->read_text;
    TRY(read(string_data(&text), text.length, call->environment, workspace_fresh_arena(call), &array, error));
    return kernel_copy_string(call, string_data(&array.string), array.string.length, result, error);
}
DEFINE_UNARY_KERNEL(read_kernel, read_array, StringView, StringView)

bool array_from_string_kernel(const Call *call, Vector *result, Error *error) {
    Vector unfitted;
    TRY(read_kernel(call, &unfitted, error));
    unfitted.type.modifier = NO_MODIFIER;
    Call fitting = *call;
    fitting.arguments = &unfitted;
    return array_cast_kernel(&fitting, result, error);
}
