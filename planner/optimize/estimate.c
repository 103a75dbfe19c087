#include "planner/optimize/estimate.h"

#include <math.h>

#include "engine/operators/join/join_inequality.h"
#include "engine/plan/remote_cost.h"
#include "engine/types/numeric.h"
#include "planner/optimize/properties.h"
#include "planner/optimize/rewrite.h"

/* An anti join is rarely written to give nothing, however well its inputs seem to cover each other. */
static const double LEAST_FRACTION_UNMATCHED = 0.2;
/* Keeps the product of a hundred tables finite. */
static const double MOST_ROWS = 1e30;
/* A value between two bounds of the other side usually finds few such intervals. */
static const double BAND_SELECTIVITY = 0.002;
static const double UNINFORMED_SET_ROWS = 10;
static const double LEAST_UNCOUNTED_VALUES = 200;
static const double WORK_TABLE_ROWS = 100;
static const double RECURSION_RUNS = 10;

static double clamp_rows(double rows) {
    return fmin(fmax(rows, 1), MOST_ROWS);
}

ColumnEstimate *estimator_column(Estimator *estimator, ColumnId column) {
    while (estimator->columns.count <= column) {
        ARRAY_PUSH(estimator->query->arena, &estimator->columns,
                   (ColumnEstimate){.domain = 1, .relation_rows = 1});
    }
    return &estimator->columns.items[column];
}

ColumnEstimate estimate_expression(Estimator *estimator, const Expression *expression) {
    if (expression->kind == EXPRESSION_COLUMN) {
        return *estimator_column(estimator, expression->column);
    }
    ColumnEstimate result = {.domain = 1, .relation_rows = 1};
    FOR_EACH (argument, expression->arguments) {
        ColumnEstimate part = estimate_expression(estimator, argument);
        result.domain = fmax(result.domain, part.domain);
        result.relation_rows = fmax(result.relation_rows, part.relation_rows);
        result.is_aggregate |= part.is_aggregate;
        result.is_foreign |= part.is_foreign;
    }
    result.domain = expression->type.id == TYPE_BOOLEAN ? 2 : result.domain;
    return result;
}

/* Rows may refer to only a stretch of a key's values, as facts do to a calendar. A filter that leaves no more
 * keys than that is taken to aim at the stretch. A wider one cannot, and only leans toward it. */
static ColumnEstimate estimate_reference(ColumnEstimate key, ColumnEstimate other) {
    if (other.has_range) {
        key.minimum = fmax(key.minimum, other.minimum);
        key.maximum = fmin(key.maximum, other.maximum);
    }
    double stretch = clamp_rows(key.maximum - key.minimum + 1);
    double leaning = sqrt(key.key_rows * key.relation_rows);
    key.domain = fmin(key.domain, key.key_rows <= stretch ? stretch : fmax(stretch, leaning));
    return key;
}

ColumnEstimate estimate_common_domain(ColumnEstimate left, ColumnEstimate right) {
    if (left.key_rows > 0 || right.key_rows > 0) {
        bool left_is_key = left.key_rows > 0 && (right.key_rows == 0 || left.domain >= right.domain);
        return left_is_key ? estimate_reference(left, right) : estimate_reference(right, left);
    }
    ColumnEstimate smaller = left.domain < right.domain ? left : right;
    ColumnEstimate larger = left.domain < right.domain ? right : left;
    bool larger_is_surer = smaller.evidence == EVIDENCE_NONE || larger.evidence == EVIDENCE_COUNT;
    return larger_is_surer && (larger.evidence != EVIDENCE_NONE || smaller.evidence == EVIDENCE_NONE)
               ? larger
               : smaller;
}

double estimate_width(const Query *query, Bitset columns) {
    double width = 0;
    FOR_EACH_BIT (column, columns) {
        Type type = query_column_type(query, column);
        width += type_info(type.id)->layout == LAYOUT_STRING && type.scale == UNKNOWN_SCALE ? 3 : 1;
    }
    return width;
}

bool estimate_position(TypeId type, const Value *value, double *position) {
    Layout layout = type_info(type)->layout;
    TRY(!value->is_null && (type == TYPE_NUMERIC || layout == LAYOUT_DOUBLE || layout_is_integer(layout)));
    *position = type == TYPE_NUMERIC      ? numeric_to_double(&value->string)
                : layout == LAYOUT_DOUBLE ? value->real
                                          : (double)value->integer;
    return isfinite(*position);
}

