#include "connectors/sql/key_target.h"

#include "engine/operators/key_filter.h"

typedef struct Search {
    Arena *arena;
    KeyTargetList targets;
} Search;

static MUST_USE bool follow(Search *search, const Plan *node, ColumnId column);

static bool is_among(ColumnList columns, ColumnId column) {
    FOR_EACH (other, columns) {
        if (other == column) {
            return true;
        }
    }
    return false;
}

static MUST_USE bool follow_into_scan(Search *search, const Plan *scan, ColumnId column) {
    FOR_EACH (scanned, scan->scan.columns) {
        if (scanned.column == column) {
            ARRAY_PUSH(search->arena, &search->targets,
                       (KeyTarget){.scan = scan, .column = column, .position = scanned.position});
            return true;
        }
    }
    return false;
}

static MUST_USE bool follow_into_groups(Search *search, const Plan *node, ColumnId column) {
    size_t first = search->targets.count;
    TRY(follow(search, node->inputs.items[0], column));
    for (size_t index = first; index < search->targets.count; index++) {
        search->targets.items[index].is_grouped = true;
    }
    return true;
}

/* A source finds the matches of a few rows in a table by itself, but computes all of a grouping first. */
static void add_echoes(Search *search, const Plan *input, ColumnId column) {
    KeyTargetList echoes = key_targets_find(input, column, search->arena);
    FOR_EACH (echo, echoes) {
        if (echo.is_grouped) {
            echo.is_echo = true;
            ARRAY_PUSH(search->arena, &search->targets, echo);
        }
    }
}

/* Never into a side that the join pads with nulls, where a dropped row would come back as padding. The rows
 * of the other side then count only as matches, so what an equality allows can go there too. */
static MUST_USE bool follow_into_join(Search *search, const Plan *join, ColumnId column) {
    Arena *arena = search->arena;
    JoinKind kind = join->join.kind;
    size_t side = bitset_contains(plan_output_columns(arena, join->inputs.items[0]), column) ? 0 : 1;
    bool is_padded =
        kind == JOIN_FULL || (side == 0 ? kind == JOIN_RIGHT : kind == JOIN_LEFT || kind == JOIN_SINGLE);
    const Plan *own = join->inputs.items[side];
    const Plan *other = join->inputs.items[1 - side];
    TRY(!is_padded && follow(search, own, column));

    Bitset own_columns = plan_output_columns(arena, own);
    Bitset other_columns = plan_output_columns(arena, other);
    FOR_EACH (condition, join->join.conditions) {
        JoinKey key;
        if (join_key_from_condition(arena, condition, own_columns, other_columns, &key) &&
            key.left->kind == EXPRESSION_COLUMN && key.left->column == column &&
            key.right->kind == EXPRESSION_COLUMN && key.right->type.id == key.left->type.id) {
            add_echoes(search, other, key.right->column);
        }
    }
    return true;
}

static MUST_USE bool follow_into_union(Search *search, const Plan *node, ColumnId column) {
    const UnionPlan *all = &node->union_all;
    for (size_t index = 0; index < all->columns.count; index++) {
        if (all->columns.items[index] != column) {
            continue;
        }
        for (size_t input = 0; input < node->inputs.count; input++) {
            TRY(follow(search, node->inputs.items[input], all->input_columns.items[input].items[index]));
        }
        return true;
    }
    return false;
}

static bool follow(Search *search, const Plan *node, ColumnId column) {
    switch (node->kind) {
    case PLAN_SCAN:
        return follow_into_scan(search, node, column);
    case PLAN_JOIN:
        return follow_into_join(search, node, column);
    case PLAN_UNION:
        return follow_into_union(search, node, column);
    case PLAN_FILTER:
    case PLAN_SORT:
        return follow(search, node->inputs.items[0], column);
    case PLAN_PROJECT:
        return follow(search, node->inputs.items[0], key_column_before(node->assignments, column));
    case PLAN_AGGREGATE:
        return node->aggregate.sets.count == 0 &&
               follow_into_groups(search, node, key_column_before(node->aggregate.keys, column));
    case PLAN_WINDOW:
        return is_among(node->window.partition, column) && follow_into_groups(search, node, column);
    case PLAN_LIMIT:
        return is_among(node->limit.partition, column) && follow_into_groups(search, node, column);
    default:
        return false;
    }
}

KeyTargetList key_targets_find(const Plan *fragment, ColumnId column, Arena *arena) {
    Search search = {.arena = arena};
    return follow(&search, fragment, column) ? search.targets : (KeyTargetList){0};
}

Plan *fragment_restrict(const Plan *fragment, ScanConditionList conditions, Arena *arena) {
    Plan *copy = plan_copy_node(arena, fragment);
    FOR_EACH (added, conditions) {
        if (added.scan == fragment) {
            ARRAY_PUSH(arena, &copy->scan.filters, added.condition);
        }
    }
    for (size_t index = 0; index < copy->inputs.count; index++) {
        copy->inputs.items[index] = fragment_restrict(copy->inputs.items[index], conditions, arena);
    }
    return copy;
}
