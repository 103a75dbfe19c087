#include "engine/types/array.h"

#include "engine/types/digits.h"

bool array_shape_equal(const ArrayShape *left, const ArrayShape *right) {
    bool is_equal = left->dimension_count == right->dimension_count;
    for (int dimension = 0; is_equal && dimension < left->dimension_count; dimension++) {
        is_equal = left->lengths[dimension] == right->lengths[dimension] &&
                   left->lower_bounds[dimension] == right->lower_bounds[dimension];
    }
    return is_equal;
}

bool array_check_dimension_count(int64_t count, Error *error) {
    if (count > ARRAY_MAXIMUM_DIMENSIONS) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
             "number of array dimensions (%lld) exceeds the maximum allowed (%d)", (long long)count,
             ARRAY_MAXIMUM_DIMENSIONS);
    }
    return true;
}

bool array_shape_check(const ArrayShape *shape, Error *error) {
    int32_t count = 1;
    bool is_too_large = false;
    for (int dimension = 0; dimension < shape->dimension_count; dimension++) {
        is_too_large |= shape->lengths[dimension] < 0;
        is_too_large |= __builtin_mul_overflow(count, shape->lengths[dimension], &count);
    }
    if (is_too_large || count > ARRAY_MAXIMUM_ELEMENTS) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "array size exceeds the maximum allowed (%d)",
             ARRAY_MAXIMUM_ELEMENTS);
    }
    for (int dimension = 0; dimension < shape->dimension_count; dimension++) {
        if ((int64_t)shape->lower_bounds[dimension] + shape->lengths[dimension] > INT32_MAX) {
            FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "array lower bound is too large: %d",
                 shape->lower_bounds[dimension]);
        }
    }
    return true;
}

void array_shape_write(const ArrayShape *shape, Buffer *output) {
    for (int dimension = 0; dimension < shape->dimension_count; dimension++) {
        int32_t lower = shape->lower_bounds[dimension];
        buffer_append_byte(output, '[');
        digits_append_signed(lower, output);
        buffer_append_byte(output, ':');
        digits_append_signed(lower + shape->lengths[dimension] - 1, output);
        buffer_append_byte(output, ']');
    }
}

static bool any_is_null(const Value *elements, size_t count) {
    bool has_nulls = false;
    for (size_t index = 0; index < count; index++) {
        has_nulls |= elements[index].is_null;
    }
    return has_nulls;
}

size_t array_measure(TypeId element, const ArrayShape *shape, const Value *elements) {
    size_t count = array_shape_count(shape);
    if (count == 0) {
        return ARRAY_HEADER_BYTES;
    }
    size_t size = ARRAY_HEADER_BYTES + (size_t)shape->dimension_count * ARRAY_DIMENSION_BYTES;
    size += any_is_null(elements, count) ? array_null_bitmap_bytes(count) : 0;
    Layout layout = type_info(element)->layout;
    if (layout != LAYOUT_STRING) {
        return size + count * layout_bytes(layout);
    }
    for (size_t index = 0; index < count; index++) {
        size += elements[index].is_null ? 0 : elements[index].string.length;
    }
    return size + count * sizeof(uint32_t);
}

/* Each of these returns the place after what it wrote. */

static char *store_nulls(char *place, const Value *elements, size_t count) {
    uint8_t *bits = memset(place, 0, array_null_bitmap_bytes(count));
    for (size_t index = 0; index < count; index++) {
        bits[index / 8] |= (uint8_t)(elements[index].is_null << (index % 8));
    }
    return place + array_null_bitmap_bytes(count);
}

static char *store_fixed(char *place, Layout layout, const Value *elements, size_t count) {
    static const Value zero;
    for (size_t index = 0; index < count; index++) {
        packed_store(layout, elements[index].is_null ? &zero : &elements[index], place);
        place += layout_bytes(layout);
    }
    return place;
}

static char *store_strings(char *place, const Value *elements, size_t count) {
    char *bytes = place + count * sizeof(uint32_t);
    uint32_t end = 0;
    for (size_t index = 0; index < count; index++) {
        if (!elements[index].is_null) {
            const StringView *string = &elements[index].string;
            memcpy(bytes + end, string_data(string), string->length);
            end += string->length;
        }
        place = mempcpy(place, &end, sizeof end);
    }
    return bytes + end;
}

StringView array_store(char *place, TypeId element, const ArrayShape *shape, const Value *elements) {
    size_t count = array_shape_count(shape);
    int dimension_count = count == 0 ? 0 : shape->dimension_count;
    bool has_nulls = any_is_null(elements, count);
    Layout layout = type_info(element)->layout;
    const uint8_t header[ARRAY_HEADER_BYTES] = {(uint8_t)element, (uint8_t)dimension_count, has_nulls,
                                                (uint8_t)layout};
    char *next = mempcpy(place, header, sizeof header);
    for (int dimension = 0; dimension < dimension_count; dimension++) {
        next = mempcpy(next, &shape->lengths[dimension], sizeof(int32_t));
        next = mempcpy(next, &shape->lower_bounds[dimension], sizeof(int32_t));
    }
    next = has_nulls ? store_nulls(next, elements, count) : next;
    next = layout == LAYOUT_STRING ? store_strings(next, elements, count)
                                   : store_fixed(next, layout, elements, count);
    return string_view(place, (size_t)(next - place));
}

Value array_make(TypeId element, const ArrayShape *shape, const Value *elements, Arena *arena) {
    char *place = arena_alloc_raw(arena, array_measure(element, shape, elements));
    return value_string(array_store(place, element, shape, elements));
}

Value *array_unpack(const ArrayView *array, Value *elements) {
    for (size_t index = 0; index < array->count; index++) {
        array_load(array, index, &elements[index]);
    }
    return elements + array->count;
}
