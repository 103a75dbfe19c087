/* estimate.h: guesses at how many rows a plan gives. They steer costs; no result may depend on them.
 *
 * Sources rarely know how many distinct values a column has, but its table's size and an integer's
 * range bound that from above. Joins are taken to follow foreign keys, so among columns that are
 * equated, the smallest bound is the number of values that they all draw from: their domain. */
#pragma once

#include "engine/plan/plan.h"

/* How far a column's `domain` can be trusted. */
typedef enum Evidence {
    EVIDENCE_NONE,  /* it was computed, and may hold any part of a larger domain */
    EVIDENCE_SIZE,  /* its table has that many rows */
    EVIDENCE_RANGE, /* its range holds that many integers */
    EVIDENCE_COUNT, /* the source counted */
} Evidence;

typedef struct ColumnEstimate {
    double domain;
    Evidence evidence;
    double relation_rows; /* of the table or grouping that defines it, before any filter */
    double null_fraction;
    bool has_range;
    double minimum;
    double maximum;
    bool is_aggregate;
    /* If its range holds just as many integers as its table has rows, it is taken for the table's key, and
     * this is how many of those rows pass the scan's filters. Otherwise 0. */
    double key_rows;
    bool is_foreign;
    double width;        /* in bytes, or 0 */
    double look_up_cost; /* for its source to find the rows of one value by an index; 0 if it cannot */
} ColumnEstimate;

/* How much of the work the sources are sent. */
typedef enum Pushdown {
    PUSHDOWN_NONE, /* bare lists of columns */
    PUSHDOWN_BY_COST,
    PUSHDOWN_ALWAYS, /* all that is exact */
} Pushdown;

/* Make one as (Estimator){.query = query, .pushdown = pushdown}. */
typedef struct Estimator {
    Query *query;
    Pushdown pushdown;
    ARRAY(ColumnEstimate) columns;
} Estimator;

/* Filled once the node that defines the column has been estimated. Valid until the next call. */
ColumnEstimate *estimator_column(Estimator *estimator, ColumnId column);
ColumnEstimate estimate_expression(Estimator *estimator, const Expression *expression);
/* The estimate for two columns that a join equates. */
ColumnEstimate estimate_common_domain(ColumnEstimate left, ColumnEstimate right);
/* How many different rows the columns can make. */
double estimate_combinations(Estimator *estimator, ColumnList columns);
/* Of a row of these columns, where one of eight bytes counts 1. */
double estimate_width(const Query *query, Bitset columns);
/* Where a value lies on the line of its type's values; false for types that have none. */
bool estimate_position(TypeId type, const Value *value, double *position);

/* The fraction of rows for which all the conditions hold. */
double estimate_selectivity(Estimator *estimator, ExpressionList conditions);

/* What a join's conditions do to the pairs of its rows. */
typedef struct Matching {
    bool has_keys;
    double key_values;  /* how many different values the keys draw from; 1 without keys */
    double selectivity; /* of the other conditions */
    /* Of those among them that the engine sorts the build side by, so as to skip the pairs that fail. */
    double sorted_selectivity;
} Matching;

#define MATCHING_ALL ((Matching){.key_values = 1, .selectivity = 1, .sorted_selectivity = 1})

Matching estimate_matching(Estimator *estimator, ExpressionList conditions, Bitset left_columns,
                           Bitset right_columns);
double estimate_join_rows(JoinKind kind, Matching matching, double left_rows, double right_rows);

/* The rows of the tables and shared plans that it reads, before any filter. */
double estimate_scanned_rows(const Plan *plan);

/* Sets the node's row_estimate from those of its inputs. A join keeps one that it already has. */
void estimate_node(Estimator *estimator, Plan *plan);
void estimate_plan(Estimator *estimator, Plan *plan);
void estimate_query(Estimator *estimator);
