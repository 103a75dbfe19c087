/* Grouping sets, and GROUPING(), which is a function of the number of the set that a row comes from. */
#include "planner/bind/row_calls.h"
#include "planner/bind/select.h"
#include "planner/optimize/many_sets.h"

enum {
    GROUPING_ARGUMENT_LIMIT = 31, /* the bits of a positive integer */
    PARTS_PER_AGGREGATE = 25,
};

static bool have_equal_values(LocatedList first, LocatedList second) {
    bool are_equal = first.count == second.count;
    for (size_t at = 0; at < first.count && are_equal; at++) {
        are_equal = expression_equal(first.items[at].expression, second.items[at].expression);
    }
    return are_equal;
}

const Expression *bind_grouping_call(const Scope *scope, const Syntax *syntax, Error *error) {
    Binder *binder = scope->binder;
    if (syntax->arguments.count > GROUPING_ARGUMENT_LIMIT) {
        FAIL_AT(error, syntax->position, SQLSTATE_TOO_MANY_ARGUMENTS,
                "GROUPING must have fewer than %d arguments", GROUPING_ARGUMENT_LIMIT + 1);
    }
    size_t since = binder->clock;
    GroupingCall *call = NEW(binder->arena, GroupingCall);
    TRY(bind_each(scope, syntax->arguments, &call->arguments, error));
    const Scope *owner = aggregate_find_owner(scope, syntax, "grouping operations", since, error);
    TRY(owner);
    FOR_EACH (known, owner->level->grouping_calls) {
        if (have_equal_values(known->arguments, call->arguments)) {
            return known->result;
        }
    }
    ColumnId column = query_add_column(binder->query, NULL, "grouping", type_plain(TYPE_INTEGER));
    call->result = query_column(binder->query, column);
    ARRAY_PUSH(binder->arena, &owner->level->grouping_calls, call);
    return call->result;
}

static bool has_set(const AggregatePlan *plan, Bitset set) {
    FOR_EACH (known, plan->sets) {
        if (bitset_is_subset(known, set) && bitset_is_subset(set, known)) {
            return true;
        }
    }
    return false;
}

static void add_sets(const Select *select, AggregatePlan *plan) {
    Binder *binder = select->scope.binder;
    FOR_EACH (written, select->syntax->grouping_sets) {
        Bitset set = {0};
        FOR_EACH (index, written) {
            bitset_add(binder->arena, &set, select->key_of_target[select->group_by.items[index]]->column);
        }
        if (!select->syntax->groups_distinct || !has_set(plan, set)) {
            ARRAY_PUSH(binder->arena, &plan->sets, set);
        }
    }
    /* A lone set has every key. */
    plan->sets.count = plan->sets.count > 1 ? plan->sets.count : 0;
    if (plan->sets.count > 0) {
        plan->set_number = query_add_column(binder->query, NULL, "set_number", type_plain(TYPE_INTEGER));
    }
}

/* A few sets each become a grouping with aggregates of its own, and many share a few such groupings. An empty
 * set always gets its own copy of every result. */
static size_t count_expanded_parts(const AggregatePlan *plan) {
    size_t copies = PARTS_PER_AGGREGATE * LESSER(plan->sets.count, (size_t)MOST_SEPARATE_SETS);
    FOR_EACH (set, plan->sets) {
        copies += bitset_is_empty(set);
    }
    return plan->sets.count * plan->keys.count + copies * plan->aggregates.count;
}

static const Expression *integer_constant(Arena *arena, size_t value) {
    return expression_constant(arena, type_plain(TYPE_INTEGER), value_integer((int64_t)value));
}

/* A bit for each column that the set lacks, the last column's being the lowest. */
static size_t missing_bits(Bitset set, ColumnList columns) {
    size_t bits = 0;
    FOR_EACH (column, columns) {
        bits = 2 * bits + !bitset_contains(set, column);
    }
    return bits;
}

/* Searches the sets from `first` up to `end` by halves, since a CUBE may have thousands. */
static const Expression *grouping_value(Binder *binder, const AggregatePlan *plan, ColumnList columns,
                                        size_t first, size_t end) {
    Arena *arena = binder->arena;
    if (end - first <= 1) {
        return integer_constant(arena, first == end ? 0 : missing_bits(plan->sets.items[first], columns));
    }
    size_t middle = first + (end - first) / 2;
    const Expression *parts[] = {
        expression_compare(arena, COMPARE_LESS, query_column(binder->query, plan->set_number),
                           integer_constant(arena, middle)),
        grouping_value(binder, plan, columns, first, middle),
        grouping_value(binder, plan, columns, middle, end),
    };
    return expression_equal(parts[1], parts[2])
               ? parts[1]
               : expression_create(arena, EXPRESSION_CASE, parts[1]->type, parts, COUNT_OF(parts));
}

Plan *select_apply_grouping_sets(const Select *select, Plan *aggregation, const Definitions *keys,
                                 Error *error) {
    Binder *binder = select->scope.binder;
    AggregatePlan *plan = &aggregation->aggregate;
    add_sets(select, plan);
    TRY(binder_count_nodes(binder, count_expanded_parts(plan), error));
    AssignmentList assignments = {0};
    FOR_EACH (call, select->scope.level->grouping_calls) {
        ColumnList columns = {0};
        FOR_EACH (argument, call->arguments) {
            const ExpressionEntry *key = expression_table_find(&keys->table, argument.expression);
            if (key == NULL) {
                FAIL_AT(error, argument.position, SQLSTATE_GROUPING_ERROR,
                        "arguments to GROUPING must be grouping expressions of the associated query level");
            }
            ARRAY_PUSH(binder->arena, &columns, key->value->column);
        }
        TRY(binder_count_nodes(binder, plan->sets.count, error));
        const Expression *value = grouping_value(binder, plan, columns, 0, plan->sets.count);
        ARRAY_PUSH(binder->arena, &assignments, (Assignment){call->result->column, value});
    }
    return plan_project(binder->arena, aggregation, assignments);
}
