#include "connectors/lake/summary.h"

#include <math.h>

#include "base/sketch.h"

static double value_count(const ColumnSummary *summary) {
    return summary->row_count * (1 - summary->statistics.null_fraction);
}

/* Ranges that only touch do not count, since that is how neighbouring parts of sorted data look. */
static bool ranges_overlap(TypeId type, const ColumnStatistics *left, const ColumnStatistics *right,
                           Arena *scratch) {
    if (!left->has_range || !right->has_range ||
        value_compare(type, &left->minimum, &right->minimum, scratch) == 0) {
        return true;
    }
    return value_compare(type, &left->minimum, &right->maximum, scratch) < 0 &&
           value_compare(type, &right->minimum, &left->maximum, scratch) < 0;
}

static bool may_share_an_end(TypeId type, const ColumnStatistics *left, const ColumnStatistics *right,
                             Arena *scratch) {
    return !left->has_range || !right->has_range ||
           value_compare(type, &left->minimum, &right->minimum, scratch) == 0 ||
           value_compare(type, &left->maximum, &right->maximum, scratch) == 0;
}

static double combine_distinct(TypeId type, const ColumnSummary *parts, size_t count, double total,
                               Arena *scratch) {
    const ColumnSummary *sample = NULL;
    for (const ColumnSummary *part = parts; part < parts + count; part++) {
        if (part->statistics.distinct_count > 0 && value_count(part) > (sample ? value_count(sample) : 0)) {
            sample = part;
        }
    }
    if (sample == NULL) {
        return 0;
    }
    double overlapping = 0;
    double with_same_ends = 0;
    for (const ColumnSummary *part = parts; part < parts + count; part++) {
        if (ranges_overlap(type, &sample->statistics, &part->statistics, scratch)) {
            overlapping += value_count(part);
            with_same_ends += may_share_an_end(type, &sample->statistics, &part->statistics, scratch)
                                  ? value_count(part)
                                  : 0;
        }
    }
    double nearby = distinct_extrapolate(sample->statistics.distinct_count, value_count(sample), overlapping);
    /* Values that come in runs make a part look as if it had seen them all, but then all parts would end
     * alike. That is a rough measure, so it counts by half. */
    nearby = GREATER(nearby, sample->statistics.distinct_count * overlapping / with_same_ends / 2);
    return LESSER(ceil(nearby * total / overlapping), total);
}

static void widen_range(TypeId type, ColumnStatistics *whole, const ColumnStatistics *part, Arena *scratch) {
    if (!whole->has_range || value_compare(type, &part->minimum, &whole->minimum, scratch) < 0) {
        whole->minimum = part->minimum;
    }
    if (!whole->has_range || value_compare(type, &part->maximum, &whole->maximum, scratch) > 0) {
        whole->maximum = part->maximum;
    }
    whole->has_range = true;
}

ColumnSummary summary_combine(TypeId type, const ColumnSummary *parts, size_t count, Arena *scratch) {
    if (count == 1) {
        return *parts;
    }
    ColumnSummary whole = {.statistics.is_range_exact = true};
    ColumnStatistics *statistics = &whole.statistics;
    double values = 0;
    for (const ColumnSummary *part = parts; part < parts + count; part++) {
        whole.row_count += part->row_count;
        values += value_count(part);
        statistics->is_range_exact &= part->statistics.is_range_exact;
        if (part->statistics.has_range) {
            widen_range(type, statistics, &part->statistics, scratch);
        }
    }
    statistics->null_fraction = whole.row_count > 0 ? 1 - values / whole.row_count : 0;
    statistics->distinct_count = combine_distinct(type, parts, count, values, scratch);
    if (statistics->has_range && (type_is_integer(type) || type == TYPE_DATE)) {
        double possible = (double)(statistics->maximum.integer - statistics->minimum.integer + 1);
        statistics->distinct_count = LESSER(statistics->distinct_count, possible);
    }
    return whole;
}
