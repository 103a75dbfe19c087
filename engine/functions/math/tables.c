#include "engine/functions/builtin.h"

extern const FunctionTable integer_functions, float_functions, numeric_functions;

const FunctionTable *const math_tables[] = {&integer_functions, &float_functions, &numeric_functions, NULL};
