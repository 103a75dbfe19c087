#include "engine/functions/builtin.h"

static const FunctionTable *const general_tables[] = {&session_functions, NULL};
static const FunctionTable *const *const folders[] = {math_tables,  text_tables, time_tables,
                                                      array_tables, json_tables, general_tables};

/* A place in the tables, from which a search goes on. Zeroed, it is their start. */
typedef struct Cursor {
    size_t folder;
    size_t table;
    size_t row;
} Cursor;

/* A NULL name matches every function. */
static const Function *next_overload(Cursor *cursor, const char *name) {
    for (; cursor->folder < COUNT_OF(folders); cursor->folder++, cursor->table = 0) {
        for (const FunctionTable *table; (table = folders[cursor->folder][cursor->table]) != NULL;
             cursor->table++, cursor->row = 0) {
            for (size_t row = cursor->row; row < table->count; row++) {
                /* The first byte rules out nearly every row without a call. */
                const Function *function = &table->rows[row];
                if (name == NULL || (function->name[0] == name[0] && strcmp(function->name, name) == 0)) {
                    cursor->row = row + 1;
                    return function;
                }
            }
        }
    }
    return NULL;
}

FunctionList function_find(const char *name, Arena *arena) {
    FunctionList overloads = {0};
    Cursor cursor = {0};
    for (const Function *function; (function = next_overload(&cursor, name)) != NULL;) {
        ARRAY_PUSH(arena, &overloads, function);
    }
    return overloads;
}

const Function *function_find_exact(const char *name, const TypeId *arguments, size_t count) {
    Cursor cursor = {0};
    for (const Function *function; (function = next_overload(&cursor, name)) != NULL;) {
        if (function_argument_count(function) == count &&
            (count == 0 || memcmp(function->arguments, arguments, count * sizeof *arguments) == 0)) {
            return function;
        }
    }
    return NULL;
}

size_t function_argument_count(const Function *function) {
    size_t count = 0;
    while (count < FUNCTION_MAXIMUM_ARGUMENTS && function->arguments[count] != TYPE_NONE) {
        count++;
    }
    return count;
}

static bool stands_for_array(TypeId id) {
    return id == TYPE_ANYARRAY || id == TYPE_ANYCOMPATIBLEARRAY;
}

/* The first polymorphic argument decides. Its modifier does not pass through a function. */
static Type polymorphic_result_type(const Function *function, const Type *arguments) {
    size_t at = 0;
    while (!type_is_polymorphic(function->arguments[at])) {
        at++;
    }
    Type type = arguments[at];
    type.modifier = NO_MODIFIER;
    type.scale = UNKNOWN_SCALE;
    type = stands_for_array(function->arguments[at]) ? type_element_of(type) : type;
    return stands_for_array(function->result) ? type_array_of(type) : type;
}

Type function_result_type(const Function *function, const Type *arguments) {
    Type type = type_is_polymorphic(function->result) ? polymorphic_result_type(function, arguments)
                                                      : type_plain(function->result);
    if (function->result_scale != NULL) {
        type.scale = function->result_scale(arguments);
    }
    return type;
}

bool function_can_fail(const Function *function, Type result_type) {
    /* Of the modifiers that casts apply, only a numeric's can refuse a value; the others cut or round. */
    bool may_not_fit = result_type.id == TYPE_NUMERIC && result_type.modifier != NO_MODIFIER;
    return !function->never_fails || (may_not_fit && function_is_cast(function));
}