static bool is_upper_bound(Inequality inequality) {
    return inequality.comparison == COMPARE_LESS || inequality.comparison == COMPARE_LESS_OR_EQUAL;
}

static void match_others(Estimator *estimator, ExpressionList conditions, Bitset left_columns,
                         Bitset right_columns, Matching *matching) {
    Arena *arena = estimator->query->arena;
    Inequality inequalities[MOST_INEQUALITIES];
    ExpressionList sorted = {0};
    ExpressionList tested = {0};
    FOR_EACH (condition, conditions) {
        bool is_sorted = sorted.count < MOST_INEQUALITIES &&
                         inequality_from_condition(arena, condition, left_columns, right_columns,
                                                   &inequalities[sorted.count]);
        ARRAY_PUSH(arena, is_sorted ? &sorted : &tested, condition);
    }
    bool is_band = !matching->has_keys && sorted.count == 2 &&
                   is_upper_bound(inequalities[0]) != is_upper_bound(inequalities[1]);
    matching->sorted_selectivity = is_band ? BAND_SELECTIVITY : estimate_selectivity(estimator, sorted);
    matching->selectivity = matching->sorted_selectivity * estimate_selectivity(estimator, tested);
}

Matching estimate_matching(Estimator *estimator, ExpressionList conditions, Bitset left_columns,
                           Bitset right_columns) {
    Arena *arena = estimator->query->arena;
    Matching matching = MATCHING_ALL;
    double largest_domain = 1;
    double smallest_relation = MOST_ROWS;
    ExpressionList others = {0};
    FOR_EACH (condition, conditions) {
        JoinKey key;
        if (!join_key_from_condition(arena, condition, left_columns, right_columns, &key)) {
            ARRAY_PUSH(arena, &others, condition);
            continue;
        }
        ColumnEstimate left = estimate_expression(estimator, key.left);
        ColumnEstimate right = estimate_expression(estimator, key.right);
        double domain = estimate_common_domain(left, right).domain;
        matching.has_keys = true;
        matching.key_values *= domain;
        largest_domain = fmax(largest_domain, domain);
        smallest_relation = fmin(smallest_relation, fmin(left.relation_rows, right.relation_rows));
    }
    /* The parts of a composite key are not independent: it has no more values than its table has rows. */
    matching.key_values = fmin(matching.key_values, fmax(largest_domain, smallest_relation));
    match_others(estimator, others, left_columns, right_columns, &matching);
    return matching;
}

double estimate_join_rows(JoinKind kind, Matching matching, double left_rows, double right_rows) {
    double matches_per_row = right_rows * matching.selectivity / matching.key_values;
    double pairs = left_rows * matches_per_row;
    switch (kind) {
    case JOIN_INNER:
        return clamp_rows(pairs);
    case JOIN_LEFT:
        return clamp_rows(fmax(pairs, left_rows));
    case JOIN_RIGHT:
        return clamp_rows(fmax(pairs, right_rows));
    case JOIN_FULL:
        return clamp_rows(fmax(pairs, fmax(left_rows, right_rows)));
    case JOIN_SEMI:
        return clamp_rows(fmin(pairs, left_rows));
    case JOIN_ANTI:
        return clamp_rows(left_rows * fmax(1 - matches_per_row, LEAST_FRACTION_UNMATCHED));
    case JOIN_RIGHT_SEMI:
    case JOIN_RIGHT_ANTI:
        return estimate_join_rows(kind == JOIN_RIGHT_SEMI ? JOIN_SEMI : JOIN_ANTI, matching, right_rows,
                                  left_rows);
    case JOIN_SINGLE:
    case JOIN_MARK:
        return left_rows;
    }
    UNREACHABLE();
}

