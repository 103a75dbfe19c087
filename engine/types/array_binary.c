/* array_binary.c: the binary form of arrays. It is 32-bit numbers for the dimension count, whether there
 * are nulls, the element's oid and each dimension's length and lower bound, and then the elements, each
 * after its length. */
#include "base/arena_meter.h"
#include "engine/types/array_forms.h"
#include "engine/types/builtin.h"

enum {
    /* Oids from here up differ between servers, so a client cannot be held to them. */
    FIRST_UNSTABLE_OID = 10000
};

typedef struct Input {
    const char *next;
    size_t left;
} Input;

static MUST_USE bool take_number(Input *input, int32_t *number, Error *error) {
    TRY(reader_check_length(LESSER(input->left, sizeof *number), sizeof *number, error));
    *number = (int32_t)load_big32(input->next);
    input->next += sizeof *number;
    input->left -= sizeof *number;
    return true;
}

static MUST_USE bool check_element_oid(uint32_t oid, TypeId element, Error *error) {
    const TypeInfo *expected = type_info(element);
    if (oid != expected->oid && oid < FIRST_UNSTABLE_OID) {
        TypeId given = type_find_by_oid(oid);
        FAIL(error, SQLSTATE_DATATYPE_MISMATCH,
             "binary data has array element type %u (%s) instead of expected %u (%s)", oid,
             given == TYPE_NONE ? "???" : type_info(given)->sql_name, expected->oid, expected->sql_name);
    }
    return true;
}

static MUST_USE bool take_shape(Input *input, TypeId element, ArrayShape *shape, Error *error) {
    TRY(take_number(input, &shape->dimension_count, error));
    if (shape->dimension_count < 0) {
        FAIL(error, SQLSTATE_INVALID_BINARY_REPRESENTATION, "invalid number of dimensions: %d",
             shape->dimension_count);
    }
    int32_t flags = 0;
    TRY(array_check_dimension_count(shape->dimension_count, error) && take_number(input, &flags, error));
    if (flags != 0 && flags != 1) {
        FAIL(error, SQLSTATE_INVALID_BINARY_REPRESENTATION, "invalid array flags");
    }
    int32_t oid = 0;
    TRY(take_number(input, &oid, error) && check_element_oid((uint32_t)oid, element, error));
    for (int dimension = 0; dimension < shape->dimension_count; dimension++) {
        TRY(take_number(input, &shape->lengths[dimension], error));
        TRY(take_number(input, &shape->lower_bounds[dimension], error));
    }
    return array_shape_check(shape, error);
}

static MUST_USE bool take_element(Input *input, TypeId type, const Environment *environment, Arena *arena,
                                  Value *element, Error *error) {
    int32_t length = 0;
    TRY(take_number(input, &length, error));
    *element = (Value){.is_null = length == -1};
    if (element->is_null) {
        return true;
    }
    if ((size_t)length > input->left) {
        FAIL(error, SQLSTATE_INVALID_BINARY_REPRESENTATION, "insufficient data left in message");
    }
    TRY(type_info(type)->read_binary(input->next, (size_t)length, environment, arena, element, error));
    input->next += length;
    input->left -= (size_t)length;
    return true;
}

bool array_read_binary(TypeId element, const char *bytes, size_t length, const Environment *environment,
                       Arena *arena, Value *value, Error *error) {
    Input input = {.next = bytes, .left = length};
    ArrayShape shape = {0};
    TRY(take_shape(&input, element, &shape, error));
    size_t count = array_shape_count(&shape);
    /* The count is only a claim. Each element takes four bytes at least, so the input ends before this does.
     */
    size_t most = LESSER(count, input.left / sizeof(int32_t));
    TRY(arena_check_room(arena, 2 * most * sizeof(Value), error));
    Value *elements = NEW_RAW_ARRAY(arena, Value, most);
    for (size_t index = 0; index < count; index++) {
        TRY(take_element(&input, element, environment, arena, &elements[index], error));
    }
    *value = array_make(element, &shape, elements, arena);
    return reader_check_length(input.left, 0, error);
}

void array_write_binary(const Value *value, const Environment *environment, Buffer *output) {
    ArrayView array = array_view(&value->string);
    buffer_append_big32(output, (uint32_t)array.shape.dimension_count);
    buffer_append_big32(output, array.nulls != NULL);
    buffer_append_big32(output, type_info(array.element)->oid);
    for (int dimension = 0; dimension < array.shape.dimension_count; dimension++) {
        buffer_append_big32(output, (uint32_t)array.shape.lengths[dimension]);
        buffer_append_big32(output, (uint32_t)array.shape.lower_bounds[dimension]);
    }
    for (size_t index = 0; index < array.count; index++) {
        Value element = array_element(&array, index);
        packed_write_binary(array.element, &element, environment, output);
    }
}
