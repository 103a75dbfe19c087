/* cast.c: finding a cast, and the casts that every type has: to itself, for the sake of a modifier,
 * and to and from the string types, through its text form. */
#include "base/utf8.h"
#include "engine/functions/array/casts.h"
#include "engine/functions/math/exact.h"
#include "engine/types/builtin.h"
#include "engine/types/oid_vector.h"
#include "engine/vector/text_room.h"

static MUST_USE bool fit_value(const Call *call, const Value *arguments, Value *result, Error *error) {
    Type type = call->result_type;
    *result = arguments[0];
    return type_info(type.id)->apply_modifier(result, type.modifier, true, call->scratch, error);
}

static bool fit_scaled(const Call *call, Vector *vector) {
    int32_t modifier = call->result_type.modifier;
    Vector rounded;
    TRY(exact_round(call, vector, numeric_modifier_scale(modifier), ROUND_NEAREST, &rounded));
    TRY(exact_fits_digits(call, &rounded, numeric_modifier_precision(modifier)));
    *vector = rounded;
    return true;
}

/* Not left to apply_modifier, which would not charge megabytes of padding to the budget. */
static MUST_USE bool fit_string(const Call *call, StringView string, StringView *result, Error *error) {
    size_t limit = (size_t)(call->result_type.modifier - MODIFIER_OFFSET);
    const char *text = string_data(&string);
    size_t length = string.length <= limit ? string.length : utf8_skip_characters(text, string.length, limit);
    size_t padding = call->result_type.id == TYPE_CHARACTER ? limit - utf8_count_characters(text, length) : 0;
    if (padding > 0) {
        char *padded = kernel_allocate_string(call, length + padding, error);
        TRY(padded);
        memset(mempcpy(padded, text, length), ' ', padding);
        text = padded;
    }
    *result = string_view(text, length + padding);
    return true;
}
DEFINE_UNARY_KERNEL(fit_string_kernel, fit_string, StringView, StringView)

bool cast_apply_modifier(const Call *call, Vector *vector, Error *error) {
    TypeId id = call->result_type.id;
    if (call->result_type.modifier == NO_MODIFIER || (id == TYPE_NUMERIC && fit_scaled(call, vector))) {
        return true;
    }
    const Vector unfitted = *vector;
    Call fitting = *call;
    fitting.arguments = &unfitted;
    if (type_is_string(id)) {
        return fit_string_kernel(&fitting, vector, error);
    }
    TRY(kernel_map_values(&fitting, fit_value, vector, error));
    *vector = vector_narrow(vector, call->live, call->scratch);
    return true;
}

bool cast_relabel_kernel(const Call *call, Vector *result, Error *error) {
    *result = call->arguments[0];
    return cast_apply_modifier(call, result, error);
}

bool cast_to_string_kernel(const Call *call, Vector *result, Error *error) {
    StringView *strings = kernel_allocate_result(call, LAYOUT_STRING, result);
    for (size_t at = 0; at < call->live.count; at++) {
        size_t row = selection_row(call->live, at);
        Buffer *text = kernel_buffer(call);
        TRY(vector_check_text_room(&call->arguments[0], row, call->scratch, error));
        vector_write_text(&call->arguments[0], row, call->environment, text);
        size_t length = call->result_type.id == TYPE_NAME
                            ? utf8_clip(text->data, text->length, NAME_MAXIMUM_BYTES)
                            : text->length;
        TRY(kernel_copy_string(call, text->data, length, &strings[row], error));
    }
    return cast_apply_modifier(call, result, error);
}

static MUST_USE bool read_string(const Call *call, const Value *arguments, Value *result, Error *error) {
    const StringView *text = &arguments[0].string;
    return type_info(call->result_type.id)
        ->read_text(string_data(text), text->length, call->environment, call->scratch, result, error);
}

bool cast_from_string_kernel(const Call *call, Vector *result, Error *error) {
    if (type_is_array(call->result_type.id)) {
        return array_from_string_kernel(call, result, error);
    }
    TRY(kernel_map_values(call, read_string, result, error));
    *result = vector_narrow(result, call->live, call->scratch);
    return cast_apply_modifier(call, result, error);
}

#define VOLATILITY(depends_on_environment) \
    .volatility = (depends_on_environment) ? VOLATILITY_STABLE : VOLATILITY_IMMUTABLE

#define CAST_TO_ITSELF(id, row, depends_on_environment) \
    CAST(id, id, CAST_IMPLICIT, .never_fails = true, .kernel = cast_relabel_kernel),

/* clang-format off */
#define CASTS_WITH_STRING(string, id, depends_on_environment)                                          \
    CAST(id, string, CAST_ASSIGNMENT, VOLATILITY(depends_on_environment), .never_fails = true,         \
         .kernel = cast_to_string_kernel),                                                                  \
    CAST(string, id, CAST_EXPLICIT, VOLATILITY(depends_on_environment), .kernel = cast_from_string_kernel),

#define CASTS_WITH_STRINGS(id, row, depends_on_environment)        \
    CASTS_WITH_STRING(TYPE_TEXT, id, depends_on_environment)       \
    CASTS_WITH_STRING(TYPE_VARCHAR, id, depends_on_environment)    \
    CASTS_WITH_STRING(TYPE_CHARACTER, id, depends_on_environment)  \
    CASTS_WITH_STRING(TYPE_NAME, id, depends_on_environment)       \
    CAST(TYPE_UNKNOWN, id, CAST_IMPLICIT, VOLATILITY(depends_on_environment), .kernel = cast_from_string_kernel),

#define ARRAY_CASTS_WITH_STRINGS(id, row, depends_on_environment) \
    CASTS_WITH_STRINGS(ARRAY_OF(id), row, depends_on_environment)

static CastTable generic_casts = {
    FOR_EACH_TYPE(CAST_TO_ITSELF)
    FOR_EACH_NON_STRING_TYPE(CASTS_WITH_STRINGS)
    FOR_EACH_TYPE_WITHOUT_ARRAY(CASTS_WITH_STRINGS)
    FOR_EACH_ELEMENT_TYPE(ARRAY_CASTS_WITH_STRINGS)
};
/* clang-format on */

/* The first that has a cast decides. */
static CastTable *const tables[] = {&number_casts, &string_casts, &datetime_casts, &json_casts,
                                    &oid_casts,    &inet_casts,   &generic_casts};

const Function *cast_find(TypeId from, TypeId to, CastContext context) {
    if (type_is_array(oid_vector_as_array(from)) && type_is_array(to)) {
        return array_cast_find(oid_vector_as_array(from), to, context);
    }
    for (size_t at = 0; at < COUNT_OF(tables) && from < TYPE_COUNT && to < TYPE_COUNT; at++) {
        const Cast *cast = (*tables[at])[from][to];
        if (cast != NULL) {
            return cast->context <= context ? &cast->function : NULL;
        }
    }
    return NULL;
}

Type cast_result_type(Type from, Type to) {
    if (to.id == TYPE_NUMERIC && to.modifier == NO_MODIFIER) {
        to.scale = type_is_integer(from.id) ? 0 : from.id == TYPE_NUMERIC ? from.scale : UNKNOWN_SCALE;
    }
    return to;
}

bool function_is_cast(const Function *function) {
    return strcmp(function->name, "cast") == 0;
}
