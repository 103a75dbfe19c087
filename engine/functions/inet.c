/* inet.c: the parts of a network address, and whether one network lies in another. */
#include "engine/types/inet.h"

#include "engine/functions/kernel.h"

/* Unlike the text form, a cast to a string shows the prefix also of a single host. */
static MUST_USE bool spell(const Call *call, StringView packed, StringView *result, Error *error) {
    Inet inet = inet_unpack(&packed);
    Buffer *text = kernel_buffer(call);
    inet_write_address(&inet, text);
    if (function_is_cast(call->function)) {
        buffer_append_format(text, "/%u", inet.prefix_bits);
    }
    return kernel_copy_string(call, text->data, text->length, result, error);
}
DEFINE_UNARY_KERNEL(spell_kernel, spell, StringView, StringView)

static MUST_USE bool to_string_kernel(const Call *call, Vector *result, Error *error) {
    return spell_kernel(call, result, error) && cast_apply_modifier(call, result, error);
}

static bool prefix_length(const Call *call, StringView packed, int32_t *result, Error *error) {
    *result = inet_unpack(&packed).prefix_bits;
    return true;
}
DEFINE_UNARY_KERNEL(prefix_length_kernel, prefix_length, StringView, int32_t)

static bool version(const Call *call, StringView packed, int32_t *result, Error *error) {
    *result = inet_unpack(&packed).size == INET_VERSION4_BYTES ? 4 : 6;
    return true;
}
DEFINE_UNARY_KERNEL(version_kernel, version, StringView, int32_t)

/* Whether either network holds the other. */
static bool overlap(Inet one, Inet other) {
    unsigned bits = LESSER(one.prefix_bits, other.prefix_bits);
    one = inet_keep_bits(one, bits);
    other = inet_keep_bits(other, bits);
    return one.size == other.size && memcmp(one.address, other.address, one.size) == 0;
}

#define DEFINE_CONTAINMENT(name, prefixes_suit)                                                           \
    static bool name(const Call *call, StringView first, StringView second, bool *result, Error *error) { \
        Inet left = inet_unpack(&first);                                                                  \
        Inet right = inet_unpack(&second);                                                                \
        *result = (prefixes_suit) && overlap(left, right);                                                \
        return true;                                                                                      \
    }                                                                                                     \
    DEFINE_BINARY_KERNEL(name##_kernel, name, StringView, StringView, bool)

DEFINE_CONTAINMENT(is_strictly_inside, left.prefix_bits > right.prefix_bits)
DEFINE_CONTAINMENT(is_inside, left.prefix_bits >= right.prefix_bits)
DEFINE_CONTAINMENT(strictly_holds, left.prefix_bits < right.prefix_bits)
DEFINE_CONTAINMENT(holds, left.prefix_bits <= right.prefix_bits)
DEFINE_CONTAINMENT(overlaps, true)

static const Function functions[] = {
    INFALLIBLE_FUNCTION("host", TYPE_TEXT, spell_kernel, TYPE_INET),
    INFALLIBLE_FUNCTION("masklen", TYPE_INTEGER, prefix_length_kernel, TYPE_INET),
    INFALLIBLE_FUNCTION("family", TYPE_INTEGER, version_kernel, TYPE_INET),
    INFALLIBLE_FUNCTION("<<", TYPE_BOOLEAN, is_strictly_inside_kernel, TYPE_INET, TYPE_INET),
    INFALLIBLE_FUNCTION("<<=", TYPE_BOOLEAN, is_inside_kernel, TYPE_INET, TYPE_INET),
    INFALLIBLE_FUNCTION(">>", TYPE_BOOLEAN, strictly_holds_kernel, TYPE_INET, TYPE_INET),
    INFALLIBLE_FUNCTION(">>=", TYPE_BOOLEAN, holds_kernel, TYPE_INET, TYPE_INET),
    INFALLIBLE_FUNCTION("&&", TYPE_BOOLEAN, overlaps_kernel, TYPE_INET, TYPE_INET),
};

const FunctionTable inet_functions = FUNCTION_TABLE(functions);

CastTable inet_casts = {
    CAST(TYPE_INET, TYPE_TEXT, CAST_ASSIGNMENT, .never_fails = true, .kernel = to_string_kernel),
    CAST(TYPE_INET, TYPE_VARCHAR, CAST_ASSIGNMENT, .never_fails = true, .kernel = to_string_kernel),
    CAST(TYPE_INET, TYPE_CHARACTER, CAST_ASSIGNMENT, .never_fails = true, .kernel = to_string_kernel),
};
