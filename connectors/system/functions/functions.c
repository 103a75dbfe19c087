#include "connectors/system/functions/functions.h"

#include "engine/functions/builtin.h"

static const FunctionTable *const tables[] = {NULL};

void system_functions_list(FunctionList *functions, Arena *arena) {
    for (const FunctionTable *const *table = tables; *table != NULL; table++) {
        for (size_t row = 0; row < (*table)->count; row++) {
            ARRAY_PUSH(arena, functions, &(*table)->rows[row]);
        }
    }
}
