/* array_type.c: the rows of the array types, and their order. */
#include "engine/types/array_forms.h"
#include "engine/types/builtin.h"

static char *write_ordered(int32_t number, char *place) {
    store_big32(place, (uint32_t)number ^ 1U << 31);
    return place + sizeof number;
}

/* Each of these two allocates the key, with room for `extra` bytes after the elements, and returns their end.
 */

static char *write_integer_keys(const ArrayView *array, size_t extra, Arena *arena, char **key) {
    size_t width = layout_bytes(array->layout);
    char *next = *key = arena_alloc_raw(arena, array->count * (1 + width) + PACKED_KEY_SLACK + extra);
    for (size_t index = 0; index < array->count; index++) {
        Value element;
        packed_load_into(array->layout, array->slots + index * width, &element);
        *next++ = PACKED_KEY_VALUE;
        next = packed_integer_key_write(element.integer, width, next);
    }
    return next;
}

static char *write_any_keys(const ArrayView *array, size_t extra, Arena *arena, char **key) {
    const TypeInfo *type = type_info(array->element);
    size_t size = extra;
    Value *keys = NEW_RAW_ARRAY(arena, Value, array->count);
    for (size_t index = 0; index < array->count; index++) {
        array_load(array, index, &keys[index]);
        packed_make_key(type, &keys[index], arena);
        size += packed_key_bytes(type, &keys[index]);
    }
    char *next = *key = arena_alloc_raw(arena, size);
    for (size_t index = 0; index < array->count; index++) {
        next = packed_key_write(type, &keys[index], next);
    }
    return next;
}

/* Arrays are ordered by their elements, and only then by their shapes. */
Value array_key(const Value *value, Arena *arena) {
    ArrayView array = array_view(&value->string);
    size_t shape_bytes = 2 + ARRAY_DIMENSION_BYTES * (size_t)array.shape.dimension_count;
    bool is_plain =
        layout_is_integer(array.layout) && array.nulls == NULL && type_info(array.element)->key == NULL;
    char *bytes;
    char *next = is_plain ? write_integer_keys(&array, shape_bytes, arena, &bytes)
                          : write_any_keys(&array, shape_bytes, arena, &bytes);
    *next++ = PACKED_KEY_END;
    *next++ = (char)array.shape.dimension_count;
    for (int dimension = 0; dimension < array.shape.dimension_count; dimension++) {
        next = write_ordered(array.shape.lengths[dimension], next);
    }
    for (int dimension = 0; dimension < array.shape.dimension_count; dimension++) {
        next = write_ordered(array.shape.lower_bounds[dimension], next);
    }
    return value_string(string_view(bytes, (size_t)(next - bytes)));
}

static int array_early_order(const Value *left, const Value *right, Arena *scratch) {
    ArrayView first = array_view(&left->string);
    ArrayView second = array_view(&right->string);
    if (first.count == 0 || second.count == 0 || array_is_null_at(&first, 0) ||
        array_is_null_at(&second, 0)) {
        return 0;
    }
    Value one;
    Value other;
    array_load(&first, 0, &one);
    array_load(&second, 0, &other);
    return value_compare(first.element, &one, &other, scratch);
}

static MUST_USE bool array_apply_modifier(Value *value, int32_t modifier, bool is_explicit, Arena *arena,
                                          Error *error) {
    ArrayView array = array_view(&value->string);
    const TypeInfo *type = type_info(array.element);
    Value *elements = NEW_RAW_ARRAY(arena, Value, array.count);
    array_unpack(&array, elements);
    for (size_t index = 0; index < array.count && type->apply_modifier != NULL; index++) {
        TRY(elements[index].is_null ||
            type->apply_modifier(&elements[index], modifier, is_explicit, arena, error));
    }
    *value = array_make(array.element, &array.shape, elements, arena);
    return true;
}

