/* strings.c: joining an array's elements into a string, and splitting a string into elements. */
#include "base/utf8.h"
#include "engine/functions/array/workspace.h"
#include "engine/functions/text/text.h"
#include "engine/vector/text_room.h"

/* The text that stands for a null element. It is the third argument of all these functions. */
static Value null_marker(const Call *call, const Value *arguments) {
    return call->argument_count == 3 ? arguments[2] : value_null();
}

/* Returns the place after the texts that it wrote. Nulls that have no marker are left out. */
static Value *write_texts(const Call *call, const ArrayView *array, Value marker, Value *texts) {
    Buffer *buffer = workspace_of(call)->text;
    Arena *arena = workspace_fresh_arena(call);
    for (size_t index = 0; index < array->count; index++) {
        Value element = array_element(array, index);
        if (!element.is_null && !type_is_string(array->element)) {
            buffer->length = 0;
            type_info(array->element)->write_text(&element, call->environment, buffer);
            element.string = string_view_copy(arena, buffer->data, buffer->length);
        }
        *texts = element.is_null ? marker : element;
        texts += !texts->is_null;
    }
    return texts;
}

static MUST_USE bool join(const Call *call, const Value *arguments, Value *result, Error *error) {
    if (arguments[0].is_null || arguments[1].is_null) {
        *result = value_null();
        return true;
    }
    ArrayView array = array_view(&arguments[0].string);
    const StringView *delimiter = &arguments[1].string;
    TRY(type_is_string(array.element) ||
        value_check_text_room(call->arguments[0].type.id, &arguments[0], call->scratch, error));
    Value *texts = workspace_values(call, array.count, error);
    TRY(texts);
    size_t count = (size_t)(write_texts(call, &array, null_marker(call, arguments), texts) - texts);
    size_t length = count == 0 ? 0 : (count - 1) * delimiter->length;
    for (size_t index = 0; index < count; index++) {
        length += texts[index].string.length;
    }
    char *joined = kernel_allocate_string(call, length, error);
    TRY(joined);
    char *next = joined;
    for (size_t index = 0; index < count; index++) {
        next = mempcpy(next, string_data(delimiter), index == 0 ? 0 : delimiter->length);
        next = mempcpy(next, string_data(&texts[index].string), texts[index].string.length);
    }
    *result = value_string(string_view(joined, length));
    return true;
}
DEFINE_VALUE_KERNEL(join_kernel, join)

/* Gives a string's fields in turn. With a null delimiter, each character is one. */
typedef struct Splitter {
    const char *next;
    const char *end;
    const Value *delimiter;
    Value marker;
    size_t count;
} Splitter;

static Splitter splitter_start(const Call *call, const Value *arguments) {
    const StringView *string = &arguments[0].string;
    const char *text = string_data(string);
    Splitter splitter = {.next = text,
                         .end = text + string->length,
                         .delimiter = &arguments[1],
                         .marker = null_marker(call, arguments)};
    if (string->length > 0) {
        splitter.count = arguments[1].is_null ? utf8_count_characters(text, string->length)
                                              : text_count_occurrences(string, &arguments[1].string) + 1;
    }
    return splitter;
}

static Value splitter_take(Splitter *splitter) {
    const char *start = splitter->next;
    const Value *delimiter = splitter->delimiter;
    const char *end = delimiter->is_null
                          ? start + utf8_skip_characters(start, (size_t)(splitter->end - start), 1)
                          : text_find(start, splitter->end, &delimiter->string);
    splitter->next = delimiter->is_null || end == splitter->end ? end : end + delimiter->string.length;
    Value field = value_string(string_view(start, (size_t)(end - start)));
    field.is_null = !splitter->marker.is_null && string_equal(&field.string, &splitter->marker.string);
    return field;
}

static MUST_USE bool split(const Call *call, const Value *arguments, Value *result, Error *error) {
    if (arguments[0].is_null) {
        *result = value_null();
        return true;
    }
    Splitter splitter = splitter_start(call, arguments);
    Value *fields = workspace_values(call, splitter.count, error);
    TRY(fields);
    for (size_t index = 0; index < splitter.count; index++) {
        fields[index] = splitter_take(&splitter);
    }
    ArrayShape shape = array_shape_list(splitter.count);
    return array_give(call, &shape, fields, result, error);
}
DEFINE_VALUE_KERNEL(split_kernel, split)

static bool open_fields(const Call *call, const Value *arguments, RowSet *set, Error *error) {
    if (!arguments[0].is_null) {
        Splitter *splitter = NEW(call->scratch, Splitter);
        *splitter = splitter_start(call, arguments);
        *set = (RowSet){.count = splitter->count, .state = splitter};
    }
    return true;
}

static bool read_fields(const Call *call, const RowSet *set, uint64_t first, size_t count, Vector *columns,
                        size_t at, Error *error) {
    for (size_t row = at; row < at + count; row++) {
        Value field = splitter_take(set->state);
        vector_set(columns, row, &field, call->scratch);
    }
    return true;
}
static const SetMethods field_methods = {.open = open_fields, .read = read_fields};

#define TAKES_NULLS .accepts_nulls = true, .never_fails = true
#define JOINS .result = TYPE_TEXT, TAKES_NULLS, .volatility = VOLATILITY_STABLE, .kernel = join_kernel
#define SPLITS .result = ARRAY_OF(TYPE_TEXT), TAKES_NULLS, .kernel = split_kernel
#define GIVES_FIELDS .result = TYPE_TEXT, TAKES_NULLS, .set = &field_methods

static const Function functions[] = {
    {.name = "array_to_string", .arguments = {TYPE_ANYARRAY, TYPE_TEXT}, JOINS},
    {.name = "array_to_string", .arguments = {TYPE_ANYARRAY, TYPE_TEXT, TYPE_TEXT}, JOINS},
    {.name = "string_to_array", .arguments = {TYPE_TEXT, TYPE_TEXT}, SPLITS},
    {.name = "string_to_array", .arguments = {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT}, SPLITS},
    {.name = "string_to_table", .arguments = {TYPE_TEXT, TYPE_TEXT}, GIVES_FIELDS},
    {.name = "string_to_table", .arguments = {TYPE_TEXT, TYPE_TEXT, TYPE_TEXT}, GIVES_FIELDS},
};

const FunctionTable array_string_functions = FUNCTION_TABLE(functions);
