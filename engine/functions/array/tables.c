#include "engine/functions/builtin.h"

extern const FunctionTable array_building_functions, array_subscript_functions, array_searching_functions,
    array_string_functions, series_functions;

const FunctionTable *const array_tables[] = {&array_building_functions,  &array_subscript_functions,
                                             &array_searching_functions, &array_string_functions,
                                             &series_functions,          NULL};
