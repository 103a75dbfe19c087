#include "connectors/sql/key_cost.h"

#include <math.h>

#include "engine/plan/remote_cost.h"

static const double BITMAP_TEST_STEPS = 3;
static const double BITMAP_BYTES_PER_KEY_STEP = 16;

static const Definition *definition_of(const Plan *scan) {
    return CONTAINER_OF(scan->scan.table, const ForeignTable, table)->definition;
}

/* A scan's own filters may already let the source use an index. */
static double cost_to_read(const Plan *scan) {
    const Table *table = scan->scan.table;
    double cost = remote_cost_to_scan(table);
    FOR_EACH (filter, scan->scan.filters) {
        if (filter->kind != EXPRESSION_COMPARE && filter->kind != EXPRESSION_IN) {
            continue;
        }
        const Expression *tested = filter->arguments.items[0];
        FOR_EACH (scanned, scan->scan.columns) {
            if (tested->kind == EXPRESSION_COLUMN && tested->column == scanned.column) {
                cost = fmin(cost, remote_cost_to_look_up(table, scanned.position, 1, scan->row_estimate));
            }
        }
    }
    return cost;
}

static void add_reading(const Plan *node, FragmentCost *cost) {
    if (node->kind == PLAN_SCAN) {
        double reading = cost_to_read(node);
        cost->reading += reading;
        cost->uses_index |= reading < remote_cost_to_scan(node->scan.table);
        cost->is_guess |= !definition_of(node)->has_row_estimate;
    }
    cost->is_guess |= node->kind == PLAN_SHARED;
    FOR_EACH (input, node->inputs) {
        add_reading(input, cost);
    }
}

FragmentCost fragment_cost(const Plan *fragment, const Table *result) {
    double width = 0;
    for (size_t index = 0; index < result->column_count; index++) {
        width += table_column_width(&result->columns[index]);
    }
    FragmentCost cost = {.speed = result->remote_speed};
    cost.sending =
        remote_cost_to_send(cost.speed, fragment->row_estimate, (double)result->column_count, width);
    add_reading(fragment, &cost);
    return cost;
}

/* INFINITY unless the column has an index that the condition, as it is written, can use. */
static double cost_to_look_up(KeyTarget target, Restriction restriction) {
    const Table *table = target.scan->scan.table;
    const ColumnForm *form = definition_of(target.scan)->forms.items[target.position];
    if ((restriction.delivery == KEYS_IN_LISTS ? form->equality : form->order) == FIDELITY_NONE) {
        return INFINITY;
    }
    double found = restriction.delivery == KEYS_IN_BITMAP ? restriction.bitmap_extent : restriction.share;
    return remote_cost_to_look_up(table, target.position, restriction.piece_count,
                                  found * table->row_estimate);
}

static double cost_to_test(RemoteSpeed speed, Restriction restriction, double rows) {
    switch (restriction.delivery) {
    case KEYS_IN_RANGES:
        return remote_cost_of_steps(speed, REMOTE_STEP_COMPUTE, 2 * restriction.piece_count * rows);
    case KEYS_IN_BITMAP:
        return remote_cost_of_steps(speed, REMOTE_STEP_COMPUTE, BITMAP_TEST_STEPS * rows);
    default:
        return remote_cost_of_steps(speed, REMOTE_STEP_PROBE, rows);
    }
}

double restriction_cost_to_parse(RemoteSpeed speed, Restriction restriction) {
    return remote_cost_of_steps(speed, REMOTE_STEP_KEY,
                                restriction.piece_count +
                                    restriction.bitmap_bytes / BITMAP_BYTES_PER_KEY_STEP);
}

Saving restriction_saving(FragmentCost cost, KeyTargetList targets, bool is_whole, Restriction restriction) {
    double dropped = 1 - restriction.share;
    double other_reading = cost.reading;
    double spared_steps = 0;
    Saving saving = {.remaining = restriction.share * cost.sending, .uses_index = true};
    FOR_EACH (target, targets) {
        double rows = target.scan->row_estimate;
        double reading = cost_to_read(target.scan);
        double by_scan = restriction.query_count * (reading + cost_to_test(cost.speed, restriction, rows));
        double by_index = cost_to_look_up(target, restriction);
        saving.uses_index &= by_index < by_scan;
        saving.remaining += fmin(by_index, by_scan) + restriction_cost_to_parse(cost.speed, restriction);
        spared_steps += is_whole ? 0 : dropped * remote_cost_of_steps(cost.speed, REMOTE_STEP_INSERT, rows);
        other_reading -= reading;
    }
    saving.remaining +=
        restriction.query_count * other_reading + (restriction.query_count - 1) * cost.speed.round_trip;
    saving.nanoseconds = cost.reading + cost.sending + spared_steps - saving.remaining;
    return saving;
}

/* Where the column's values lie, if they are integers and that is known. */
static bool find_extremes(KeyTarget target, Bounds *extremes) {
    const TableColumn *column = &target.scan->scan.table->columns[target.position];
    const ColumnStatistics *statistics = &column->statistics;
    *extremes = (Bounds){statistics->minimum.integer, statistics->maximum.integer};
    return statistics->has_range && layout_is_integer(type_info(column->type.id)->layout);
}

static double span_of(KeyTarget target) {
    Bounds extremes;
    return find_extremes(target, &extremes) ? (double)(extremes.maximum - extremes.minimum + 1) : INFINITY;
}

double width_of_range(KeyTargetList targets, Bounds range) {
    Bounds extremes;
    if (targets.count == 1 && find_extremes(targets.items[0], &extremes)) {
        range = bounds_intersection(range, extremes);
    }
    return fmax((double)(range.maximum - range.minimum + 1), 1);
}

double share_of_keys(KeyTargetList targets, double key_count) {
    double distinct = 1;
    FOR_EACH (target, targets) {
        double counted = table_distinct_count(target.scan->scan.table, target.position);
        distinct = fmax(distinct, fmin(counted, span_of(target)));
    }
    return fmin(key_count / distinct, 1);
}

double share_of_ranges(KeyTargetList targets, double width) {
    double share = share_of_keys(targets, width);
    FOR_EACH (target, targets) {
        double span = span_of(target);
        share = isinf(span) ? share : fmin(share, width / span);
    }
    return share;
}
