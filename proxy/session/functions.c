#include "proxy/session/functions.h"

void session_functions_list(FunctionList *functions, Arena *arena) {
    const FunctionTable tables[] = {activity_functions, advisory_functions, identity_functions,
                                    setting_functions, statement_functions};
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        for (size_t row = 0; row < tables[table].count; row++) {
            ARRAY_PUSH(arena, functions, &tables[table].rows[row]);
        }
    }
}

Value value_from_text(const char *text, Arena *arena) {
    return text == NULL ? value_null() : value_string(string_view_copy(arena, text, strlen(text)));
}

bool give_value(const Call *call, Value value, Vector *result) {
    *result = vector_constant(call->result_type, &value, call->scratch);
    return true;
}
