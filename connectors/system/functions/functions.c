#include "connectors/system/functions/functions.h"

#include "connectors/system/functions/support.h"

static const FunctionTable *const tables[] = {
    &absence_functions,   &access_list_functions,        &comment_functions,     &definition_functions,
    &encoding_functions,  &index_property_functions,     &information_functions, &name_functions,
    &privilege_functions, &routine_definition_functions, &secret_functions,      &size_functions,
    &time_zone_functions,
};

void system_functions_list(FunctionList *functions, Arena *arena) {
    for (size_t at = 0; at < COUNT_OF(tables); at++) {
        for (size_t row = 0; row < tables[at]->count; row++) {
            ARRAY_PUSH(arena, functions, &tables[at]->rows[row]);
        }
    }
}
