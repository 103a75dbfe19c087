#include "engine/vector/text_room.h"

#include "base/arena_meter.h"
#include "engine/types/array.h"
#include "engine/types/numeric.h"
#include "engine/types/record.h"

enum {
    /* No value of this size has a text of more than a few megabytes, unless it has nested records. */
    SMALL_VALUE_BYTES = 2 * KIBIBYTE,
    FIXED_TEXT_BYTES = 12, /* about that of a number or a date, with its comma */
    ESCAPE_BYTES = 5,      /* that JSON adds to a control character */
    DIGITS_PER_BYTE = 3,
    INDENT_BYTES = 4,
    USUAL_GROWTH = 8,
};

/* Doubles, since the sizes may be astronomical. */
typedef struct TextSize {
    double bytes;
    double quotes; /* those of the bytes that quoting would double */
} TextSize;

static TextSize measure_string(const char *bytes, size_t length) {
    size_t quotes = 0;
    size_t controls = 0;
    for (size_t at = 0; at < length; at++) {
        quotes += bytes[at] == '"' || bytes[at] == '\\';
        controls += (uint8_t)bytes[at] < ' ';
    }
    return (TextSize){(double)(length + quotes + ESCAPE_BYTES * controls), (double)quotes};
}

static TextSize measure_number(const StringView *number) {
    int scale = numeric_kind(number) == NUMERIC_FINITE ? numeric_scale(number) : 0;
    return (TextSize){.bytes = (double)number->length * DIGITS_PER_BYTE + scale};
}

static TextSize measure_jsonb(Jsonb value, size_t indent_step, size_t indent) {
    if (jsonb_kind(value) == JSON_NUMBER) {
        StringView number = jsonb_payload(value);
        return measure_number(&number);
    }
    if (!json_is_container(jsonb_kind(value))) {
        TextSize size = measure_string(value.bytes + 1, value.length - 1);
        return (TextSize){size.bytes + 2, size.quotes + 2};
    }
    JsonbItems items = jsonb_items(value);
    TextSize size = {.bytes = (double)((items.count + 1) * (indent + indent_step + 2))};
    for (size_t index = 0; index < items.count; index++) {
        TextSize item = measure_jsonb(jsonb_item(&items, index), indent_step, indent + indent_step);
        size = (TextSize){size.bytes + item.bytes, size.quotes + item.quotes};
    }
    return size;
}

static TextSize measure(TypeId type, const Value *value, bool is_json);

/* As an element or a field, which is in quotes except in JSON. */
static void add_part(TextSize *size, TypeId type, const Value *value, bool is_json) {
    TextSize part = measure(type, value, is_json);
    size->bytes += part.bytes + part.quotes + 3;
    size->quotes += is_json ? 0 : 2 * part.quotes + 2;
}

static TextSize measure_array(const StringView *value, bool is_json) {
    ArrayView array = array_view(value);
    if (type_info(array.element)->layout != LAYOUT_STRING) {
        return (TextSize){.bytes = (double)array.count * FIXED_TEXT_BYTES};
    }
    TextSize size = {0};
    for (size_t index = 0; index < array.count; index++) {
        Value element = array_element(&array, index);
        add_part(&size, array.element, &element, is_json);
    }
    return size;
}

static TextSize measure_record(const StringView *value, bool is_json) {
    TextSize size = {0};
    for (size_t index = 0, count = record_field_count(value); index < count; index++) {
        RecordEntry field = record_entry(value, index);
        add_part(&size, field.type, &field.value, is_json);
    }
    return size;
}

static TextSize measure(TypeId type, const Value *value, bool is_json) {
    if (value->is_null || type_info(type)->layout != LAYOUT_STRING) {
        return (TextSize){.bytes = FIXED_TEXT_BYTES};
    }
    const StringView *string = &value->string;
    switch (type) {
    case TYPE_RECORD:
        return measure_record(string, is_json);
    case TYPE_JSONB:
        return measure_jsonb(jsonb_of(string), 0, 0);
    case TYPE_NUMERIC:
        return measure_number(string);
    case TYPE_BYTEA:
        return (TextSize){2 * (double)string->length, 1};
    default:
        return type_is_array(type) ? measure_array(string, is_json)
                                   : measure_string(string_data(string), string->length);
    }
}

static MUST_USE bool check_room(TextSize size, const Arena *arena, Error *error) {
    if (size.bytes > 4 * (double)STRING_MAXIMUM_BYTES) { /* by more than the estimate can be wrong */
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED,
             "the text of a value would be longer than the limit of 1 GB");
    }
    if (!arena_check_room(arena, 2 * (size_t)size.bytes, error)) {
        error_set_detail(error, "The text of a value would take about %.0f kB.", size.bytes / KIBIBYTE);
        error_set_hint(error, "Raise the limit with --memory.");
        return false;
    }
    return true;
}

/* A sixteenth of the usual size holds too few levels of records to matter. */
static bool is_small(TypeId type, const Value *value) {
    bool nests = type == TYPE_RECORD || type_element_id(type) == TYPE_RECORD;
    return value->is_null || type_info(type)->layout != LAYOUT_STRING ||
           value->string.length <= (nests ? SMALL_VALUE_BYTES / 16 : SMALL_VALUE_BYTES);
}

static MUST_USE bool check_value(TypeId type, const Value *value, bool is_json, const Arena *arena,
                                 Error *error) {
    return is_small(type, value) || check_room(measure(type, value, is_json), arena, error);
}

bool value_check_text_room(TypeId type, const Value *value, const Arena *arena, Error *error) {
    return check_value(type, value, false, arena, error);
}

bool value_check_json_room(TypeId type, const Value *value, const Arena *arena, Error *error) {
    return check_value(type, value, true, arena, error);
}

bool vector_check_text_room(const Vector *vector, size_t row, Arena *arena, Error *error) {
    if (vector_is_scaled(vector) || type_info(vector->type.id)->layout != LAYOUT_STRING) {
        return true;
    }
    Value value = vector_get(vector, row, arena);
    return check_value(vector->type.id, &value, false, arena, error);
}

bool jsonb_check_text_room(Jsonb value, bool is_pretty, const Arena *arena, Error *error) {
    return value.length <= SMALL_VALUE_BYTES ||
           check_room(measure_jsonb(value, is_pretty ? INDENT_BYTES : 0, 0), arena, error);
}

bool value_has_swollen_text(TypeId type, const Value *value) {
    TRY(!is_small(type, value));
    return measure(type, value, false).bytes > MEBIBYTE + USUAL_GROWTH * (double)value->string.length;
}
