#include "engine/functions/builtin.h"

const FunctionTable *const json_tables[] = {NULL};
