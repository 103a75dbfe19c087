#include "planner/bind/lookup.h"

enum {
    INITIAL_HEAD_COUNT = 32,
    /* Fewer than any name keeps when it is cut to the length of an identifier. */
    HASHED_NAME_BYTES = NAME_LIMIT_BYTES - 4,
    /* Every node of an expression may be looked up, so a hash reads only the nearest ones. */
    HASHED_NODES = 24,
};

static uint32_t mix(uint32_t hash, uint64_t value) {
    return (uint32_t)(((hash ^ value ^ value >> 32) * 0x9E3779B97F4A7C15U) >> 32);
}

static void link_item(HashChains *chains, size_t item) {
    uint32_t *head = &chains->heads[chains->links.items[item].hash & (chains->head_count - 1)];
    chains->links.items[item].next = *head;
    *head = (uint32_t)item + 1;
}

static void chains_add(Arena *arena, HashChains *chains, uint32_t hash) {
    size_t count = chains->links.count;
    if (count == chains->head_count) {
        chains->head_count = GREATER(4 * count, INITIAL_HEAD_COUNT);
        chains->heads = NEW_ARRAY(arena, uint32_t, chains->head_count);
        for (size_t item = 0; item < count; item++) {
            link_item(chains, item);
        }
    }
    ARRAY_PUSH(arena, &chains->links, (HashLink){.hash = hash});
    link_item(chains, count);
}

/* Goes from the latest item with that hash to the earliest. */
static size_t chains_next(const HashChains *chains, uint32_t hash, size_t previous) {
    if (chains->head_count == 0) {
        return LOOKUP_NONE;
    }
    const HashLink *links = chains->links.items;
    uint32_t next =
        previous == LOOKUP_NONE ? chains->heads[hash & (chains->head_count - 1)] : links[previous].next;
    while (next != 0 && links[next - 1].hash != hash) {
        next = links[next - 1].next;
    }
    return next == 0 ? LOOKUP_NONE : next - 1;
}

/* The same for names that differ only in case: it folds ASCII letters, and skips all others. */
static uint32_t hash_name(const char *name) {
    uint32_t hash = 0;
    for (size_t at = 0; at < HASHED_NAME_BYTES && name[at] != '\0'; at++) {
        unsigned char byte = (unsigned char)name[at];
        hash = byte < 0x80 ? hash * 131 + (byte | 0x20) : hash;
    }
    return mix(0, hash);
}

bool name_matches(Name name, const char *candidate, bool folds_case) {
    if (!folds_case) {
        return strcmp(name.text, candidate) == 0;
    }
    return name_find_folded(name, (StringList){.items = &candidate, .count = 1}) != NAME_NOT_FOUND;
}

size_t column_index_next(Arena *arena, ColumnIndex *index, Name name, NameMatch match, size_t previous) {
    for (size_t at = index->chains.links.count; at < index->columns.count; at++) {
        chains_add(arena, &index->chains, hash_name(index->columns.items[at].name));
    }
    uint32_t hash = hash_name(name.text);
    for (size_t at = previous; (at = chains_next(&index->chains, hash, at)) != LOOKUP_NONE;) {
        const NamedColumn *column = &index->columns.items[at];
        if (name_matches(name, column->name, match == NAME_MATCH_FOLDED && column->folds_case)) {
            return at;
        }
    }
    return LOOKUP_NONE;
}

NameMatch column_index_best_match(Arena *arena, ColumnIndex *index, Name name) {
    bool has_exact = column_index_next(arena, index, name, NAME_MATCH_EXACT, LOOKUP_NONE) != LOOKUP_NONE;
    return has_exact ? NAME_MATCH_EXACT : NAME_MATCH_FOLDED;
}

static uint32_t hash_constant(const Expression *constant) {
    const Value *value = &constant->value;
    if (value->is_null) {
        return 0;
    }
    if (type_info(constant->type.id)->layout != LAYOUT_STRING) {
        return mix(0, (uint64_t)value->integer);
    }
    uint32_t hash = 0;
    for (size_t at = 0; at < LESSER(value->string.length, HASHED_NAME_BYTES); at++) {
        hash = mix(hash, (unsigned char)string_data(&value->string)[at]);
    }
    return hash;
}

static uint32_t hash_nodes(const Expression *expression, size_t *nodes_left) {
    (*nodes_left)--;
    if (expression->kind == EXPRESSION_COLUMN) {
        return mix(0, expression->column);
    }
    if (expression->kind == EXPRESSION_CONSTANT) {
        return hash_constant(expression);
    }
    uint32_t hash = mix(0, expression->kind);
    for (size_t at = 0; at<expression->arguments.count && * nodes_left> 0; at++) {
        hash = mix(hash, hash_nodes(expression->arguments.items[at], nodes_left));
    }
    return hash;
}

static uint32_t hash_expression(const Expression *expression) {
    size_t nodes_left = HASHED_NODES;
    return expression == NULL ? 0 : hash_nodes(expression, &nodes_left);
}

void expression_index_add(Arena *arena, ExpressionIndex *index, const Expression *expression) {
    ARRAY_PUSH(arena, &index->expressions, expression);
    chains_add(arena, &index->chains, hash_expression(expression));
}

size_t expression_index_find(const ExpressionIndex *index, const Expression *expression) {
    uint32_t hash = hash_expression(expression);
    size_t first = LOOKUP_NONE;
    for (size_t at = LOOKUP_NONE; (at = chains_next(&index->chains, hash, at)) != LOOKUP_NONE;) {
        const Expression *candidate = index->expressions.items[at];
        if (candidate != NULL && expression_equal(candidate, expression)) {
            first = at;
        }
    }
    return first;
}

const Expression *definitions_find(Binder *binder, const Definitions *definitions,
                                   const Expression *expression) {
    size_t at = expression_index_find(&definitions->index, expression);
    return at == LOOKUP_NONE ? NULL : query_column(binder->query, definitions->assignments.items[at].column);
}

const Expression *definitions_add(Binder *binder, Definitions *definitions, const char *name,
                                  const Expression *expression) {
    expression_index_add(binder->arena, &definitions->index, expression);
    return binder_assign(binder, &definitions->assignments, name, expression);
}
