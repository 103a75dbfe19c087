#include "engine/types/oid_vector.h"

#include "engine/types/array_forms.h"
#include "engine/types/builtin.h"

Value oid_vector_make(TypeId id, const Value *elements, size_t count, Arena *arena) {
    TypeId element = oid_vector_element_id(id);
    if (count == 0) {
        const char empty[ARRAY_HEADER_BYTES + ARRAY_DIMENSION_BYTES] = {(char)element, 1, false,
                                                                        (char)type_info(element)->layout};
        return value_string(string_view_copy(arena, empty, sizeof empty));
    }
    return array_make(element, &(ArrayShape){.dimension_count = 1, .lengths = {(int32_t)count}}, elements,
                      arena);
}

static MUST_USE bool read_text(TypeId id, const char *text, size_t length, const Environment *environment,
                               Arena *arena, Value *value, Error *error) {
    ValueReader *read = type_info(oid_vector_element_id(id))->read_text;
    ARRAY(Value) elements = {0};
    for (reader_trim(&text, &length); length > 0; reader_trim(&text, &length)) {
        size_t word = 0;
        while (word < length && !reader_is_space(text[word])) {
            word++;
        }
        Value element;
        TRY(read(text, word, environment, arena, &element, error));
        ARRAY_PUSH(arena, &elements, element);
        text += word;
        length -= word;
    }
    *value = oid_vector_make(id, elements.items, elements.count, arena);
    return true;
}

static MUST_USE bool read_binary(TypeId id, const char *bytes, size_t length, const Environment *environment,
                                 Arena *arena, Value *value, Error *error) {
    TRY(array_read_binary(oid_vector_element_id(id), bytes, length, environment, arena, value, error));
    ArrayView array = array_view(&value->string);
    if (array.count == 0) {
        *value = oid_vector_make(id, NULL, 0, arena);
    } else if (array.shape.dimension_count != 1 || array.nulls != NULL || array.shape.lower_bounds[0] != 0) {
        FAIL(error, SQLSTATE_INVALID_BINARY_REPRESENTATION, "invalid %s data", type_info(id)->name);
    }
    return true;
}

static void write_text(const Value *value, const Environment *environment, Buffer *output) {
    ArrayView array = array_view(&value->string);
    for (size_t index = 0; index < array.count; index++) {
        Value element = array_element(&array, index);
        buffer_append(output, " ", index > 0);
        integer_write_text(&element, environment, output);
    }
}

/* Of two oidvectors the shorter comes first, whatever they hold. */
static Value oidvector_key(const Value *value, Arena *arena) {
    ArrayView array = array_view(&value->string);
    size_t size = (array.count + 1) * sizeof(uint32_t);
    char *key = arena_alloc_raw(arena, size);
    store_big32(key, (uint32_t)array.count);
    for (size_t index = 0; index < array.count; index++) {
        store_big32(key + (index + 1) * sizeof(uint32_t), (uint32_t)array_element(&array, index).integer);
    }
    return value_string(string_view(key, size));
}

#define DEFINE_VECTOR(vector, id, type_oid, make_key)                                                        \
    static MUST_USE bool vector##_read_text(const char *text, size_t length, const Environment *environment, \
                                            Arena *arena, Value *value, Error *error) {                      \
        return read_text(id, text, length, environment, arena, value, error);                                \
    }                                                                                                        \
    static MUST_USE bool vector##_read_binary(const char *bytes, size_t length,                              \
                                              const Environment *environment, Arena *arena, Value *value,    \
                                              Error *error) {                                                \
        return read_binary(id, bytes, length, environment, arena, value, error);                             \
    }                                                                                                        \
    const TypeInfo vector##_type = {                                                                         \
        .name = #vector,                                                                                     \
        .sql_name = #vector,                                                                                 \
        .oid = (type_oid),                                                                                   \
        .length = -1,                                                                                        \
        .category = 'A',                                                                                     \
        .layout = LAYOUT_STRING,                                                                             \
        .read_text = vector##_read_text,                                                                     \
        .read_binary = vector##_read_binary,                                                                 \
        .write_text = write_text,                                                                            \
        .write_binary = array_write_binary,                                                                  \
        .key = (make_key),                                                                                   \
        .key_layout = LAYOUT_STRING,                                                                         \
    }

DEFINE_VECTOR(int2vector, TYPE_INT2VECTOR, 22, array_key);
DEFINE_VECTOR(oidvector, TYPE_OIDVECTOR, 30, oidvector_key);
