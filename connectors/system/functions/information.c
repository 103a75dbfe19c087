/* information.c: the helpers of information_schema, which drivers call too. Most take a type's OID and a
 * modifier, and give null for a type that they do not apply to. */
#include "base/ascii.h"
#include "connectors/system/functions/support.h"
#include "engine/types/numeric.h"

enum {
    UTF8_CHARACTER_BYTES = 4,
    DEFAULT_TIME_PRECISION = 6,
};

static Type type_given(const Value *arguments) {
    return (Type){.id = type_find_by_oid(argument_oid(&arguments[0])),
                  .modifier = (int32_t)arguments[1].integer};
}

static bool has_length(Type type) {
    return (type.id == TYPE_VARCHAR || type.id == TYPE_CHARACTER) && type.modifier >= 0;
}

static MUST_USE bool count_characters(const Call *call, const Value *arguments, Value *result, Error *error) {
    Type type = type_given(arguments);
    return has_length(type) ? give_integer(type_declared_size(type), result) : give_null(result);
}
DEFINE_VALUE_KERNEL(characters_kernel, count_characters)

static MUST_USE bool count_bytes(const Call *call, const Value *arguments, Value *result, Error *error) {
    Type type = type_given(arguments);
    if (!type_is_string(type.id) || type.id == TYPE_NAME) {
        return give_null(result);
    }
    Int128 bytes = has_length(type) ? (Int128)type_declared_size(type) * UTF8_CHARACTER_BYTES : GIBIBYTE;
    return give_integer(LESSER(bytes, GIBIBYTE), result);
}
DEFINE_VALUE_KERNEL(bytes_kernel, count_bytes)

/* 0 unless it is a binary number. */
static int bits_of(TypeId id) {
    static const int bits[] = {
        [TYPE_SMALLINT] = 16, [TYPE_INTEGER] = 32, [TYPE_BIGINT] = 64, [TYPE_REAL] = 24, [TYPE_DOUBLE] = 53};
    return id < COUNT_OF(bits) ? bits[id] : 0;
}

static MUST_USE bool find_precision(const Call *call, const Value *arguments, Value *result, Error *error) {
    Type type = type_given(arguments);
    int precision =
        type.id == TYPE_NUMERIC && type.modifier >= 0 ? type_declared_size(type) : bits_of(type.id);
    return precision > 0 ? give_integer(precision, result) : give_null(result);
}
DEFINE_VALUE_KERNEL(precision_kernel, find_precision)

static MUST_USE bool find_radix(const Call *call, const Value *arguments, Value *result, Error *error) {
    TypeId id = type_given(arguments).id;
    return id == TYPE_NUMERIC || bits_of(id) > 0 ? give_integer(id == TYPE_NUMERIC ? 10 : 2, result)
                                                 : give_null(result);
}
DEFINE_VALUE_KERNEL(radix_kernel, find_radix)

static MUST_USE bool find_scale(const Call *call, const Value *arguments, Value *result, Error *error) {
    Type type = type_given(arguments);
    if (type.id == TYPE_NUMERIC && type.modifier >= 0) {
        return give_integer(numeric_modifier_scale(type.modifier), result);
    }
    return type_is_integer(type.id) ? give_integer(0, result) : give_null(result);
}
DEFINE_VALUE_KERNEL(scale_kernel, find_scale)

static MUST_USE bool find_time_precision(const Call *call, const Value *arguments, Value *result,
                                         Error *error) {
    Type type = type_given(arguments);
    if (type.id == TYPE_NONE || strchr("DT", type_info(type.id)->category) == NULL) {
        return give_null(result);
    }
    /* An interval's modifier has its fields in the upper half. */
    int precision = type.modifier & UINT16_MAX;
    return give_integer(type.id == TYPE_DATE      ? 0
                        : precision == UINT16_MAX ? DEFAULT_TIME_PRECISION
                                                  : precision,
                        result);
}
DEFINE_VALUE_KERNEL(time_precision_kernel, find_time_precision)