static ColumnEstimate estimate_table_column(const Table *table, size_t position, double rows) {
    const TableColumn *column = &table->columns[position];
    const ColumnStatistics *statistics = &column->statistics;
    double learned = table_recall(table, position).distinct_count;
    double distinct_count = learned > 0 ? learned : statistics->distinct_count;
    TypeId type = column->type.id;
    ColumnEstimate estimate = {.domain = rows,
                               .evidence = EVIDENCE_SIZE,
                               .relation_rows = rows,
                               .null_fraction = statistics->null_fraction};
    estimate.has_range = statistics->has_range &&
                         estimate_position(type, &statistics->minimum, &estimate.minimum) &&
                         estimate_position(type, &statistics->maximum, &estimate.maximum);
    if (estimate.has_range && layout_is_integer(type_info(type)->layout)) {
        estimate.domain = clamp_rows(fmin(rows, estimate.maximum - estimate.minimum + 1));
        estimate.evidence = EVIDENCE_RANGE;
        bool has_repeats = distinct_count > 0 && distinct_count < rows / 2;
        estimate.key_rows = estimate.maximum - estimate.minimum + 1 == rows && !has_repeats ? rows : 0;
    }
    if (distinct_count > 0) {
        estimate.domain = clamp_rows(fmin(estimate.domain, distinct_count));
        estimate.evidence = EVIDENCE_COUNT;
    }
    return estimate;
}

static void add_remote_costs(ColumnEstimate *estimate, const Table *table, size_t position) {
    double rows = table->row_estimate / table_distinct_count(table, position);
    double look_up = remote_cost_to_look_up(table, position, 1, rows);
    estimate->is_foreign = true;
    estimate->look_up_cost = isfinite(look_up) ? look_up : 0;
    estimate->width = table_column_width(&table->columns[position]);
}

static bool is_fixed_by_filters(const ScanPlan *scan, size_t position) {
    FOR_EACH (scanned, scan->columns) {
        FOR_EACH (filter, scan->filters) {
            if (scanned.position == position && filter->kind == EXPRESSION_COMPARE &&
                filter->comparison == COMPARE_EQUAL && condition_bounds_column(filter) &&
                filter->arguments.items[0]->column == scanned.column) {
                return true;
            }
        }
    }
    return false;
}

static bool finds_one_row(const ScanPlan *scan) {
    FOR_EACH (key, scan->table->unique_keys) {
        size_t fixed = 0;
        FOR_EACH (position, key) {
            fixed += is_fixed_by_filters(scan, position);
        }
        if (fixed == key.count) {
            return true;
        }
    }
    return false;
}

static double estimate_scan(Estimator *estimator, const ScanPlan *scan) {
    Arena *arena = estimator->query->arena;
    double rows = clamp_rows(scan->table->row_estimate);
    FOR_EACH (scanned, scan->columns) {
        *estimator_column(estimator, scanned.column) =
            estimate_table_column(scan->table, scanned.position, rows);
        if (scan->table->remote != NULL) {
            add_remote_costs(estimator_column(estimator, scanned.column), scan->table, scanned.position);
        }
    }
    double selectivity = finds_one_row(scan) ? 1 / rows : estimate_selectivity(estimator, scan->filters);

    /* A bound on a column narrows its domain too. Otherwise one that is implied on both sides of a
     * join would count twice. */
    FOR_EACH (scanned, scan->columns) {
        ExpressionList bounds = {0};
        FOR_EACH (filter, scan->filters) {
            if (condition_bounds_column(filter) && filter->arguments.items[0]->column == scanned.column) {
                ARRAY_PUSH(arena, &bounds, filter);
            }
        }
        double narrowing = estimate_selectivity(estimator, bounds);
        ColumnEstimate *column = estimator_column(estimator, scanned.column);
        column->domain = clamp_rows(column->domain * narrowing);
        column->key_rows = column->key_rows > 0 ? clamp_rows(rows * selectivity) : 0;
    }
    return rows * selectivity;
}

static void define_assigned(Estimator *estimator, AssignmentList assignments) {
    FOR_EACH (assignment, assignments) {
        ColumnEstimate estimate = estimate_expression(estimator, assignment.expression);
        *estimator_column(estimator, assignment.column) = estimate;
    }
}

static double estimate_shared_read(Estimator *estimator, const SharedReadPlan *read) {
    FOR_EACH (scanned, read->columns) {
        ColumnEstimate estimate = *estimator_column(estimator, read->source->columns.items[scanned.position]);
        *estimator_column(estimator, scanned.column) = estimate;
    }
    return read->source->plan->row_estimate;
}

/* A source that has not counted a column's values must not be kept from grouping by it. What people group by
 * has few values, so it takes three such columns to tell the rows of a large table apart. */
