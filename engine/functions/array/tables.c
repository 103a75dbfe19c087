#include "engine/functions/builtin.h"

const FunctionTable *const array_tables[] = {NULL};
