#include "engine/functions/kernel.h"

#include "engine/types/numeric.h"

enum {
    /* A batch of strings of this size is still a modest thing to keep in an arena. */
    UNCHARGED_STRING_BYTES = 4096
};

Operand kernel_operand_of(const Call *call, const Vector *vector, Layout layout) {
    Vector argument = *vector;
    if (argument.layout != layout && layout_is_integer(layout)) {
        /* The bounds may be looser than the SQL type, which is known to fit. */
        Bounds limits = layout_bounds(layout);
        argument.bounds.minimum = GREATER(argument.bounds.minimum, limits.minimum);
        argument.bounds.maximum = LESSER(argument.bounds.maximum, limits.maximum);
        argument = vector_resize(&argument, layout, call->live, call->scratch);
    } else if (argument.layout != layout) {
        argument = vector_expand(&argument, call->live, call->scratch);
    }
    assert(argument.layout == layout);
    return (Operand){.values = argument.data, .row_mask = argument.form == FORM_CONSTANT ? 0 : SIZE_MAX};
}

void *kernel_allocate_result(const Call *call, Layout layout, Vector *result) {
    *result = vector_allocate(call->result_type, layout, call->live.extent, call->scratch);
    if (call->result_type.id == TYPE_BOOLEAN) {
        result->bounds = (Bounds){.minimum = 0, .maximum = 1};
    }
    return result->data;
}

char *kernel_allocate_string(const Call *call, size_t length, Error *error) {
    if (length <= UNCHARGED_STRING_BYTES) {
        return arena_alloc_raw(call->scratch, length);
    }
    if (length > STRING_MAXIMUM_BYTES) {
        FAIL(error, SQLSTATE_PROGRAM_LIMIT_EXCEEDED, "requested length too large");
    }
    return budget_alloc(call->budget, call->scratch, length, error);
}

bool kernel_copy_string(const Call *call, const char *bytes, size_t length, StringView *string,
                        Error *error) {
    if (length > STRING_INLINE_BYTES) {
        char *copy = kernel_allocate_string(call, length, error);
        TRY(copy);
        bytes = memcpy(copy, bytes, length);
    }
    *string = string_view(bytes, length);
    return true;
}

bool kernel_make_array(const Call *call, TypeId element, const ArrayShape *shape, const Value *elements,
                       StringView *array, Error *error) {
    char *place = kernel_allocate_string(call, array_measure(element, shape, elements), error);
    TRY(place);
    *array = array_store(place, element, shape, elements);
    return true;
}

bool kernel_make_record(const Call *call, const RecordShape *shape, const Value *fields, StringView *record,
                        Error *error) {
    char *place = kernel_allocate_string(call, record_measure(shape, fields), error);
    TRY(place);
    *record = record_store(place, shape, fields);
    return true;
}

Buffer *kernel_buffer(const Call *call) {
    if (*call->state == NULL) {
        *call->state = buffer_create(call->state_arena);
    }
    Buffer *buffer = *call->state;
    buffer->length = 0;
    return buffer;
}

/* What vector_get gives, for a flat vector and without a call or a copy. */
static ALWAYS_INLINE void load_argument(const Vector *vector, size_t row, Arena *arena, Value *value) {
    value->is_null = vector_is_null(vector, row);
    packed_load_into(vector->layout, (const char *)vector->data + row * layout_bytes(vector->layout), value);
    if (vector_is_scaled(vector) && !value->is_null) {
        value->string = numeric_from_scaled(value->integer, vector->type.scale, arena);
    }
}

bool kernel_map_values(const Call *call, ValueFunction *function, Vector *result, Error *error) {
    Value *arguments = NEW_ARRAY(call->scratch, Value, call->argument_count);
    for (size_t index = 0; index < call->argument_count; index++) {
        if (call->arguments[index].form == FORM_CONSTANT) {
            arguments[index] = vector_get(&call->arguments[index], 0, call->scratch);
        }
    }
    Layout layout = type_info(call->result_type.id)->layout;
    char *results = kernel_allocate_result(call, layout, result);
    for (size_t at = 0; at < call->live.count; at++) {
        size_t row = selection_row(call->live, at);
        for (size_t index = 0; index < call->argument_count; index++) {
            if (call->arguments[index].form != FORM_CONSTANT) {
                load_argument(&call->arguments[index], row, call->scratch, &arguments[index]);
            }
        }
        Value value = {0};
        TRY(function(call, arguments, &value, error));
        if (value.is_null) {
            vector_set_null(result, row, call->scratch);
        } else {
            packed_store(layout, &value, results + row * layout_bytes(layout));
        }
    }
    return true;
}

bool identity_kernel(const Call *call, Vector *result, Error *error) {
    *result = call->arguments[0];
    return true;
}

bool unsupported_kernel(const Call *call, Vector *result, Error *error) {
    Buffer *types = kernel_buffer(call);
    for (size_t index = 0; index < call->argument_count; index++) {
        buffer_append_format(types, "%s%s", index > 0 ? ", " : "",
                             type_info(call->function->arguments[index])->sql_name);
    }
    FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED, "%s(%s) is not supported", call->function->name,
         buffer_string(types));
}
