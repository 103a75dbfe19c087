#include "engine/functions/json/encode.h"

#include "engine/types/array.h"
#include "engine/types/digits.h"
#include "engine/types/record.h"

/* Puts the output from `start` on in quotes. It has nothing that needs an escape. */
static void quote_from(size_t start, Buffer *output) {
    buffer_append(output, "\"\"", 2);
    memmove(output->data + start + 1, output->data + start, output->length - 2 - start);
    output->data[start] = '"';
}

/* Whatever DateStyle says, in ISO 8601's form: a T before the time, and an offset with minutes. */
static void write_iso_moment(TypeId type, const Value *value, const Environment *environment,
                             Buffer *output) {
    size_t start = output->length;
    type_info(type)->write_text(value, &(Environment){.time_zone = environment->time_zone}, output);
    char *space = memchr(output->data + start, ' ', output->length - start);
    if (space == NULL || type == TYPE_DATE) {
        return; /* it has no time */
    }
    *space = 'T';
    bool has_era = output->data[output->length - 1] == 'C';
    size_t end = output->length - (has_era ? strlen(" BC") : 0);
    if (type == TYPE_TIMESTAMPTZ && output->data[end - strlen(":00")] != ':') {
        output->length = end;
        buffer_append_string(output, has_era ? ":00 BC" : ":00");
    }
}

/* As quote_from, for any text. */
static void escape_from(size_t start, Buffer *output) {
    Buffer text = {0};
    buffer_append(&text, output->data + start, output->length - start);
    output->length = start;
    json_write_string(buffer_string(&text), text.length, output);
    buffer_free(&text);
}

static bool needs_escapes(const char *text, const char *end) {
    while (text < end && (uint8_t)*text >= ' ' && *text != '"' && *text != '\\') {
        text++;
    }
    return text < end;
}

static bool is_number_type(TypeId type) {
    return type_is_integer(type) || type == TYPE_REAL || type == TYPE_DOUBLE || type == TYPE_NUMERIC;
}

static void encode_scalar(TypeId type, const Value *value, const Environment *environment, Buffer *output) {
    if (type_is_string(type) || type == TYPE_UNKNOWN) {
        json_write_string(string_data(&value->string), value->string.length, output);
        return;
    }
    if (type == TYPE_BOOLEAN) {
        buffer_append_string(output, value->integer ? "true" : "false");
        return;
    }
    size_t start = output->length;
    if (type == TYPE_BYTEA && !environment->escapes_bytea) {
        buffer_append_string(output, "\"\\"); /* before the backslash that its text starts with */
        type_info(type)->write_text(value, environment, output);
        buffer_append_byte(output, '"');
        return;
    }
    if (type == TYPE_DATE || type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMPTZ) {
        write_iso_moment(type, value, environment, output);
    } else {
        type_info(type)->write_text(value, environment, output);
    }
    /* JSON has no number for NaN or the infinities. */
    bool is_number = is_number_type(type) && digit_is_decimal(output->data[output->length - 1]);
    if (!is_number && type != TYPE_JSON && type != TYPE_JSONB) {
        bool is_plain =
            output->length == start || !needs_escapes(output->data + start, output->data + output->length);
        (is_plain ? quote_from : escape_from)(start, output);
    }
}

/* One dimension of an array, from element `*next` on. */
static void encode_dimension(const ArrayView *array, int dimension, size_t *next, const char *separator,
                             const Environment *environment, Buffer *output) {
    buffer_append_byte(output, '[');
    for (int32_t at = 0; array->count > 0 && at < array->shape.lengths[dimension]; at++) {
        buffer_append_string(output, at > 0 ? separator : "");
        if (dimension + 1 < array->shape.dimension_count) {
            encode_dimension(array, dimension + 1, next, ",", environment, output);
        } else {
            Value element = array_element(array, (*next)++);
            json_encode(array->element, &element, environment, output);
        }
    }
    buffer_append_byte(output, ']');
}

void json_encode_items(TypeId type, const StringView *value, const char *separator,
                       const Environment *environment, Buffer *output) {
    if (type != TYPE_RECORD) {
        ArrayView array = array_view(value);
        size_t next = 0;
        encode_dimension(&array, 0, &next, separator, environment, output);
        return;
    }
    buffer_append_byte(output, '{');
    for (size_t index = 0, count = record_field_count(value); index < count; index++) {
        RecordEntry field = record_entry(value, index);
        buffer_append_string(output, index > 0 ? separator : "");
        json_write_string(string_data(&field.name), field.name.length, output);
        buffer_append_byte(output, ':');
        json_encode(field.type, &field.value, environment, output);
    }
    buffer_append_byte(output, '}');
}

void json_encode(TypeId type, const Value *value, const Environment *environment, Buffer *output) {
    if (value->is_null) {
        buffer_append_string(output, "null");
    } else if (json_type_has_items(type)) {
        json_encode_items(type, &value->string, ",", environment, output);
    } else {
        encode_scalar(type, value, environment, output);
    }
}

bool json_encode_key(TypeId type, const Value *value, const Environment *environment, Buffer *output,
                     Error *error) {
    if (json_type_has_items(type) || type == TYPE_JSON || type == TYPE_JSONB) {
        FAIL(error, SQLSTATE_INVALID_PARAMETER_VALUE,
             "key value must be scalar, not array, composite, or json");
    }
    size_t start = output->length;
    encode_scalar(type, value, environment, output);
    if (output->data[start] != '"') {
        quote_from(start, output);
    }
    return true;
}
