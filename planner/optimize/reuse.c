#include "planner/optimize/reuse.h"

#include "planner/optimize/properties.h"

enum {
    LONGEST_RUN_OF_JOINS = 8
};

static void rename_definition(ColumnId *place, void *context) {
    *place = substitution_apply_to_column(context, *place);
}

/* Renames columns where the node defines them, as well as where it uses them. */
static void redefine_columns(Plan *plan, void *context) {
    substitution_apply_to_node(context, plan);
    plan_visit_definitions(plan, rename_definition, context);
}

Plan *plan_share(Query *query, Plan *plan, const char *name) {
    Arena *arena = query->arena;
    SharedPlan *shared = NEW(arena, SharedPlan);
    *shared =
        (SharedPlan){.name = arena_format(arena, "%s_%zu", name, query->shared.count + 1), .plan = plan};
    Plan *read = plan_create(arena, PLAN_SHARED, NULL, NULL);
    read->shared.source = shared;
    read->row_estimate = plan->row_estimate;

    /* The read takes over the columns that the nodes above know, so the plan needs new ones. */
    Substitution renames = {.query = query};
    Bitset outputs = plan_output_columns(arena, plan);
    FOR_EACH_BIT (column, outputs) {
        ColumnId copy = query_copy_column(query, column);
        substitution_rename(&renames, column, copy);
        ARRAY_PUSH(arena, &read->shared.columns,
                   (ScanColumn){.column = column, .position = shared->columns.count});
        ARRAY_PUSH(arena, &shared->columns, copy);
    }
    plan_walk(plan, redefine_columns, &renames);
    ARRAY_PUSH(arena, &query->shared, shared);
    return read;
}

Plan *plan_read_columns_again(Query *query, const Plan *first_read, Bitset columns, Substitution *renames) {
    Plan *read = plan_create(query->arena, PLAN_SHARED, NULL, NULL);
    read->shared.source = first_read->shared.source;
    read->row_estimate = first_read->row_estimate;
    FOR_EACH (scanned, first_read->shared.columns) {
        if (!bitset_contains(columns, scanned.column)) {
            continue;
        }
        ColumnId copy = query_copy_column(query, scanned.column);
        substitution_rename(renames, scanned.column, copy);
        ARRAY_PUSH(query->arena, &read->shared.columns,
                   (ScanColumn){.column = copy, .position = scanned.position});
    }
    return read;
}

Plan *plan_read_again(Query *query, const Plan *first_read, Substitution *renames) {
    return plan_read_columns_again(query, first_read, plan_output_columns(query->arena, first_read), renames);
}

/* Each join of a run carries the columns of all before it, so many are joined as a tree. */
Plan *plans_join_on_keys(Query *query, const KeyedPlan *parts, size_t count) {
    if (count == 1) {
        return parts->plan;
    }
    size_t split = count > LONGEST_RUN_OF_JOINS ? count / 2 : count - 1;
    ExpressionList conditions = {0};
    FOR_EACH (key, parts->keys) {
        ARRAY_PUSH(query->arena, &conditions,
                   expression_compare(query->arena, COMPARE_NOT_DISTINCT, query_column(query, key),
                                      query_column(query, parts[split].keys.items[key_at])));
    }
    Plan *left = plans_join_on_keys(query, parts, split);
    Plan *right = plans_join_on_keys(query, parts + split, count - split);
    return plan_join(query->arena, JOIN_INNER, left, right, conditions);
}

static void define_anew(ColumnId *place, void *context) {
    Substitution *renames = context;
    ColumnId copy = query_copy_column(renames->query, *place);
    substitution_rename(renames, *place, copy);
    *place = copy;
}

typedef struct Renumbering {
    size_t from;
    size_t to;
} Renumbering;

static void renumber_work_table(Plan *plan, void *context) {
    const Renumbering *numbers = context;
    if (plan->kind == PLAN_WORK_TABLE && plan->work_table.recursion == numbers->from) {
        plan->work_table.recursion = numbers->to;
    }
}

static void renumber_recursion(Query *query, Plan *plan) {
    recursion_gather_work_tables(query, plan);
    /* No recursion has the number of a column that is newer than all of them. */
    Renumbering numbers = {.from = plan->recursion.number,
                           .to = query_add_column(query, NULL, "recursion", type_plain(TYPE_BOOLEAN))};
    plan->recursion.number = numbers.to;
    plan_walk(plan, renumber_work_table, &numbers);
}

Plan *plan_copy(Query *query, const Plan *plan, Substitution *renames) {
    Plan *copy = plan_copy_node(query->arena, plan);
    for (size_t index = 0; index < copy->inputs.count; index++) {
        copy->inputs.items[index] = plan_copy(query, plan->inputs.items[index], renames);
    }
    plan_visit_definitions(copy, define_anew, renames);
    substitution_apply_to_node(renames, copy);
    if (copy->kind == PLAN_RECURSION) {
        renumber_recursion(query, copy);
    }
    return copy;
}

typedef struct Reads {
    Arena *arena;
    const SharedPlan *shared;
    PlanList nodes;
} Reads;

static void collect_read(Plan *plan, void *context) {
    Reads *reads = context;
    if (plan->kind == PLAN_SHARED && plan->shared.source == reads->shared) {
        ARRAY_PUSH(reads->arena, &reads->nodes, plan);
    }
}

PlanList shared_plan_reads(Query *query, const SharedPlan *shared) {
    Reads reads = {.arena = query->arena, .shared = shared};
    plan_walk(query->root, collect_read, &reads);
    FOR_EACH (other, query->shared) {
        plan_walk(other->plan, collect_read, &reads);
    }
    return reads.nodes;
}

void shared_read_replace(Plan *read, Plan *plan, Substitution *renames) {
    Query *query = renames->query;
    AssignmentList copies = {0};
    FOR_EACH (scanned, read->shared.columns) {
        const Expression *source = query_column(query, read->shared.source->columns.items[scanned.position]);
        ARRAY_PUSH(query->arena, &copies,
                   (Assignment){.column = scanned.column, .expression = substitution_apply(renames, source)});
    }
    *read = *plan_project(query->arena, plan, copies);
}

void shared_read_inline_copy(Query *query, Plan *read) {
    Substitution renames = {.query = query};
    shared_read_replace(read, plan_copy(query, read->shared.source->plan, &renames), &renames);
}

static void gather_work_tables(Query *query, Plan *plan, size_t number) {
    while (plan->kind == PLAN_SHARED && bitset_contains(plan_open_recursions(query->arena, plan), number)) {
        shared_read_inline_copy(query, plan);
    }
    FOR_EACH (input, plan->inputs) {
        gather_work_tables(query, input, number);
    }
}

void recursion_gather_work_tables(Query *query, Plan *recursion) {
    gather_work_tables(query, plan_right(recursion), recursion->recursion.number);
}
