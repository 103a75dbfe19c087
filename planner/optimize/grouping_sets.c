/* GROUPING SETS become a union of plain groupings. If every aggregate can be merged, the input is grouped
 * just once, by all the keys, and each set is rolled up from the coarsest grouping that has its keys.
 * Otherwise each set groups the input itself. Many sets share one branch of the union: see many_sets.h. */
#include "planner/optimize/aggregate_parts.h"
#include "planner/optimize/many_sets.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/reuse.h"
#include "planner/optimize/rules.h"

/* The input, or a grouping of it. */
typedef struct Level {
    Bitset keys;
    Plan *plan;
    Substitution columns; /* the plan's column for each of the node's keys and calls */
    bool is_grouped;
} Level;

typedef struct Expansion {
    Query *query;
    Arena *arena;
    AssignmentList keys;
    AssignmentList calls;
    bool is_correlated; /* then nothing can be shared, and each set gets a copy of the input */
    bool rolls_up;
    bool shares_branch;   /* among the sets that have keys */
    SortKeyList ordering; /* of the input */
    ARRAY(Level *) sources;
} Expansion;

static Level *create_level(const Expansion *expansion, Bitset keys) {
    Level *level = NEW(expansion->arena, Level);
    *level = (Level){.keys = keys, .columns = {.query = expansion->query}};
    return level;
}

static void complete_level(const Expansion *expansion, Level *level, Plan *plan) {
    level->plan = expansion->is_correlated ? plan : plan_share(expansion->query, plan, "grouped");
}

static Plan *read_level(const Expansion *expansion, const Level *level, Substitution *renames) {
    return expansion->is_correlated ? plan_copy(expansion->query, level->plan, renames)
                                    : plan_read_again(expansion->query, level->plan, renames);
}

static const Expression *column_in(Level *level, Substitution *renames, ColumnId column) {
    return substitution_apply(renames,
                              substitution_apply(&level->columns, query_column(renames->query, column)));
}

static void add_column(Level *level, AssignmentList *assignments, ColumnId column, const Expression *value) {
    Query *query = level->columns.query;
    ColumnId own = query_copy_column(query, column);
    ARRAY_PUSH(query->arena, assignments, (Assignment){.column = own, .expression = value});
    substitution_rename(&level->columns, column, own);
}

static Level *level_of_input(const Expansion *expansion, Plan *input) {
    Level *level = create_level(expansion, (Bitset){0});
    AssignmentList keys = {0};
    FOR_EACH (key, expansion->keys) {
        bitset_add(expansion->arena, &level->keys, key.column);
        add_column(level, &keys, key.column, key.expression);
    }
    complete_level(expansion, level, plan_project(expansion->arena, input, keys));
    return level;
}

static Level *group_level(const Expansion *expansion, Level *source, Bitset set) {
    Query *query = expansion->query;
    Level *level = create_level(expansion, set);
    level->is_grouped = true;
    Substitution renames = {.query = query};
    Plan *rows = read_level(expansion, source, &renames);
    AssignmentList keys = {0};
    FOR_EACH_BIT (key, set) {
        add_column(level, &keys, key, column_in(source, &renames, key));
    }
    AssignmentList calls = {0};
    AssignmentList results = {0};
    FOR_EACH (call, expansion->calls) {
        if (source->is_grouped) {
            const Expression *partial = column_in(source, &renames, call.column);
            add_column(level, &results, call.column,
                       aggregate_merge(query, call.expression, partial, &calls));
        } else {
            add_column(level, &calls, call.column, substitution_apply(&renames, call.expression));
        }
    }
    complete_level(expansion, level,
                   plan_project(query->arena, plan_aggregate(query->arena, rows, keys, calls), results));
    return level;
}

/* The sources are in order of fewer and fewer keys, and the first has them all. */
static Level *level_for_set(Expansion *expansion, Bitset set) {
    size_t index = expansion->sources.count - 1;
    while (!bitset_is_subset(set, expansion->sources.items[index]->keys)) {
        index--;
    }
    Level *source = expansion->sources.items[index];
    if (source->is_grouped && bitset_is_subset(source->keys, set)) {
        return source;
    }
    Level *level = group_level(expansion, source, set);
    if (expansion->rolls_up) {
        ARRAY_PUSH(expansion->arena, &expansion->sources, level);
    }
    return level;
}

