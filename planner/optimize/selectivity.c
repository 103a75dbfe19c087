/* Values are taken to be spread evenly over a column's range, and conditions to be independent, except
 * that a column's lower and upper bounds make one interval. */
#include <math.h>

#include "planner/optimize/estimate.h"
#include "planner/optimize/properties.h"

static const double UNINFORMED_EQUALITY = 0.02;
static const double UNINFORMED_INEQUALITY = 0.35;
static const double UNINFORMED_CALL = 0.1; /* mostly LIKE */
/* A HAVING clause usually looks for the exceptions. */
static const double AGGREGATE_INEQUALITY = 0.05;

enum {
    INTERVAL_LIMIT = 16
};

/* The part of a column's range that its bounds leave, as fractions of the whole. */
typedef struct KeptInterval {
    ColumnId column;
    double low;
    double high;
} KeptInterval;

typedef struct KeptIntervals {
    KeptInterval items[INTERVAL_LIMIT];
    size_t count;
} KeptIntervals;

static double equality_with_constant(ColumnEstimate column) {
    return column.evidence >= EVIDENCE_RANGE ? (1 - column.null_fraction) / column.domain
                                             : fmax(UNINFORMED_EQUALITY, 1 / column.domain);
}

static double comparison_selectivity(Estimator *estimator, const Expression *condition) {
    ColumnEstimate left = estimate_expression(estimator, condition->arguments.items[0]);
    ColumnEstimate right = estimate_expression(estimator, condition->arguments.items[1]);
    bool has_constant = condition->arguments.items[1]->kind == EXPRESSION_CONSTANT;
    double equality =
        has_constant ? equality_with_constant(left) : 1 / estimate_common_domain(left, right).domain;
    switch (condition->comparison) {
    case COMPARE_EQUAL:
    case COMPARE_NOT_DISTINCT:
        return equality;
    case COMPARE_NOT_EQUAL:
    case COMPARE_DISTINCT:
        return fmax(1 - equality, UNINFORMED_EQUALITY);
    default:
        return left.is_aggregate && has_constant ? AGGREGATE_INEQUALITY : UNINFORMED_INEQUALITY;
    }
}

static double term_selectivity(Estimator *estimator, const Expression *condition) {
    ExpressionList arguments = condition->arguments;
    switch (condition->kind) {
    case EXPRESSION_CONSTANT:
        return !condition->value.is_null && condition->value.integer != 0;
    case EXPRESSION_COMPARE:
        return comparison_selectivity(estimator, condition);
    case EXPRESSION_IN:
        return fmin(1, (double)(arguments.count - 1) *
                           equality_with_constant(estimate_expression(estimator, arguments.items[0])));
    case EXPRESSION_AND:
        return estimate_selectivity(estimator, arguments);
    case EXPRESSION_OR: {
        double none = 1;
        FOR_EACH (branch, arguments) {
            none *= 1 - estimate_selectivity(estimator, (ExpressionList){.items = &branch, .count = 1});
        }
        return 1 - none;
    }
    case EXPRESSION_NOT:
        return fmax(1 - term_selectivity(estimator, arguments.items[0]), UNINFORMED_EQUALITY);
    case EXPRESSION_IS_NULL:
        return fmax(estimate_expression(estimator, arguments.items[0]).null_fraction, UNINFORMED_EQUALITY);
    case EXPRESSION_CALL:
        return condition->function->name[0] == '!' ? 1 - UNINFORMED_CALL : UNINFORMED_CALL;
    default:
        return 0.5;
    }
}

static KeptInterval *find_interval(KeptIntervals *intervals, ColumnId column) {
    for (size_t index = 0; index < intervals->count; index++) {
        if (intervals->items[index].column == column) {
            return &intervals->items[index];
        }
    }
    TRY(intervals->count < INTERVAL_LIMIT);
    intervals->items[intervals->count] = (KeptInterval){.column = column, .high = 1};
    return &intervals->items[intervals->count++];
}

/* False unless the condition is an inequality on a column whose range is known. */
static bool narrow_interval(Estimator *estimator, KeptIntervals *intervals, const Expression *condition) {
    TRY(condition->kind == EXPRESSION_COMPARE && condition_bounds_column(condition));
    Comparison comparison = condition->comparison;
    TRY(comparison != COMPARE_EQUAL && comparison != COMPARE_NOT_EQUAL);
    ColumnId id = condition->arguments.items[0]->column;
    const Expression *bound = condition->arguments.items[1];
    ColumnEstimate column = *estimator_column(estimator, id);
    double position = 0;
    TRY(column.has_range && column.maximum > column.minimum);
    TRY(estimate_position(bound->type.id, &bound->value, &position));
    KeptInterval *interval = find_interval(intervals, id);
    TRY(interval);

    /* Each value takes up one step of the range, so that <= keeps more than <. */
    double step = (column.maximum - column.minimum) / fmax(column.domain - 1, 1);
    bool cuts_after_value = comparison == COMPARE_LESS_OR_EQUAL || comparison == COMPARE_GREATER;
    double cut = (position - column.minimum + (cuts_after_value ? step : 0)) /
                 (column.maximum - column.minimum + step);
    if (comparison == COMPARE_LESS || comparison == COMPARE_LESS_OR_EQUAL) {
        interval->high = fmin(interval->high, cut);
    } else {
        interval->low = fmax(interval->low, cut);
    }
    return true;
}

double estimate_selectivity(Estimator *estimator, ExpressionList conditions) {
    KeptIntervals intervals;
    intervals.count = 0;
    double selectivity = 1;
    FOR_EACH (condition, conditions) {
        if (!narrow_interval(estimator, &intervals, condition)) {
            selectivity *= term_selectivity(estimator, condition);
        }
    }
    FOR_EACH (interval, intervals) {
        /* A remote table's range may be stale, so even an interval outside it keeps one value. */
        const ColumnEstimate *column = estimator_column(estimator, interval.column);
        selectivity *= fmax(interval.high - interval.low, 1 / column->domain) * (1 - column->null_fraction);
    }
    return selectivity;
}
