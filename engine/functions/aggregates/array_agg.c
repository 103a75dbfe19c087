/* array_agg. The state is a list of values, each a byte that says whether it is null and then, if not, its
 * bytes in the type's layout; a string has its length in front. */
#include "engine/functions/aggregates/pile.h"
#include "engine/types/array.h"

enum {
    LARGE_GROUP_VALUES = 32
};

typedef struct Gathered {
    Pile values;
    size_t count;
} Gathered;

static inline MUST_USE bool gather(Gathered *gathered, const Vector *values, size_t row, Heap *heap,
                                   Error *error) {
    bool is_null = vector_is_null(values, row);
    bool is_string = !is_null && values->layout == LAYOUT_STRING;
    size_t size = layout_bytes(values->layout);
    const void *slot = (const char *)values->data + row * size;
    const StringView *string = slot;
    size_t length = is_null ? 0 : is_string ? sizeof string->length + string->length : size;
    char *room = pile_extend(&gathered->values, 1 + length, heap, error);
    TRY(room);
    gathered->count++;
    *room++ = (char)is_null;
    if (is_string) {
        memcpy(mempcpy(room, &string->length, sizeof string->length), string_data(string), string->length);
    } else if (!is_null) {
        value_move(room, slot, size);
    }
    return true;
}

static bool update(const AggregateCall *call, const Vector *argument, const Groups *groups, Selection live,
                   Error *error) {
    Vector values = vector_expand(argument, live, call->scratch);
    FOR_EACH_LIVE_ROW(live, row,
                      TRY(gather(group_state(call, groups, row), &values, row, call->heap, error)));
    return true;
}

static MUST_USE bool add(const AggregateCall *call, Gathered *gathered, const Gathered *other, Error *error) {
    gathered->count += other->count;
    return other->count == 0 ||
           pile_append(&gathered->values, other->values.bytes, other->values.length, call->heap, error);
}
DEFINE_COMBINE(combine, add)

/* `work` is the same call, with an arena for what is needed only until the result is made. */
typedef bool ArrayMaker(const AggregateCall *call, const AggregateCall *work, const Gathered *gathered,
                        Value *result, Error *error);

/* Unpacked values are many times the size of the result, so those of large groups must not pile up. */
static MUST_USE bool make_result(const AggregateCall *call, const Gathered *gathered, ArrayMaker *make,
                                 Value *result, Error *error) {
    if (gathered->count < LARGE_GROUP_VALUES) {
        return gathered->count == 0 || make(call, call, gathered, result, error);
    }
    AggregateCall work = *call;
    work.scratch = arena_create();
    bool is_made = make(call, &work, gathered, result, error);
    arena_destroy(work.scratch);
    return is_made;
}

static MUST_USE Value *unpack(const AggregateCall *call, const Gathered *gathered, Error *error) {
    Layout layout = type_info(call->argument_type.id)->layout;
    Value *values = finish_allocate(call, gathered->count * sizeof *values, error);
    TRY(values);
    const char *place = gathered->values.bytes;
    for (size_t index = 0; index < gathered->count; index++) {
        if (*place++) {
            values[index] = value_null();
        } else if (layout == LAYOUT_STRING) {
            uint32_t length = 0;
            memcpy(&length, place, sizeof length);
            values[index] = value_string(string_view(place + sizeof length, length));
            place += sizeof length + length;
        } else {
            values[index] = packed_load(layout, place);
            place += layout_bytes(layout);
        }
    }
    return values;
}

static bool make_list(const AggregateCall *call, const AggregateCall *work, const Gathered *gathered,
                      Value *result, Error *error) {
    ArrayShape shape = array_shape_list(gathered->count);
    const Value *elements = unpack(work, gathered, error);
    return elements != NULL && finish_make_array(call, &shape, elements, result, error);
}

static bool list_of(const AggregateCall *call, const void *state, Value *result, Error *error) {
    return make_result(call, state, make_list, result, error);
}
DEFINE_FINISH(finish_list, list_of)

/* The shape that every one of the arrays has. */
static MUST_USE bool common_shape(const Value *arrays, size_t count, ArrayShape *shape, Error *error) {
    for (size_t index = 0; index < count; index++) {
        if (arrays[index].is_null) {
            FAIL(error, SQLSTATE_NULL_VALUE_NOT_ALLOWED, "cannot accumulate null arrays");
        }
        ArrayView array = array_view(&arrays[index].string);
        if (index == 0) {
            if (array.count == 0) {
                FAIL(error, SQLSTATE_ARRAY_SUBSCRIPT_ERROR, "cannot accumulate empty arrays");
            }
            *shape = array.shape;
            TRY(array_check_dimension_count(shape->dimension_count + 1, error));
        } else if (!array_shape_equal(shape, &array.shape)) {
            FAIL(error, SQLSTATE_ARRAY_SUBSCRIPT_ERROR,
                 "cannot accumulate arrays of different dimensionality");
        }
    }
    return true;
}

/* Arrays are stacked into one with another dimension. */
static bool make_stack(const AggregateCall *call, const AggregateCall *work, const Gathered *gathered,
                       Value *result, Error *error) {
    const Value *arrays = unpack(work, gathered, error);
    ArrayShape inner = {0};
    TRY(arrays != NULL && common_shape(arrays, gathered->count, &inner, error));
    ArrayShape shape = array_shape_list(gathered->count);
    for (int dimension = 0; dimension < inner.dimension_count; dimension++) {
        shape.lengths[shape.dimension_count] = inner.lengths[dimension];
        shape.lower_bounds[shape.dimension_count++] = inner.lower_bounds[dimension];
    }
    TRY(array_shape_check(&shape, error));
    Value *elements = finish_allocate(work, array_shape_count(&shape) * sizeof *elements, error);
    TRY(elements);
    Value *place = elements;
    for (size_t index = 0; index < gathered->count; index++) {
        ArrayView array = array_view(&arrays[index].string);
        place = array_unpack(&array, place);
    }
    return finish_make_array(call, &shape, elements, result, error);
}

static bool stack_of(const AggregateCall *call, const void *state, Value *result, Error *error) {
    return make_result(call, state, make_stack, result, error);
}
DEFINE_FINISH(finish_stack, stack_of)

const AggregateMethods array_agg_methods = {.state_bytes = sizeof(Gathered),
                                            .depends_on_order = true,
                                            .update = update,
                                            .combine = combine,
                                            .finish = finish_list};
const AggregateMethods array_stack_methods = {.state_bytes = sizeof(Gathered),
                                              .depends_on_order = true,
                                              .update = update,
                                              .combine = combine,
                                              .finish = finish_stack};
