/* The source has a planner of its own, so this need only find a plan that is about as good: each join starts
 * from its smaller input, and searches the other's indexes where that beats reading it whole. */
#include "planner/optimize/source_work.h"

#include <math.h>

#include "engine/plan/remote_cost.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/rewrite.h"

/* A source hashes the rows of an IN subquery only if they fit its memory, and else searches them all. */
static const double HASHED_SUBQUERY_ROW_BYTES = 100;

typedef struct Worker {
    Estimator *estimator;
    Arena *arena;
    RemoteSpeed speed;
} Worker;

static SourceWork work_of(const Worker *worker, const Plan *plan, ExpectedKeysList keys, double wanted_rows);

static double expression_cost(RemoteSpeed speed, const Expression *expression) {
    if (expression->arguments.count == 0 && expression->kind != EXPRESSION_AGGREGATE) {
        return 0;
    }
    bool is_slow = expression->arguments.count > 0 && type_info(expression->type.id)->layout == LAYOUT_STRING;
    double cost = remote_cost_of_steps(speed, is_slow ? REMOTE_STEP_DECIMAL : REMOTE_STEP_COMPUTE, 1);
    FOR_EACH (argument, expression->arguments) {
        cost += expression_cost(speed, argument);
    }
    return cost;
}

typedef struct Tally {
    RemoteSpeed speed;
    double cost;
} Tally;

static void tally_expression(const Expression **place, void *context) {
    Tally *tally = context;
    tally->cost += expression_cost(tally->speed, *place);
}

/* Of the node's own expressions. */
static double cost_per_row(const Worker *worker, const Plan *plan) {
    Tally tally = {.speed = worker->speed};
    plan_visit_expressions((Plan *)plan, tally_expression, &tally);
    return tally.cost;
}

static double look_up_by_filters(const Worker *worker, const Plan *plan, ScanColumn scanned) {
    const Table *table = plan->scan.table;
    ExpressionList bounds = {0};
    double searches = 1;
    FOR_EACH (filter, plan->scan.filters) {
        if (condition_bounds_column(filter) && filter->arguments.items[0]->column == scanned.column) {
            ARRAY_PUSH(worker->arena, &bounds, filter);
            searches = fmax(searches, (double)filter->arguments.count - 1);
        }
    }
    if (bounds.count == 0) {
        return INFINITY;
    }
    return remote_cost_to_look_up(table, scanned.position, searches, plan->row_estimate);
}

static SourceWork work_of_scan(const Worker *worker, const Plan *plan, ExpectedKeysList keys) {
    const Table *table = plan->scan.table;
    double per_row = cost_per_row(worker, plan);
    FOR_EACH (some, keys) {
        per_row += some.is_internal ? 0 : remote_cost_of_steps(worker->speed, REMOTE_STEP_PROBE, 1);
    }
    double rows = expected_keys_leave(keys, plan);
    SourceWork best = {.cost = remote_cost_to_scan(table) + table->row_estimate * per_row, .rows = rows};
    FOR_EACH (scanned, plan->scan.columns) {
        best.cost = fmin(best.cost, look_up_by_filters(worker, plan, scanned));
        FOR_EACH (some, keys) {
            double found = some.count * table->row_estimate / table_distinct_count(table, scanned.position);
            double cost = remote_cost_to_look_up(table, scanned.position, some.count, found);
            if (some.column == scanned.column && cost < best.cost) {
                best = (SourceWork){.cost = cost,
                                    .rows = fmax(some.is_internal ? rows * some.fraction : rows, 1)};
            }
        }
    }
    return best;
}

double source_work_to_match(RemoteSpeed speed, double left_rows, double left_look_up, double right_rows,
                            double right_look_up) {
    if (speed.has_hash_joins) {
        return remote_cost_to_join(speed, fmax(left_rows, right_rows), fmin(left_rows, right_rows));
    }
    double cost = remote_cost_of_steps(speed, REMOTE_STEP_PROBE, left_rows * right_rows);
    cost = left_look_up > 0 ? fmin(cost, right_rows * left_look_up) : cost;
    return right_look_up > 0 ? fmin(cost, left_rows * right_look_up) : cost;
}

typedef struct JoinAccess {
    bool has_keys;
    double look_ups[2]; /* the best for each input, or 0 */
} JoinAccess;

static JoinAccess find_access(const Worker *worker, const Plan *join, ExpressionList conditions) {
    Bitset left = plan_output_columns(worker->arena, plan_left(join));
    Bitset right = plan_output_columns(worker->arena, plan_right(join));
    JoinAccess access = {0};
    FOR_EACH (condition, conditions) {
        JoinKey key;
        if (!join_key_from_condition(worker->arena, condition, left, right, &key) ||
            (key.nulls_match && !worker->speed.has_hash_joins)) {
            continue;
        }
        access.has_keys = true;
        for (size_t side = 0; side < 2 && !key.nulls_match; side++) {
            double cost =
                estimate_expression(worker->estimator, side == 0 ? key.left : key.right).look_up_cost;
            if (cost > 0 && (access.look_ups[side] == 0 || cost < access.look_ups[side])) {
                access.look_ups[side] = cost;
            }
        }
    }
    return access;
}

/* A single or a mark join is written as a subquery, which runs again for each row if it is correlated. */
static double cost_of_subquery(const Worker *worker, const Plan *join, SourceWork left, SourceWork right) {
    if (join->join.conditions.count > 0) {
        double look_up = find_access(worker, join, join->join.conditions).look_ups[1];
        return left.rows * (look_up > 0 && plan_right(join)->kind == PLAN_SCAN ? look_up : right.cost);
    }
    const Expression *test = join->join.mark_condition;
    bool is_hashed = test == NULL || (right.rows * HASHED_SUBQUERY_ROW_BYTES <= worker->speed.work_memory &&
                                      find_access(worker, join, EXPRESSIONS(worker->arena, test)).has_keys);
    return right.cost + remote_cost_of_steps(worker->speed, REMOTE_STEP_PROBE,
                                             is_hashed ? left.rows : left.rows * right.rows);
}

