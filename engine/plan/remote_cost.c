/* The figures are those of PostgreSQL 15 with its tables in the system's file cache. */
#include "engine/plan/remote_cost.h"

#include <math.h>

static const double step_costs[] = {
    [REMOTE_STEP_COMPUTE] = 6,  [REMOTE_STEP_DECIMAL] = 55, [REMOTE_STEP_PROBE] = 35,
    [REMOTE_STEP_INSERT] = 100, [REMOTE_STEP_SPILL] = 200,  [REMOTE_STEP_KEY] = 350,
};

static const double SCAN_ROW = 25;
static const double SCAN_BYTE = 0.12;
static const double INDEX_SEARCH = 700;
static const double CLUSTERED_FETCH = 80;
static const double SCATTERED_FETCH = 800;
static const double SORT_COMPARISON = 25;
static const double SEND_ROW = 60;
static const double SEND_VALUE = 40;

/* A search of a hash table slows down as the table outgrows the processor's cache, and again beyond the
 * memory that it is allowed. The states of aggregates make a group several times larger than a joined row. */
static const double CACHE_BYTES = 8e6;
static const double JOIN_ENTRY_BYTES = 80;
static const double JOIN_MISS = 150;
static const double GROUP_ENTRY_BYTES = 160;
static const double GROUP_MISS = 350;

static const double UNKNOWN_ROW_BYTES = 100;
static const double UNKNOWN_STRING_BYTES = 20;
static const double FIXED_VALUE_BYTES = 8;

double remote_cost_of_steps(RemoteSpeed speed, RemoteStep step, double count) {
    return speed.slowness * step_costs[step] * count;
}

double remote_cost_to_scan(const Table *table) {
    double bytes = table->byte_estimate > 0 ? table->byte_estimate : table->row_estimate * UNKNOWN_ROW_BYTES;
    return table->remote_speed.slowness * (table->row_estimate * SCAN_ROW + bytes * SCAN_BYTE);
}

double remote_cost_to_look_up(const Table *table, size_t position, double searches, double rows) {
    const ColumnStatistics *statistics = &table->columns[position].statistics;
    if (!statistics->leads_index) {
        return INFINITY;
    }
    double in_order = statistics->clustering * statistics->clustering;
    double fetch = in_order * CLUSTERED_FETCH + (1 - in_order) * SCATTERED_FETCH;
    return table->remote_speed.slowness * (searches * INDEX_SEARCH + rows * fetch);
}

static double cost_to_hash(RemoteSpeed speed, double rows, double entries, double entry_bytes, double miss) {
    double bytes = entries * entry_bytes;
    double spilled = bytes > speed.work_memory ? rows * (1 - speed.work_memory / bytes) : 0;
    return remote_cost_of_steps(speed, REMOTE_STEP_PROBE, rows) +
           speed.slowness * rows * miss * bytes / (bytes + CACHE_BYTES) +
           remote_cost_of_steps(speed, REMOTE_STEP_INSERT, entries) +
           remote_cost_of_steps(speed, REMOTE_STEP_SPILL, spilled);
}

double remote_cost_to_join(RemoteSpeed speed, double larger_rows, double smaller_rows) {
    return cost_to_hash(speed, larger_rows, smaller_rows, JOIN_ENTRY_BYTES, JOIN_MISS);
}

double remote_cost_to_group(RemoteSpeed speed, double rows, double groups) {
    return cost_to_hash(speed, rows, groups, GROUP_ENTRY_BYTES, GROUP_MISS);
}

double remote_cost_to_sort(RemoteSpeed speed, double rows, double kept) {
    /* Most rows lose at once against the worst of those that are kept so far. */
    double contenders = fmin(rows, kept * (1 + log(fmax(rows / fmax(kept, 1), 1))));
    return speed.slowness * SORT_COMPARISON * (rows + contenders * log2(fmax(fmin(kept, rows), 2)));
}

double remote_cost_to_send(RemoteSpeed speed, double rows, double columns, double width) {
    /* Part of it is copying, at which all sources are alike. */
    return rows * (sqrt(speed.slowness) * (SEND_ROW + columns * SEND_VALUE) + width * speed.byte_transfer);
}

double table_column_width(const TableColumn *column) {
    if (column->statistics.average_width > 0) {
        return column->statistics.average_width;
    }
    bool is_long = type_info(column->type.id)->layout == LAYOUT_STRING && column->type.id != TYPE_NUMERIC;
    return is_long ? UNKNOWN_STRING_BYTES : FIXED_VALUE_BYTES;
}

double table_distinct_count(const Table *table, size_t position) {
    double counted = table->columns[position].statistics.distinct_count;
    return fmax(counted > 0 ? fmin(counted, table->row_estimate) : table->row_estimate, 1);
}
