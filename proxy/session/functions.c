#include "proxy/session/functions.h"

void session_functions_list(FunctionList *functions, Arena *arena) {
    const FunctionTable tables[] = {activity_functions, advisory_functions, setting_functions,
                                    statement_functions};
    for (size_t table = 0; table < COUNT_OF(tables); table++) {
        for (size_t row = 0; row < tables[table].count; row++) {
            ARRAY_PUSH(arena, functions, &tables[table].rows[row]);
        }
    }
}

Value value_from_text(const char *text, Arena *arena) {
    return text == NULL ? value_null() : value_string(string_view_copy(arena, text, strlen(text)));
}

const char *value_to_text(const Value *value, Arena *arena) {
    return arena_copy_text(arena, string_data(&value->string), value->string.length);
}

bool give_value(const Call *call, Value value, Vector *result) {
    *result = vector_constant(call->result_type, &value, call->scratch);
    return true;
}

typedef ARRAY(Value *) ListedRows;

static size_t count_columns(const Call *call) {
    size_t count = 0;
    while (call->function->set->columns[count].name != NULL) {
        count++;
    }
    return count;
}

Value *listed_rows_add(const Call *call, RowSet *set) {
    if (set->state == NULL) {
        set->state = NEW(call->scratch, ListedRows);
    }
    size_t column_count = count_columns(call);
    Value *values = NEW_RAW_ARRAY(call->scratch, Value, column_count);
    for (size_t column = 0; column < column_count; column++) {
        values[column] = value_null();
    }
    ARRAY_PUSH(call->scratch, (ListedRows *)set->state, values);
    set->count++;
    return values;
}

bool listed_rows_read(const Call *call, const RowSet *set, uint64_t first, size_t count, Vector *columns,
                      size_t at, Error *error) {
    const ListedRows *rows = set->state;
    size_t column_count = count_columns(call);
    for (size_t column = 0; column < column_count; column++) {
        for (size_t row = 0; row < count; row++) {
            vector_set(&columns[column], at + row, &rows->items[first + row][column], call->scratch);
        }
    }
    return true;
}