static double combine_with(const Estimator *estimator, double combinations, const ColumnEstimate *column) {
    if (!column->is_foreign || column->evidence > EVIDENCE_SIZE || estimator->pushdown == PUSHDOWN_NONE) {
        return combinations * column->domain;
    }
    return fmax(combinations * cbrt(column->domain), fmin(column->domain, LEAST_UNCOUNTED_VALUES));
}

/* Columns whose relations are of one size are taken to be of one relation, whose rows bound their
 * combinations. */
double estimate_combinations(Estimator *estimator, ColumnList columns) {
    double combinations = 1;
    for (size_t first = 0; first < columns.count; first++) {
        double relation_rows = estimator_column(estimator, columns.items[first])->relation_rows;
        double own = 1;
        for (size_t index = 0; index < columns.count; index++) {
            const ColumnEstimate *column = estimator_column(estimator, columns.items[index]);
            if (column->relation_rows == relation_rows && index < first) {
                break;
            }
            own = column->relation_rows == relation_rows
                      ? fmin(combine_with(estimator, own, column), relation_rows)
                      : own;
        }
        combinations = clamp_rows(combinations * own);
    }
    return combinations;
}

static double estimate_aggregate(Estimator *estimator, const AggregatePlan *aggregate, double input_rows) {
    define_assigned(estimator, aggregate->keys);
    ColumnList keys = {0};
    FOR_EACH (key, aggregate->keys) {
        ARRAY_PUSH(estimator->query->arena, &keys, key.column);
    }
    double groups = fmin(estimate_combinations(estimator, keys), input_rows);
    FOR_EACH (call, aggregate->aggregates) {
        *estimator_column(estimator, call.column) =
            (ColumnEstimate){.domain = groups, .relation_rows = groups, .is_aggregate = true};
    }
    return groups;
}

static double estimate_limit(Estimator *estimator, const LimitPlan *limit, double input_rows) {
    double partitions = estimate_combinations(estimator, limit->partition);
    return fmin(input_rows, partitions * (double)limit_number(limit->count, INT64_MAX));
}

static double estimate_union(Estimator *estimator, const Plan *plan) {
    double rows = 0;
    FOR_EACH (input, plan->inputs) {
        rows += input->row_estimate;
    }
    const UnionPlan *all = &plan->union_all;
    for (size_t index = 0; index < all->columns.count; index++) {
        ColumnEstimate widest = {0};
        double sum = 0;
        FOR_EACH (columns, all->input_columns) {
            ColumnEstimate part = *estimator_column(estimator, columns.items[index]);
            widest = part.domain > widest.domain ? part : widest;
            sum += part.domain;
        }
        widest.domain = widest.evidence == EVIDENCE_NONE ? clamp_rows(sum) : widest.domain;
        widest.relation_rows = fmax(widest.relation_rows, rows);
        *estimator_column(estimator, all->columns.items[index]) = widest;
    }
    return rows;
}

static double estimate_join(Estimator *estimator, const Plan *plan) {
    Arena *arena = estimator->query->arena;
    if (plan->row_estimate > 0) {
        return plan->row_estimate;
    }
    Matching matching =
        estimate_matching(estimator, plan->join.conditions, plan_output_columns(arena, plan_left(plan)),
                          plan_output_columns(arena, plan_right(plan)));
    return estimate_join_rows(plan->join.kind, matching, plan_left(plan)->row_estimate,
                              plan_right(plan)->row_estimate);
}

typedef struct Unknown {
    Estimator *estimator;
    double rows;
} Unknown;

static void define_unknown(ColumnId *place, void *context) { // NOLINT(readability-non-const-parameter)
    const Unknown *unknown = context;
    *estimator_column(unknown->estimator, *place) =
        (ColumnEstimate){.domain = unknown->rows, .relation_rows = unknown->rows};
}

/* For a node of whose own columns nothing is known. Returns `rows`. */
static double with_unknown_columns(Estimator *estimator, const Plan *plan, double rows) {
    plan_visit_definitions((Plan *)plan, define_unknown,
                           &(Unknown){.estimator = estimator, .rows = clamp_rows(rows)});
    return rows;
}