static MUST_USE bool find_interval_fields(const Call *call, const Value *arguments, Value *result,
                                          Error *error) {
    Type type = type_given(arguments);
    const char *space =
        type.id == TYPE_INTERVAL && type.modifier >= 0 ? strchr(type_format(type, call->scratch), ' ') : NULL;
    return give_text(space != NULL ? ascii_upper_copy(space + 1, call->scratch) : NULL, result);
}
DEFINE_VALUE_KERNEL(interval_fields_kernel, find_interval_fields)

/* These see through domains, and there are none: the answer is in the row of pg_attribute. */
static MUST_USE bool find_true_type(const Call *call, const Value *arguments, Value *result, Error *error) {
    const char *name = call->result_type.id == TYPE_OID ? "atttypid" : "atttypmod";
    StringView wanted = string_view(name, strlen(name));
    for (size_t at = 0; at < record_field_count(&arguments[0].string); at++) {
        RecordEntry entry = record_entry(&arguments[0].string, at);
        if (entry.type == call->result_type.id && string_equal(&entry.name, &wanted)) {
            *result = entry.value;
            return true;
        }
    }
    FAIL(error, SQLSTATE_DATATYPE_MISMATCH, "the first argument of %s must be a row of pg_attribute",
         call->function->name);
}
DEFINE_VALUE_KERNEL(true_type_kernel, find_true_type)

static MUST_USE bool open_elements(const Call *call, const Value *arguments, RowSet *set, Error *error) {
    ArrayView *array = NEW(call->scratch, ArrayView);
    *array = array_view(&arguments[0].string);
    *set = (RowSet){.count = array->count > 0 ? (uint64_t)array->shape.lengths[0] : 0, .state = array};
    return true;
}

/* One subscript into an array of several dimensions gives null. */
static MUST_USE bool read_elements(const Call *call, const RowSet *set, uint64_t first, size_t count,
                                   Vector *columns, size_t at, Error *error) {
    const ArrayView *array = set->state;
    for (size_t row = 0; row < count; row++) {
        Value element = array->shape.dimension_count == 1 ? array_element(array, first + row) : value_null();
        Value number = value_integer((Int128)(first + row) + 1);
        vector_set(&columns[0], at + row, &element, call->scratch);
        vector_set(&columns[1], at + row, &number, call->scratch);
    }
    return true;
}

static const SetMethods element_methods = {
    .columns = (const SetColumn[]){{"x", TYPE_ANYELEMENT}, {"n", TYPE_INTEGER}, {0}},
    .open = open_elements,
    .read = read_elements,
};

#define TYPE_FACT(function_name, result_type, kernel) \
    INFALLIBLE_FUNCTION(function_name, result_type, kernel, TYPE_OID, TYPE_INTEGER)

static const Function functions[] = {
    TYPE_FACT("_pg_char_max_length", TYPE_INTEGER, characters_kernel),
    TYPE_FACT("_pg_char_octet_length", TYPE_INTEGER, bytes_kernel),
    TYPE_FACT("_pg_numeric_precision", TYPE_INTEGER, precision_kernel),
    TYPE_FACT("_pg_numeric_precision_radix", TYPE_INTEGER, radix_kernel),
    TYPE_FACT("_pg_numeric_scale", TYPE_INTEGER, scale_kernel),
    TYPE_FACT("_pg_datetime_precision", TYPE_INTEGER, time_precision_kernel),
    TYPE_FACT("_pg_interval_type", TYPE_TEXT, interval_fields_kernel),
    FUNCTION("_pg_truetypid", TYPE_OID, true_type_kernel, TYPE_RECORD, TYPE_RECORD),
    FUNCTION("_pg_truetypmod", TYPE_INTEGER, true_type_kernel, TYPE_RECORD, TYPE_RECORD),
    {.name = "_pg_expandarray", .arguments = {TYPE_ANYARRAY}, .result = TYPE_RECORD, .set = &element_methods},
};

const FunctionTable information_functions = FUNCTION_TABLE(functions);
