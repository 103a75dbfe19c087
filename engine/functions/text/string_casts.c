/* string_casts.c: casts among the string types, and those between them and other types that do not follow
 * the rule of going through the text form on request: boolean, "char" and pg_node_tree. */
#include "base/utf8.h"
#include "engine/functions/kernel.h"
#include "engine/types/builtin.h"

static bool unpad(const Call *call, StringView padded, StringView *result, Error *error) {
    *result = string_without_padding(&padded);
    return true;
}
DEFINE_UNARY_KERNEL(unpad_kernel, unpad, StringView, StringView)

static MUST_USE bool from_character_kernel(const Call *call, Vector *result, Error *error) {
    return unpad_kernel(call, result, error) && cast_apply_modifier(call, result, error);
}

static bool to_name(const Call *call, StringView string, StringView *name, Error *error) {
    const char *text = string_data(&string);
    *name = string_view(text, utf8_clip(text, string.length, NAME_MAXIMUM_BYTES));
    if (call->function->arguments[0] == TYPE_CHARACTER) {
        *name = string_without_padding(name);
    }
    return true;
}
DEFINE_UNARY_KERNEL(to_name_kernel, to_name, StringView, StringView)

static bool spell_boolean(const Call *call, bool truth, StringView *result, Error *error) {
    const char *word = truth ? "true" : "false";
    *result = string_view(word, strlen(word));
    return true;
}
DEFINE_UNARY_KERNEL(spell_boolean_kernel, spell_boolean, bool, StringView)

static MUST_USE bool from_boolean_kernel(const Call *call, Vector *result, Error *error) {
    return spell_boolean_kernel(call, result, error) && cast_apply_modifier(call, result, error);
}

/* As a number, a "char" is signed. */

static bool char_to_integer(const Call *call, int16_t byte, int32_t *result, Error *error) {
    *result = byte > INT8_MAX ? byte - (UINT8_MAX + 1) : byte;
    return true;
}
DEFINE_UNARY_KERNEL(char_to_integer_kernel, char_to_integer, int16_t, int32_t)

static MUST_USE bool integer_to_char(const Call *call, int32_t integer, int16_t *result, Error *error) {
    if (integer < INT8_MIN || integer > INT8_MAX) {
        FAIL(error, SQLSTATE_NUMERIC_VALUE_OUT_OF_RANGE, "\"char\" out of range");
    }
    *result = (uint8_t)integer;
    return true;
}
DEFINE_UNARY_KERNEL(integer_to_char_kernel, integer_to_char, int32_t, int16_t)

#define STRING_CAST(from, to, context, cast_kernel) \
    CAST(from, to, context, .kernel = (cast_kernel), .never_fails = true)

CastTable string_casts = {
    STRING_CAST(TYPE_UNKNOWN, TYPE_TEXT, CAST_IMPLICIT, cast_relabel_kernel),
    STRING_CAST(TYPE_UNKNOWN, TYPE_VARCHAR, CAST_IMPLICIT, cast_relabel_kernel),
    STRING_CAST(TYPE_UNKNOWN, TYPE_CHARACTER, CAST_IMPLICIT, cast_relabel_kernel),
    STRING_CAST(TYPE_UNKNOWN, TYPE_NAME, CAST_IMPLICIT, to_name_kernel),
    STRING_CAST(TYPE_TEXT, TYPE_VARCHAR, CAST_IMPLICIT, cast_relabel_kernel),
    STRING_CAST(TYPE_TEXT, TYPE_CHARACTER, CAST_IMPLICIT, cast_relabel_kernel),
    STRING_CAST(TYPE_TEXT, TYPE_NAME, CAST_IMPLICIT, to_name_kernel),
    STRING_CAST(TYPE_VARCHAR, TYPE_TEXT, CAST_IMPLICIT, cast_relabel_kernel),
    STRING_CAST(TYPE_VARCHAR, TYPE_CHARACTER, CAST_IMPLICIT, cast_relabel_kernel),
    STRING_CAST(TYPE_VARCHAR, TYPE_NAME, CAST_IMPLICIT, to_name_kernel),
    STRING_CAST(TYPE_CHARACTER, TYPE_TEXT, CAST_IMPLICIT, from_character_kernel),
    STRING_CAST(TYPE_CHARACTER, TYPE_VARCHAR, CAST_IMPLICIT, from_character_kernel),
    STRING_CAST(TYPE_CHARACTER, TYPE_NAME, CAST_IMPLICIT, to_name_kernel),
    STRING_CAST(TYPE_NAME, TYPE_TEXT, CAST_IMPLICIT, cast_relabel_kernel),
    STRING_CAST(TYPE_NAME, TYPE_VARCHAR, CAST_ASSIGNMENT, cast_relabel_kernel),
    STRING_CAST(TYPE_NAME, TYPE_CHARACTER, CAST_ASSIGNMENT, cast_relabel_kernel),
    STRING_CAST(TYPE_BOOLEAN, TYPE_TEXT, CAST_ASSIGNMENT, from_boolean_kernel),
    STRING_CAST(TYPE_BOOLEAN, TYPE_VARCHAR, CAST_ASSIGNMENT, from_boolean_kernel),
    STRING_CAST(TYPE_BOOLEAN, TYPE_CHARACTER, CAST_ASSIGNMENT, from_boolean_kernel),
    STRING_CAST(TYPE_NODE_TREE, TYPE_TEXT, CAST_IMPLICIT, cast_relabel_kernel),
    STRING_CAST(TYPE_CHAR, TYPE_TEXT, CAST_IMPLICIT, cast_to_string_kernel),
    STRING_CAST(TYPE_TEXT, TYPE_CHAR, CAST_ASSIGNMENT, cast_from_string_kernel),
    STRING_CAST(TYPE_VARCHAR, TYPE_CHAR, CAST_ASSIGNMENT, cast_from_string_kernel),
    STRING_CAST(TYPE_CHARACTER, TYPE_CHAR, CAST_ASSIGNMENT, cast_from_string_kernel),
    STRING_CAST(TYPE_CHAR, TYPE_INTEGER, CAST_EXPLICIT, char_to_integer_kernel),
    CAST(TYPE_INTEGER, TYPE_CHAR, CAST_EXPLICIT, .kernel = integer_to_char_kernel),
};
