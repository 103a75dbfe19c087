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
            ARRAY_PUSH(search->arena, &search->targets, (KeyTarget){scan, column, scanned.position});
            return true;
        }
    }
    return false;
}

/* Never into a side that the join pads with nulls, where a dropped row would come back as padding. */
static MUST_USE bool follow_into_join(Search *search, const Plan *join, ColumnId column) {
    JoinKind kind = join->join.kind;
    const Plan *left = join->inputs.items[0];
    if (bitset_contains(plan_output_columns(search->arena, left), column)) {
        return kind != JOIN_RIGHT && kind != JOIN_FULL && follow(search, left, column);
    }
    return kind != JOIN_LEFT && kind != JOIN_FULL && kind != JOIN_SINGLE &&
           follow(search, join->inputs.items[1], column);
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
               follow(search, node->inputs.items[0], key_column_before(node->aggregate.keys, column));
    case PLAN_WINDOW:
        return is_among(node->window.partition, column) && follow(search, node->inputs.items[0], column);
    case PLAN_LIMIT:
        return is_among(node->limit.partition, column) && follow(search, node->inputs.items[0], column);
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