/* A filter on a row's place keeps the first few of each partition. */
static double estimate_window(Estimator *estimator, const Plan *plan, double rows) {
    with_unknown_columns(estimator, plan, rows);
    double length = fmax(rows / estimate_combinations(estimator, plan->window.partition), 2);
    FOR_EACH (call, plan->window.calls) {
        if (aggregate_is_named(call.call, "row_number") || aggregate_is_named(call.call, "rank") ||
            aggregate_is_named(call.call, "dense_rank")) {
            *estimator_column(estimator, call.column) = (ColumnEstimate){.domain = length,
                                                                         .evidence = EVIDENCE_RANGE,
                                                                         .relation_rows = clamp_rows(rows),
                                                                         .has_range = true,
                                                                         .minimum = 1,
                                                                         .maximum = length};
        }
    }
    return rows;
}

/* The rows that a set-returning call gives each time. */
static double estimate_set(const Expression *call) {
    double numbers[] = {0, 0, 1};
    if (strcmp(call->function->name, "generate_series") != 0 || call->arguments.count > COUNT_OF(numbers)) {
        return UNINFORMED_SET_ROWS;
    }
    for (size_t index = 0; index < call->arguments.count; index++) {
        const Expression *argument = call->arguments.items[index];
        if (argument->kind != EXPRESSION_CONSTANT ||
            !estimate_position(argument->type.id, &argument->value, &numbers[index])) {
            return UNINFORMED_SET_ROWS;
        }
    }
    return numbers[2] == 0 ? 1 : clamp_rows((numbers[1] - numbers[0]) / numbers[2] + 1);
}

static double estimate_longest_set(const ExpandPlan *expand) {
    double rows = 1;
    FOR_EACH (call, expand->calls) {
        rows = fmax(rows, estimate_set(call.call));
    }
    return rows;
}

static double estimate_rows(Estimator *estimator, const Plan *plan) {
    double input_rows = plan->inputs.count > 0 ? plan_input(plan)->row_estimate : 0;
    switch (plan->kind) {
    case PLAN_SCAN:
        return estimate_scan(estimator, &plan->scan);
    case PLAN_VALUES:
        return with_unknown_columns(estimator, plan, (double)plan->values.rows.count);
    case PLAN_SHARED:
        return estimate_shared_read(estimator, &plan->shared);
    case PLAN_FILTER:
        return input_rows * estimate_selectivity(estimator, plan->conditions);
    case PLAN_PROJECT:
        define_assigned(estimator, plan->assignments);
        return input_rows;
    case PLAN_JOIN:
        return estimate_join(estimator, plan);
    case PLAN_AGGREGATE:
        return estimate_aggregate(estimator, &plan->aggregate, input_rows);
    case PLAN_SORT:
    case PLAN_BARRIER:
        return input_rows;
    case PLAN_LIMIT:
        return estimate_limit(estimator, &plan->limit, input_rows);
    case PLAN_UNION:
        return estimate_union(estimator, plan);
    case PLAN_WINDOW:
        return estimate_window(estimator, plan, input_rows);
    case PLAN_EXPAND:
        return with_unknown_columns(estimator, plan, input_rows * estimate_longest_set(&plan->expand));
    case PLAN_RECURSION:
        return with_unknown_columns(estimator, plan,
                                    input_rows + plan_right(plan)->row_estimate * RECURSION_RUNS);
    case PLAN_WORK_TABLE:
        return with_unknown_columns(estimator, plan, WORK_TABLE_ROWS);
    }
    UNREACHABLE();
}

double estimate_scanned_rows(const Plan *plan) {
    double rows = plan->kind == PLAN_SCAN   ? plan->scan.table->row_estimate
                  : plan->inputs.count == 0 ? plan->row_estimate
                                            : 0;
    FOR_EACH (input, plan->inputs) {
        rows += estimate_scanned_rows(input);
    }
    return rows;
}

void estimate_node(Estimator *estimator, Plan *plan) {
    plan->row_estimate = clamp_rows(estimate_rows(estimator, plan));
}

static void visit_node(Plan *plan, void *context) {
    estimate_node(context, plan);
}

void estimate_plan(Estimator *estimator, Plan *plan) {
    plan_walk(plan, visit_node, estimator);
}

void estimate_query(Estimator *estimator) {
    FOR_EACH (shared, estimator->query->shared) {
        estimate_plan(estimator, shared->plan);
    }
    estimate_plan(estimator, estimator->query->root);
}
