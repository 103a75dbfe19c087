#include <stdlib.h>

#include "engine/functions/builtin.h"

static const FunctionTable *const general_tables[] = {&session_functions, &null_functions, &inet_functions,
                                                      NULL};
static const FunctionTable *const *const folders[] = {math_tables,  text_tables, time_tables,   format_tables,
                                                      array_tables, json_tables, general_tables};

typedef struct Entry {
    const Function *function;
    size_t place; /* in the tables, whose order the overloads of a name keep */
} Entry;

/* Every function, by name. It is built before main starts, and never changes after that. */
static struct {
    Entry *entries;
    size_t count;
} registry;

static int compare_entries(const void *first, const void *second) {
    const Entry *left = first;
    const Entry *right = second;
    int order = strcmp(left->function->name, right->function->name);
    return order != 0 ? order : (left->place > right->place) - (left->place < right->place);
}

static void register_table(const FunctionTable *table) {
    registry.entries = memory_resize(registry.entries, (registry.count + table->count) * sizeof(Entry));
    for (size_t row = 0; row < table->count; row++, registry.count++) {
        registry.entries[registry.count] = (Entry){.function = &table->rows[row], .place = registry.count};
    }
}

__attribute__((constructor)) static void build_registry(void) {
    for (size_t folder = 0; folder < COUNT_OF(folders); folder++) {
        for (const FunctionTable *const *table = folders[folder]; *table != NULL; table++) {
            register_table(*table);
        }
    }
    qsort(registry.entries, registry.count, sizeof(Entry), compare_entries);
}

/* Where the name's overloads start, if it has any. */
static size_t find_first(const char *name) {
    size_t low = 0;
    for (size_t high = registry.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcmp(registry.entries[middle].function->name, name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* A NULL name matches every function. */
static bool is_overload(size_t at, const char *name) {
    return at < registry.count && (name == NULL || strcmp(registry.entries[at].function->name, name) == 0);
}

FunctionList function_find(const char *name, Arena *arena) {
    FunctionList overloads = {0};
    for (size_t at = name == NULL ? 0 : find_first(name); is_overload(at, name); at++) {
        ARRAY_PUSH(arena, &overloads, registry.entries[at].function);
    }
    return overloads;
}

FunctionList function_find_with(FunctionList added, const char *name, Arena *arena) {
    FunctionList overloads = function_find(name, arena);
    size_t low = 0;
    for (size_t high = name == NULL ? 0 : added.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (strcmp(added.items[middle]->name, name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    for (; low < added.count && (name == NULL || strcmp(added.items[low]->name, name) == 0); low++) {
        ARRAY_PUSH(arena, &overloads, added.items[low]);
    }
    return overloads;
}

const Function *function_find_exact(const char *name, const TypeId *arguments, size_t count) {
    for (size_t at = find_first(name); is_overload(at, name); at++) {
        const Function *function = registry.entries[at].function;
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
