#include "engine/functions/builtin.h"

extern const FunctionTable string_functions, string_building_functions, like_functions, unicode_functions,
    quote_functions, format_functions, binary_functions, encode_functions, convert_functions,
    regex_split_functions, regex_match_functions, regex_replace_functions, similar_functions,
    type_form_functions;

const FunctionTable *const text_tables[] = {
    &string_functions,      &string_building_functions, &like_functions,
    &unicode_functions,     &quote_functions,           &format_functions,
    &binary_functions,      &encode_functions,          &convert_functions,
    &regex_split_functions, &regex_match_functions,     &regex_replace_functions,
    &similar_functions,     &type_form_functions,       NULL};