static SourceWork work_of_join(const Worker *worker, const Plan *join, ExpectedKeysList keys) {
    ExpectedKeysList passed[2];
    double rows[2];
    for (size_t side = 0; side < 2; side++) {
        passed[side] = expected_keys_for_input(worker->arena, keys, join, side);
        rows[side] = expected_keys_leave(passed[side], join->inputs.items[side]);
    }
    size_t first = rows[0] < rows[1] ? 0 : 1;
    size_t second = 1 - first;
    SourceWork sides[2];
    sides[first] = work_of(worker, join->inputs.items[first], passed[first], INFINITY);
    ExpectedKeysList own =
        expected_keys_of_join(worker->arena, worker->estimator, join, second, sides[first].rows);
    for (size_t index = 0; index < own.count; index++) {
        own.items[index].is_internal = true;
    }
    expected_keys_add(worker->arena, &passed[second], own);
    sides[second] = work_of(worker, join->inputs.items[second], passed[second], INFINITY);

    SourceWork work = {.cost = sides[0].cost, .rows = expected_keys_leave(keys, join)};
    if (join->join.kind == JOIN_SINGLE || join->join.kind == JOIN_MARK) {
        work.cost += cost_of_subquery(worker, join, sides[0], sides[1]);
        return work;
    }
    JoinAccess access = find_access(worker, join, join->join.conditions);
    work.cost += sides[1].cost + work.rows * cost_per_row(worker, join);
    work.cost += access.has_keys
                     ? source_work_to_match(worker->speed, sides[0].rows, access.look_ups[0], sides[1].rows,
                                            access.look_ups[1])
                     : remote_cost_of_steps(worker->speed, REMOTE_STEP_PROBE, sides[0].rows * sides[1].rows);
    return work;
}

/* Whether it gives its first rows before it has read all of its input. */
static bool streams(const Plan *plan) {
    FOR_EACH (input, plan->inputs) {
        TRY(streams(input));
    }
    return plan->kind != PLAN_SORT && plan->kind != PLAN_AGGREGATE && plan->kind != PLAN_WINDOW;
}

/* To take a scan's first rows in the order of an index. One on text is seldom in our order. */
static double cost_to_read_in_order(const Plan *sort, double share_wanted) {
    const Plan *scan = plan_input(sort);
    SortKey key = sort->sort_keys.items[0];
    if (scan->kind != PLAN_SCAN || key.nulls_first != key.is_descending) {
        return INFINITY;
    }
    const Table *table = scan->scan.table;
    FOR_EACH (scanned, scan->scan.columns) {
        if (scanned.column == key.column && !type_is_string(table->columns[scanned.position].type.id)) {
            return remote_cost_to_look_up(table, scanned.position, 1,
                                          table->row_estimate * fmin(share_wanted, 1));
        }
    }
    return INFINITY;
}

/* `wanted_rows` is how many of its first rows a limit above takes. */
static SourceWork work_of(const Worker *worker, const Plan *plan, ExpectedKeysList keys, double wanted_rows) {
    if (plan->kind == PLAN_SCAN) {
        return work_of_scan(worker, plan, keys);
    }
    if (plan->kind == PLAN_JOIN) {
        return work_of_join(worker, plan, keys);
    }
    int64_t needed = plan->kind == PLAN_LIMIT ? limit_rows_needed(plan) : -1;
    double wanted_of_input = needed < 0 ? INFINITY : fmax((double)needed, 1);
    SourceWork input = {0};
    for (size_t index = 0; index < plan->inputs.count; index++) {
        SourceWork part = work_of(worker, plan->inputs.items[index],
                                  expected_keys_for_input(worker->arena, keys, plan, index), wanted_of_input);
        input.cost += part.cost;
        input.rows += part.rows;
    }
    SourceWork work = {.cost = input.cost + input.rows * cost_per_row(worker, plan),
                       .rows = expected_keys_leave(keys, plan)};
    if (plan->kind == PLAN_AGGREGATE && plan->aggregate.keys.count > 0) {
        work.cost += remote_cost_to_group(worker->speed, input.rows, work.rows);
    } else if (plan->kind == PLAN_SORT || plan->kind == PLAN_WINDOW) {
        work.cost +=
            remote_cost_to_sort(worker->speed, input.rows, plan->kind == PLAN_SORT ? wanted_rows : INFINITY);
        if (plan->kind == PLAN_SORT && plan->sort_keys.count > 0 && isfinite(wanted_rows)) {
            work.cost = fmin(work.cost, cost_to_read_in_order(plan, wanted_rows / input.rows));
        }
    } else if (plan->kind == PLAN_LIMIT && streams(plan)) {
        work.cost *= fmin(wanted_of_input / input.rows, 1);
    }
    return work;
}

SourceWork source_work_estimate(Estimator *estimator, RemoteSpeed speed, const Plan *fragment,
                                ExpectedKeysList keys) {
    Worker worker = {.estimator = estimator, .arena = arena_create(), .speed = speed};
    SourceWork work = work_of(&worker, fragment, keys, INFINITY);
    arena_destroy(worker.arena);
    FOR_EACH (some, keys) {
        work.cost += remote_cost_of_steps(speed, REMOTE_STEP_KEY, some.count);
    }
    return work;
}
