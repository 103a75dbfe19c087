/* building.c: what makes an array out of elements and other arrays. */
#include "engine/functions/array/forms.h"
#include "engine/functions/array/workspace.h"

/* A null array counts as an empty one. */
static ALWAYS_INLINE ArrayView view_or_empty(const Value *array) {
    static const StringView empty = {.length = ARRAY_HEADER_BYTES};
    return array_view(array->is_null ? &empty : &array->string);
}

/* The shape of `count` arrays of the inner shape, which has room for another dimension. */
static ArrayShape shape_stacked(const ArrayShape *inner, size_t count) {
    ArrayShape shape = array_shape_list(count);
    for (int dimension = 0; dimension < inner->dimension_count; dimension++) {
        shape.lengths[shape.dimension_count] = inner->lengths[dimension];
        shape.lower_bounds[shape.dimension_count++] = inner->lower_bounds[dimension];
    }
    return shape;
}

static MUST_USE bool give_joined(const Call *call, const ArrayShape *shape, const Value *arrays,
                                 Value *result, Error *error) {
    TRY(array_shape_check(shape, error));
    Value *elements = workspace_values(call, array_shape_count(shape), error);
    TRY(elements);
    Value *next = elements;
    for (size_t index = 0; index < call->argument_count; index++) {
        ArrayView array = view_or_empty(&arrays[index]);
        next = array_unpack(&array, next);
    }
    return array_give(call, shape, elements, result, error);
}

static MUST_USE bool stack_arrays(const Call *call, const Value *arguments, Value *result, Error *error) {
    ArrayShape inner = view_or_empty(&arguments[0]).shape;
    TRY(array_check_dimension_count(inner.dimension_count + 1, error));
    for (size_t index = 1; index < call->argument_count; index++) {
        ArrayShape other = view_or_empty(&arguments[index]).shape;
        if (!array_shape_equal(&inner, &other)) {
            FAIL(error, SQLSTATE_ARRAY_SUBSCRIPT_ERROR,
                 "multidimensional arrays must have array expressions with matching dimensions");
        }
    }
    ArrayShape shape = shape_stacked(&inner, inner.dimension_count == 0 ? 0 : call->argument_count);
    return give_joined(call, &shape, arguments, result, error);
}

static MUST_USE bool list_elements(const Call *call, const Value *arguments, Value *result, Error *error) {
    ArrayShape shape = array_shape_list(call->argument_count);
    return array_give(call, &shape, arguments, result, error);
}

/* Whether the arrays differ only in their elements' slots: these have one width, and none is null. */
static bool makes_uniform_lists(const Call *call) {
    for (size_t index = 0; index < call->argument_count; index++) {
        TRY(call->arguments[index].validity == NULL);
    }
    return type_info(type_element_id(call->result_type.id))->layout != LAYOUT_STRING;
}

/* Copies of an array of zeros, whose slots are then filled an argument at a time. */
static MUST_USE bool list_uniformly(const Call *call, Vector *result, Error *error) {
    TypeId element = type_element_id(call->result_type.id);
    Layout layout = type_info(element)->layout;
    ArrayShape shape = array_shape_list(call->argument_count);
    Value blank =
        array_make(element, &shape, NEW_ARRAY(call->scratch, Value, call->argument_count), call->scratch);
    const size_t size = blank.string.length;
    const size_t width = layout_bytes(layout);
    char *arrays = kernel_allocate_string(call, size * call->live.extent, error);
    TRY(arrays);
    FOR_EACH_LIVE_ROW(call->live, row, memcpy(arrays + row * size, string_data(&blank.string), size));
    for (size_t index = 0; index < call->argument_count; index++) {
        const Operand operand = kernel_operand(call, index, layout);
        char *slots = arrays + size - (call->argument_count - index) * width;
        FOR_EACH_LIVE_ROW(call->live, row,
                          value_move(slots + row * size,
                                     (const char *)operand.values + (row & operand.row_mask) * width, width));
    }
    StringView *views = kernel_allocate_result(call, LAYOUT_STRING, result);
    FOR_EACH_LIVE_ROW(call->live, row, views[row] = string_view_padded(arrays + row * size, size));
    return true;
}

