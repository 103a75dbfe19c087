/* Where a table's column has a lexicon, its codes are equal just when the strings are. So a
 * grouping takes the code for its key, and the string comes back afterwards. A code that has to be kept in
 * a join's table or a sort on the way is taken before that, since the string would lose it there. */
#include "engine/functions/coding.h"
#include "planner/optimize/rules.h"

static const double LEAST_REPEATS = 2.5;

typedef struct Coded {
    Lexicon *lexicon; /* NULL if the column has none */
    const Expression *code;
} Coded;

static bool keeps_rows_of_input(const Plan *plan, size_t index) {
    return plan->kind == PLAN_JOIN ? index == 1 : plan->kind == PLAN_SORT || plan->kind == PLAN_WINDOW;
}

static bool repeats_rows_of_input(const Plan *plan, size_t index) {
    return plan->kind == PLAN_JOIN && index == 1 &&
           plan->row_estimate >= plan_right(plan)->row_estimate * LEAST_REPEATS;
}

/* Without the cache the statement fills a lexicon itself, which pays only if a join repeats each string. */
static Coded code_scanned(Query *query, const ScanPlan *scan, ColumnId column, bool is_repeated) {
    if (scan->table->recall == NULL && !is_repeated) {
        return (Coded){0};
    }
    FOR_EACH (scanned, scan->columns) {
        Lexicon *lexicon = scanned.column == column && scan->table->find_lexicon != NULL
                               ? scan->table->find_lexicon(scan->table, scanned.position)
                               : NULL;
        if (lexicon != NULL) {
            return (Coded){lexicon, coding_encode(query->arena, lexicon, query_column(query, column))};
        }
    }
    return (Coded){0};
}

static Coded find_code(Query *query, Plan *plan, ColumnId column, bool is_repeated);

static Coded code_assigned(Query *query, Plan *project, const Expression *assigned, bool is_repeated) {
    if (assigned->kind == EXPRESSION_COLUMN) {
        return find_code(query, project, assigned->column, is_repeated);
    }
    Lexicon *lexicon = coding_decoded_lexicon(assigned);
    return (Coded){lexicon, lexicon == NULL ? NULL : assigned->arguments.items[0]};
}

/* The code is an expression over the plan's columns, to which this may add one. */
static Coded find_code(Query *query, Plan *plan, ColumnId column, bool is_repeated) {
    Arena *arena = query->arena;
    if (plan->kind == PLAN_SCAN) {
        return code_scanned(query, &plan->scan, column, is_repeated);
    }
    if (plan->kind == PLAN_PROJECT) {
        FOR_EACH (assignment, plan->assignments) {
            if (assignment.column == column) {
                return code_assigned(query, plan, assignment.expression, is_repeated);
            }
        }
    }
    bool passes_columns = plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER ||
                          plan->kind == PLAN_JOIN || plan->kind == PLAN_SORT || plan->kind == PLAN_LIMIT ||
                          plan->kind == PLAN_WINDOW;
    for (size_t index = 0; passes_columns && index < plan->inputs.count; index++) {
        Plan **input = &plan->inputs.items[index];
        if (!bitset_contains(plan_output_columns(arena, *input), column)) {
            continue;
        }
        Coded coded = find_code(query, *input, column, is_repeated || repeats_rows_of_input(plan, index));
        if (coded.lexicon != NULL && coded.code->kind != EXPRESSION_COLUMN &&
            keeps_rows_of_input(plan, index)) {
            AssignmentList codes = {0};
            coded.code = query_column(query, assign_new_column(query, &codes, "code", coded.code));
            *input = plan_project(arena, *input, codes);
        }
        return coded;
    }
    return (Coded){0};
}

static Plan *code_keys(Query *query, Plan *plan) {
    AssignmentList strings = {0};
    for (size_t index = 0; plan->kind == PLAN_AGGREGATE && index < plan->aggregate.keys.count; index++) {
        Assignment *key = &plan->aggregate.keys.items[index];
        if (key->expression->kind != EXPRESSION_COLUMN ||
            type_info(key->expression->type.id)->layout != LAYOUT_STRING) {
            continue;
        }
        Coded coded = find_code(query, plan_input(plan), key->expression->column, false);
        if (coded.lexicon != NULL) {
            ColumnId code = query_add_column(query, NULL, "code", coded.code->type);
            const Expression *string = coding_decode(query->arena, coded.lexicon, query_column(query, code),
                                                     query_column_type(query, key->column));
            ARRAY_PUSH(query->arena, &strings, (Assignment){.column = key->column, .expression = string});
            *key = (Assignment){.column = code, .expression = coded.code};
        }
    }
    return plan_project(query->arena, plan, strings);
}

Plan *coded_keys_use(Query *query, Plan *plan) {
    return plan_rewrite_upward(query, plan, code_keys);
}
