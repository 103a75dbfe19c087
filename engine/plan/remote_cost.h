/* remote_cost.h: how long a source takes over its work, in nanoseconds. The planner asks when it decides
 * what runs where, and a fragment asks again when it has seen the keys that a join could send. `table` is
 * always one that has a `remote`. Only the ratios between the answers matter. */
#pragma once

#include "engine/plan/table.h"

/* A PostgreSQL on the same network. */
#define REMOTE_SPEED_UNMEASURED \
    ((RemoteSpeed){             \
        .round_trip = 200e3, .byte_transfer = 1, .slowness = 1, .work_memory = 4e6, .has_hash_joins = true})

/* What an operator of a source does for one row. */
typedef enum RemoteStep {
    REMOTE_STEP_COMPUTE, /* a comparison, or an operator of fixed-size values */
    REMOTE_STEP_DECIMAL, /* an operator or an aggregate of numerics, or a function of text */
    REMOTE_STEP_PROBE,   /* a search of a hash table that fits the processor's cache */
    REMOTE_STEP_INSERT,  /* a new entry in a hash table */
    REMOTE_STEP_SPILL,   /* a trip through a temporary file */
    REMOTE_STEP_KEY,     /* to parse and plan one constant of a list */
} RemoteStep;

double remote_cost_of_steps(RemoteSpeed speed, RemoteStep step, double count);
/* To read every row of the table. */
double remote_cost_to_scan(const Table *table);
/* To find `rows` rows in all by `searches` values or ranges of a column. INFINITY unless it leads an index.
 */
double remote_cost_to_look_up(const Table *table, size_t position, double searches, double rows);
/* These two: by a hash table, apart from computing any expressions. */
double remote_cost_to_join(RemoteSpeed speed, double larger_rows, double smaller_rows);
double remote_cost_to_group(RemoteSpeed speed, double rows, double groups);
/* To give the first `kept` of `rows` rows in order. */
double remote_cost_to_sort(RemoteSpeed speed, double rows, double kept);
/* To write, carry and decode rows of `columns` values that take `width` bytes together. */
double remote_cost_to_send(RemoteSpeed speed, double rows, double columns, double width);

/* The bytes that a value of the column takes on average. */
double table_column_width(const TableColumn *column);
/* How many different values the column has: its table's rows, if nothing says that it has fewer. */
double table_distinct_count(const Table *table, size_t position);