static MUST_USE bool constructor_kernel(const Call *call, Vector *result, Error *error) {
    bool stacks = call->argument_count > 0 && type_is_array(call->arguments[0].type.id);
    if (!stacks && makes_uniform_lists(call)) {
        return list_uniformly(call, result, error);
    }
    return kernel_map_values(call, stacks ? stack_arrays : list_elements, result, error);
}

const Function array_constructor_function = {.name = "ARRAY",
                                             .arguments = {TYPE_ANY},
                                             .result = TYPE_ANY,
                                             .is_variadic = true,
                                             .accepts_nulls = true,
                                             .kernel = constructor_kernel};

static MUST_USE bool add_element(const Call *call, const Value *list, const Value *element, bool is_first,
                                 Value *result, Error *error) {
    ArrayView array = view_or_empty(list);
    if (array.shape.dimension_count > 1) {
        FAIL(error, SQLSTATE_DATA_EXCEPTION, "argument must be empty or one-dimensional array");
    }
    ArrayShape shape = array_shape_list(array.count + 1);
    shape.lower_bounds[0] = array.shape.dimension_count == 0 ? 1 : array.shape.lower_bounds[0];
    if (is_first && shape.lower_bounds[0] == INT32_MIN) {
        FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "integer out of range");
    }
    Value *elements = workspace_values(call, array.count + 1, error);
    TRY(elements);
    array_unpack(&array, elements + is_first);
    elements[is_first ? 0 : array.count] = *element;
    return array_give(call, &shape, elements, result, error);
}

static MUST_USE bool append(const Call *call, const Value *arguments, Value *result, Error *error) {
    return add_element(call, &arguments[0], &arguments[1], false, result, error);
}
DEFINE_VALUE_KERNEL(append_kernel, append)

static MUST_USE bool prepend(const Call *call, const Value *arguments, Value *result, Error *error) {
    return add_element(call, &arguments[1], &arguments[0], true, result, error);
}
DEFINE_VALUE_KERNEL(prepend_kernel, prepend)

/* The arrays join along the first dimension of the deeper one. The other has as many dimensions, or is
 * one more row of it. */
static MUST_USE bool concatenated_shape(const ArrayShape *left, const ArrayShape *right, ArrayShape *shape,
                                        Error *error) {
    bool is_left_deeper = left->dimension_count >= right->dimension_count;
    *shape = is_left_deeper ? *left : *right;
    const ArrayShape *other = is_left_deeper ? right : left;
    int gap = shape->dimension_count - other->dimension_count;
    ArrayShape rows = gap == 0 ? *other : shape_stacked(other, 1);
    int32_t row_count = rows.lengths[0];
    rows.lengths[0] = shape->lengths[0];
    rows.lower_bounds[0] = shape->lower_bounds[0];
    if (array_shape_equal(shape, &rows)) {
        shape->lengths[0] += row_count;
        return true;
    }
    error_set(error, SQLSTATE_ARRAY_SUBSCRIPT_ERROR, "cannot concatenate incompatible arrays");
    if (gap > 1) {
        error_set_detail(error, "Arrays of %d and %d dimensions are not compatible for concatenation.",
                         left->dimension_count, right->dimension_count);
    } else {
        error_set_detail(error, "Arrays with differing %sdimensions are not compatible for concatenation.",
                         gap == 0 ? "element " : "");
    }
    return false;
}

static MUST_USE bool concatenate(const Call *call, const Value *arguments, Value *result, Error *error) {
    ArrayView left = view_or_empty(&arguments[0]);
    ArrayView right = view_or_empty(&arguments[1]);
    if (left.shape.dimension_count == 0 || right.shape.dimension_count == 0) {
        *result = arguments[arguments[0].is_null || right.shape.dimension_count > 0];
        return true;
    }
    ArrayShape shape;
    TRY(concatenated_shape(&left.shape, &right.shape, &shape, error));
    return give_joined(call, &shape, arguments, result, error);
}
DEFINE_VALUE_KERNEL(concatenate_kernel, concatenate)

