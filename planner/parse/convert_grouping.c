/* GROUP BY. Each item stands for a list of grouping sets, and the clause for their product:
 *
 *   a, ROLLUP (b, c)  =  {(a)} x {(b, c), (b), ()}  =  {(a, b, c), (a, b), (a)} */
#include "base/arena_meter.h"
#include "planner/parse/convert.h"

enum {
    CUBE_LIMIT = 12, /* these two are PostgreSQL's */
    SET_LIMIT = 4096,
    ENTRY_LIMIT = 1 << 22, /* keys in all the sets that are built, since a short text can stand for many */
};

typedef ARRAY(SyntaxGroupingSet) SetList;

typedef struct Grouping {
    Converter *converter;
    Arena *arena;
    SyntaxList *keys;
} Grouping;

/* (a, b) means the two keys, unless the word ROW is written. */
static MUST_USE bool add_keys(const Grouping *grouping, const PgQuery__Node *node, SyntaxGroupingSet *set,
                              Error *error) {
    if (node->node_case == PG_QUERY__NODE__NODE_ROW_EXPR &&
        node->row_expr->row_format == PG_QUERY__COERCION_FORM__COERCE_IMPLICIT_CAST) {
        FOR_EACH (field, NODES(node->row_expr, args)) {
            TRY(add_keys(grouping, field, set, error));
        }
        return true;
    }
    const Syntax *key = convert_expression(grouping->converter, node, error);
    TRY(key);
    ARRAY_PUSH(grouping->arena, set, grouping->keys->count);
    ARRAY_PUSH(grouping->arena, grouping->keys, key);
    return true;
}

/* Appends to `sets` every union of one of `lefts` with one of `rights`. */
static MUST_USE bool add_product(const Grouping *grouping, SetList lefts, SetList rights, SetList *sets,
                                 Error *error) {
    FOR_EACH (left, lefts) {
        FOR_EACH (right, rights) {
            grouping->converter->grouping_entries += 1 + left.count + right.count;
            if (sets->count >= SET_LIMIT || grouping->converter->grouping_entries > ENTRY_LIMIT) {
                FAIL(error, SQLSTATE_STATEMENT_TOO_COMPLEX, "too many grouping sets present (maximum %d)",
                     SET_LIMIT);
            }
            TRY(arena_check(grouping->arena, error));
            SyntaxGroupingSet set = {0};
            ARRAY_EXTEND(grouping->arena, &set, left);
            ARRAY_EXTEND(grouping->arena, &set, right);
            ARRAY_PUSH(grouping->arena, sets, set);
        }
    }
    return true;
}

static SetList one_set(const Grouping *grouping, SyntaxGroupingSet set) {
    SetList sets = {0};
    ARRAY_PUSH(grouping->arena, &sets, set);
    return sets;
}

static MUST_USE bool add_rollup(const Grouping *grouping, NodeList elements, SetList *sets, Error *error) {
    SyntaxGroupingSet all = {0};
    ARRAY(size_t) lengths = {0};
    ARRAY_PUSH(grouping->arena, &lengths, 0);
    FOR_EACH (element, elements) {
        TRY(add_keys(grouping, element, &all, error));
        ARRAY_PUSH(grouping->arena, &lengths, all.count);
    }
    while (lengths.count > 0) {
        SyntaxGroupingSet prefix = {.items = all.items, .count = lengths.items[--lengths.count]};
        ARRAY_PUSH(grouping->arena, sets, prefix);
    }
    return true;
}

static MUST_USE bool add_cube(const Grouping *grouping, const PgQuery__GroupingSet *node, SetList *sets,
                              Error *error) {
    if (node->n_content > CUBE_LIMIT) {
        error_set(error, SQLSTATE_TOO_MANY_COLUMNS, "CUBE is limited to %d elements", CUBE_LIMIT);
        error->position = convert_position(grouping->converter, node->location);
        return false;
    }
    SetList cube = one_set(grouping, (SyntaxGroupingSet){0});
    FOR_EACH (element, NODES(node, content)) {
        SyntaxGroupingSet with_or_without[2] = {0};
        TRY(add_keys(grouping, element, &with_or_without[0], error));
        SetList doubled = {0};
        TRY(add_product(grouping, cube, (SetList){.items = with_or_without, .count = 2}, &doubled, error));
        cube = doubled;
    }
    ARRAY_EXTEND(grouping->arena, sets, cube);
    return true;
}

static MUST_USE bool add_item(const Grouping *grouping, const PgQuery__Node *item, SetList *sets,
                              Error *error) {
    if (item->node_case != PG_QUERY__NODE__NODE_GROUPING_SET) {
        ARRAY_PUSH(grouping->arena, sets, (SyntaxGroupingSet){0});
        return add_keys(grouping, item, &sets->items[sets->count - 1], error);
    }
    const PgQuery__GroupingSet *node = item->grouping_set;
    switch (node->kind) {
    case PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_ROLLUP:
        return add_rollup(grouping, NODES(node, content), sets, error);
    case PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_CUBE:
        return add_cube(grouping, node, sets, error);
    case PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_SETS:
        FOR_EACH (inner, NODES(node, content)) {
            TRY(add_item(grouping, inner, sets, error));
        }
        return true;
    default:
        ARRAY_PUSH(grouping->arena, sets, (SyntaxGroupingSet){0});
        return true;
    }
}

static bool names_sets(NodeList items) {
    FOR_EACH (item, items) {
        if (item->node_case == PG_QUERY__NODE__NODE_GROUPING_SET) {
            return true;
        }
    }
    return false;
}

bool convert_group_by(Converter *converter, NodeList items, SyntaxSelect *select, Error *error) {
    Grouping grouping = {.converter = converter, .arena = converter->arena, .keys = &select->group_by};
    if (items.count == 1 && convert_is_all(converter, items.items[0])) {
        select->groups_by_all = true;
        return true;
    }
    if (!names_sets(items)) {
        SyntaxGroupingSet only = {0};
        FOR_EACH (item, items) {
            TRY(add_keys(&grouping, item, &only, error));
        }
        return true;
    }
    SetList sets = one_set(&grouping, (SyntaxGroupingSet){0});
    FOR_EACH (item, items) {
        SetList factor = {0};
        SetList product = {0};
        TRY(add_item(&grouping, item, &factor, error));
        TRY(add_product(&grouping, sets, factor, &product, error));
        sets = product;
    }
    ARRAY_EXTEND(converter->arena, &select->grouping_sets, sets);
    return true;
}
