#include "engine/functions/builtin.h"

extern const FunctionTable string_functions, string_building_functions, like_functions;

const FunctionTable *const text_tables[] = {&string_functions, &string_building_functions, &like_functions,
                                            NULL};