static MUST_USE bool reject_subscripts(const char *detail, Error *error) {
    error_set(error, SQLSTATE_ARRAY_SUBSCRIPT_ERROR, "wrong number of array subscripts");
    error_set_detail(error, "%s", detail);
    return false;
}

/* An integer for each dimension. */
static MUST_USE bool read_per_dimension(const Value *list, int32_t *numbers, size_t *count, Error *error) {
    ArrayView array = array_view(&list->string);
    TRY(array.shape.dimension_count <= 1 ||
        reject_subscripts("Dimension array must be one dimensional.", error));
    if (array.nulls != NULL) {
        FAIL(error, SQLSTATE_NULL_VALUE_NOT_ALLOWED, "dimension values cannot be null");
    }
    *count = array.count;
    for (size_t index = 0; index < array.count && index < ARRAY_MAXIMUM_DIMENSIONS; index++) {
        numbers[index] = (int32_t)array_element(&array, index).integer;
    }
    return true;
}

static MUST_USE bool fill(const Call *call, const Value *arguments, Value *result, Error *error) {
    if (arguments[1].is_null || arguments[call->argument_count - 1].is_null) {
        FAIL(error, SQLSTATE_NULL_VALUE_NOT_ALLOWED, "dimension array or low bound array cannot be null");
    }
    ArrayShape shape = {.lower_bounds = {1, 1, 1, 1, 1, 1}};
    size_t dimension_count = 0;
    TRY(read_per_dimension(&arguments[1], shape.lengths, &dimension_count, error));
    TRY(array_check_dimension_count((int64_t)dimension_count, error));
    size_t bound_count = dimension_count;
    TRY(call->argument_count == 2 ||
        read_per_dimension(&arguments[2], shape.lower_bounds, &bound_count, error));
    TRY(bound_count == dimension_count ||
        reject_subscripts("Low bound array has different size than dimensions array.", error));
    shape.dimension_count = (int)dimension_count;
    TRY(array_shape_check(&shape, error));
    size_t count = array_shape_count(&shape);
    Value *elements = workspace_values(call, count, error);
    TRY(elements);
    for (size_t index = 0; index < count; index++) {
        elements[index] = arguments[0];
    }
    return array_give(call, &shape, elements, result, error);
}
DEFINE_VALUE_KERNEL(fill_kernel, fill)

#define JOINING_FUNCTIONS(name, kernel, left, right)                          \
    NULL_TAKING_FUNCTION(name, TYPE_ANYCOMPATIBLEARRAY, kernel, left, right), \
        NULL_TAKING_FUNCTION("||", TYPE_ANYCOMPATIBLEARRAY, kernel, left, right)

static const Function functions[] = {
    JOINING_FUNCTIONS("array_append", append_kernel, TYPE_ANYCOMPATIBLEARRAY, TYPE_ANYCOMPATIBLE),
    JOINING_FUNCTIONS("array_prepend", prepend_kernel, TYPE_ANYCOMPATIBLE, TYPE_ANYCOMPATIBLEARRAY),
    JOINING_FUNCTIONS("array_cat", concatenate_kernel, TYPE_ANYCOMPATIBLEARRAY, TYPE_ANYCOMPATIBLEARRAY),
    NULL_TAKING_FUNCTION("array_fill", TYPE_ANYARRAY, fill_kernel, TYPE_ANYELEMENT, ARRAY_OF(TYPE_INTEGER)),
    NULL_TAKING_FUNCTION("array_fill", TYPE_ANYARRAY, fill_kernel, TYPE_ANYELEMENT, ARRAY_OF(TYPE_INTEGER),
                         ARRAY_OF(TYPE_INTEGER)),
};

const FunctionTable array_building_functions = FUNCTION_TABLE(functions);