/* X(element, its name, its SQL name, the array's oid) */
#define FOR_EACH_ARRAY_TYPE(X)                                         \
    X(TYPE_BOOLEAN, bool, "boolean", 1000)                             \
    X(TYPE_SMALLINT, int2, "smallint", 1005)                           \
    X(TYPE_INTEGER, int4, "integer", 1007)                             \
    X(TYPE_BIGINT, int8, "bigint", 1016)                               \
    X(TYPE_REAL, float4, "real", 1021)                                 \
    X(TYPE_DOUBLE, float8, "double precision", 1022)                   \
    X(TYPE_NUMERIC, numeric, "numeric", 1231)                          \
    X(TYPE_TEXT, text, "text", 1009)                                   \
    X(TYPE_VARCHAR, varchar, "character varying", 1015)                \
    X(TYPE_CHARACTER, bpchar, "character", 1014)                       \
    X(TYPE_NAME, name, "name", 1003)                                   \
    X(TYPE_BYTEA, bytea, "bytea", 1001)                                \
    X(TYPE_DATE, date, "date", 1182)                                   \
    X(TYPE_TIME, time, "time without time zone", 1183)                 \
    X(TYPE_TIMESTAMP, timestamp, "timestamp without time zone", 1115)  \
    X(TYPE_TIMESTAMPTZ, timestamptz, "timestamp with time zone", 1185) \
    X(TYPE_INTERVAL, interval, "interval", 1187)                       \
    X(TYPE_UUID, uuid, "uuid", 2951)                                   \
    X(TYPE_OID, oid, "oid", 1028)                                      \
    X(TYPE_JSON, json, "json", 199)                                    \
    X(TYPE_JSONB, jsonb, "jsonb", 3807)                                \
    X(TYPE_TIMETZ, timetz, "time with time zone", 1270)                \
    X(TYPE_INET, inet, "inet", 1041)                                   \
    X(TYPE_CHAR, char, "\"char\"", 1002)                               \
    X(TYPE_XID, xid, "xid", 1011)                                      \
    X(TYPE_CID, cid, "cid", 1012)                                      \
    X(TYPE_TID, tid, "tid", 1010)                                      \
    X(TYPE_LSN, pg_lsn, "pg_lsn", 3221)                                \
    X(TYPE_ACLITEM, aclitem, "aclitem", 1034)                          \
    X(TYPE_INT2VECTOR, int2vector, "int2vector", 1006)                 \
    X(TYPE_OIDVECTOR, oidvector, "oidvector", 1013)                    \
    X(TYPE_REGCLASS, regclass, "regclass", 2210)                       \
    X(TYPE_REGTYPE, regtype, "regtype", 2211)                          \
    X(TYPE_REGPROC, regproc, "regproc", 1008)                          \
    X(TYPE_REGPROCEDURE, regprocedure, "regprocedure", 2207)           \
    X(TYPE_REGNAMESPACE, regnamespace, "regnamespace", 4090)           \
    X(TYPE_REGROLE, regrole, "regrole", 4097)                          \
    X(TYPE_RECORD, record, "record", 2287)

/* A ValueReader is not told its type, so each array has readers of its own. */
#define DEFINE_READERS(element, element_name, standard_name, array_oid)                           \
    static MUST_USE bool read_text_##element_name(const char *bytes, size_t length,               \
                                                  const Environment *environment, Arena *arena,   \
                                                  Value *value, Error *error) {                   \
        return array_read_text(element, bytes, length, environment, arena, value, error);         \
    }                                                                                             \
    static MUST_USE bool read_binary_##element_name(const char *bytes, size_t length,             \
                                                    const Environment *environment, Arena *arena, \
                                                    Value *value, Error *error) {                 \
        return array_read_binary(element, bytes, length, environment, arena, value, error);       \
    }
FOR_EACH_ARRAY_TYPE(DEFINE_READERS)

#define ARRAY_ROW(element, element_name, standard_name, array_oid) \
    [ARRAY_OF(element) - TYPE_FIRST_ARRAY] = {                     \
        .name = "_" #element_name,                                 \
        .sql_name = standard_name "[]",                            \
        .oid = (array_oid),                                        \
        .length = -1,                                              \
        .category = (element) == TYPE_RECORD ? 'P' : 'A',          \
        .layout = LAYOUT_STRING,                                   \
        .read_text = read_text_##element_name,                     \
        .read_binary = read_binary_##element_name,                 \
        .write_text = array_write_text,                            \
        .write_binary = array_write_binary,                        \
        .apply_modifier = array_apply_modifier,                    \
        .key = array_key,                                          \
        .early_order = array_early_order,                          \
        .key_layout = LAYOUT_STRING,                               \
    },

const TypeInfo array_types[TYPE_COUNT - TYPE_FIRST_ARRAY] = {FOR_EACH_ARRAY_TYPE(ARRAY_ROW)};