static void add_branch(const Expansion *expansion, Plan *all, Level *level, size_t number) {
    Query *query = expansion->query;
    Arena *arena = expansion->arena;
    Substitution renames = {.query = query};
    Plan *rows = read_level(expansion, level, &renames);
    ColumnList columns = {0};
    AssignmentList constants = {0};
    FOR_EACH (key, expansion->keys) {
        const Expression *null = expression_null(arena, query_column_type(query, key.column));
        ARRAY_PUSH(arena, &columns,
                   bitset_contains(level->keys, key.column)
                       ? column_in(level, &renames, key.column)->column
                       : assign_new_column(query, &constants, "absent", null));
    }
    FOR_EACH (call, expansion->calls) {
        ARRAY_PUSH(arena, &columns, column_in(level, &renames, call.column)->column);
    }
    const Expression *set_number =
        expression_constant(arena, type_plain(TYPE_INTEGER), value_integer(number));
    ARRAY_PUSH(arena, &columns, assign_new_column(query, &constants, "set", set_number));
    ARRAY_PUSH(arena, &all->inputs, plan_project(arena, rows, constants));
    ARRAY_PUSH(arena, &all->union_all.input_columns, columns);
}

static void add_shared_branch(const Expansion *expansion, Plan *all, const AggregatePlan *aggregate) {
    Arena *arena = expansion->arena;
    Level *source = expansion->sources.items[0];
    Substitution renames = {.query = expansion->query};
    GroupedRows rows = {.plan = read_level(expansion, source, &renames), .has_partials = source->is_grouped};
    FOR_EACH (key, expansion->keys) {
        ARRAY_PUSH(arena, &rows.keys, column_in(source, &renames, key.column));
    }
    FOR_EACH (call, expansion->calls) {
        ARRAY_PUSH(arena, &rows.values,
                   rows.has_partials ? column_in(source, &renames, call.column)
                                     : substitution_apply(&renames, call.expression));
    }
    for (size_t index = 0; index < expansion->ordering.count && !rows.has_partials; index++) {
        SortKey key = expansion->ordering.items[index];
        key.column = substitution_apply_to_column(&renames, key.column);
        ARRAY_PUSH(arena, &rows.ordering, key);
    }
    ColumnList columns = {0};
    ARRAY_PUSH(arena, &all->inputs,
               many_sets_group(expansion->query, aggregate, expansion->calls, rows, &columns));
    ARRAY_PUSH(arena, &all->union_all.input_columns, columns);
}

static size_t count_sets_with_keys(const AggregatePlan *aggregate) {
    size_t count = 0;
    FOR_EACH (set, aggregate->sets) {
        count += !bitset_is_empty(set);
    }
    return count;
}

static Plan *unite_sets(Expansion *expansion, const AggregatePlan *aggregate) {
    Arena *arena = expansion->arena;
    Level **levels = NEW_ARRAY(arena, Level *, aggregate->sets.count);
    for (size_t size = expansion->shares_branch ? 1 : expansion->keys.count + 1; size-- > 0;) {
        for (size_t number = 0; number < aggregate->sets.count; number++) {
            if (bitset_count(aggregate->sets.items[number]) == size) {
                levels[number] = level_for_set(expansion, aggregate->sets.items[number]);
            }
        }
    }
    Plan *all = plan_create(arena, PLAN_UNION, NULL, NULL);
    FOR_EACH (key, expansion->keys) {
        ARRAY_PUSH(arena, &all->union_all.columns, key.column);
    }
    FOR_EACH (call, expansion->calls) {
        ARRAY_PUSH(arena, &all->union_all.columns, call.column);
    }
    ARRAY_PUSH(arena, &all->union_all.columns, aggregate->set_number);
    if (expansion->shares_branch) {
        add_shared_branch(expansion, all, aggregate);
    }
    for (size_t number = 0; number < aggregate->sets.count; number++) {
        if (levels[number] != NULL) {
            add_branch(expansion, all, levels[number], number);
        }
    }
    return all;
}

Plan *grouping_sets_expand(Query *query, Plan *plan) {
    Expansion expansion = {.query = query,
                           .arena = query->arena,
                           .keys = plan->aggregate.keys,
                           .calls = plan->aggregate.aggregates,
                           .is_correlated = plan_is_correlated(query->arena, plan),
                           .shares_branch = count_sets_with_keys(&plan->aggregate) > MOST_SEPARATE_SETS,
                           .ordering = plan_ordering(plan_input(plan))};
    expansion.rolls_up = !expansion.is_correlated && aggregates_can_split(expansion.calls);
    AssignmentList quotients =
        expansion.rolls_up ? aggregates_split_averages(query, &expansion.calls) : (AssignmentList){0};
    Level *first = level_of_input(&expansion, plan_input(plan));
    ARRAY_PUSH(query->arena, &expansion.sources,
               expansion.rolls_up ? group_level(&expansion, first, first->keys) : first);
    return plan_project(query->arena, unite_sets(&expansion, &plan->aggregate), quotients);
}
