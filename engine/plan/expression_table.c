#include "engine/plan/expression_table.h"

#include <xxhash.h>

#include "base/arena_meter.h"

enum {
    INITIAL_CAPACITY = 16,
    /* Rules look up every part of an expression, and a run of operators may be thousands deep. */
    HASHED_DEPTH = 24,
};

static uint64_t hash_constant(const Expression *constant) {
    const Value *value = &constant->value;
    Layout layout = type_info(constant->type.id)->layout;
    if (value->is_null) {
        return 0;
    }
    return layout == LAYOUT_STRING ? XXH3_64bits(string_data(&value->string), value->string.length)
                                   : XXH3_64bits(value, layout_bytes(layout));
}

static uint64_t hash_node(const Expression *expression) {
    switch (expression->kind) {
    case EXPRESSION_CONSTANT:
        return hash_constant(expression);
    case EXPRESSION_COLUMN:
        return expression->column;
    case EXPRESSION_CALL:
        return (uintptr_t)expression->function;
    case EXPRESSION_COMPARE:
        return expression->comparison;
    case EXPRESSION_SUBQUERY:
        return (uintptr_t)expression->subquery.plan;
    default:
        return 0;
    }
}

static uint64_t mix(uint64_t hash, uint64_t more) {
    uint64_t product = (hash * 31 + more + 1) * 0x9e3779b97f4a7c15;
    return product ^ (product >> 32);
}

static uint64_t hash_expression(const Expression *expression, size_t depth) {
    uint64_t hash = mix(expression->kind, hash_node(expression));
    for (size_t index = 0; index < expression->arguments.count && depth > 1; index++) {
        hash = mix(hash, hash_expression(expression->arguments.items[index], depth - 1));
    }
    return hash;
}

/* The key's entry, or the vacant one where it belongs. */
static ExpressionEntry *probe(const ExpressionTable *table, const Expression *key, uint64_t hash) {
    for (uint64_t slot = hash;; slot++) {
        ExpressionEntry *entry = &table->entries[slot & (table->capacity - 1)];
        if (entry->key == NULL || (entry->hash == hash && expression_equal(entry->key, key))) {
            return entry;
        }
    }
}

static void grow(Arena *arena, ExpressionTable *table) {
    ExpressionTable old = *table;
    table->capacity = GREATER(old.capacity * 2, (size_t)INITIAL_CAPACITY);
    table->entries = NEW_ARRAY(arena, ExpressionEntry, table->capacity);
    for (size_t slot = 0; slot < old.capacity; slot++) {
        ExpressionEntry entry = old.entries[slot];
        if (entry.key != NULL) {
            *probe(table, entry.key, entry.hash) = entry;
        }
    }
}

ExpressionEntry *expression_table_find(const ExpressionTable *table, const Expression *key) {
    if (table->count == 0) {
        return NULL;
    }
    ExpressionEntry *entry = probe(table, key, hash_expression(key, HASHED_DEPTH));
    return entry->key == NULL ? NULL : entry;
}

ExpressionEntry *expression_table_find_or_add(Arena *arena, ExpressionTable *table, const Expression *key) {
    if (table->count * 2 >= table->capacity) {
        grow(arena, table);
    }
    uint64_t hash = hash_expression(key, HASHED_DEPTH);
    ExpressionEntry *entry = probe(table, key, hash);
    if (entry->key == NULL) {
        *entry = (ExpressionEntry){.key = key, .hash = hash};
        table->count++;
    }
    return entry;
}

ExpressionList expression_list_without_repeats(Arena *arena, ExpressionList list) {
    if (list.count < 2) {
        return list;
    }
    /* A long list of conditions comes here at every join that it sinks past. */
    Arena *scratch = list.count > INITIAL_CAPACITY ? arena_create_beside(arena) : NULL;
    ExpressionTable seen = {0};
    ExpressionList kept = {0};
    FOR_EACH (expression, list) {
        if (expression_table_find_or_add(scratch != NULL ? scratch : arena, &seen, expression)->count++ ==
                0 ||
            expression_is_volatile(expression)) {
            ARRAY_PUSH(arena, &kept, expression);
        }
    }
    arena_destroy(scratch);
    return kept;
}
