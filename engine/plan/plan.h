/* plan.h: the one relational algebra, from the binder to the engine, for local and remote work
 * alike. A plan is a tree; a subplan that several places read stands apart, in Query.shared. The
 * planner changes nodes in place, and the engine only reads them.
 *
 * Columns flow upward until a node hides them. Only aggregates, unions and the joins that give one
 * side do; nothing needs to drop a column, since the engine carries only what is used higher up.
 * The order that a sort gives lasts through filters, projections and limits. */
#pragma once

#include "engine/plan/expression.h"
#include "engine/plan/table.h"

typedef ARRAY(Plan *) PlanList;

typedef enum PlanKind {
    PLAN_SCAN,
    PLAN_VALUES,
    PLAN_SHARED,
    PLAN_FILTER,
    PLAN_PROJECT,
    PLAN_JOIN,
    PLAN_AGGREGATE,
    PLAN_SORT,
    PLAN_LIMIT,
    PLAN_UNION,
} PlanKind;

/* Defines a column. */
typedef struct Assignment {
    ColumnId column;
    const Expression *expression;
} Assignment;
typedef ARRAY(Assignment) AssignmentList;

typedef struct ScanColumn {
    ColumnId column;
    size_t position; /* in the table */
} ScanColumn;
typedef ARRAY(ScanColumn) ScanColumnList;

typedef struct ScanPlan {
    const Table *table;
    const char *alias; /* or NULL */
    ScanColumnList columns;
    /* All must hold. The engine applies them, reordering those that cannot fail; the source may
     * also use them to skip data. */
    ExpressionList filters;
} ScanPlan;

/* With no rows it is the empty relation; with one row and no columns, a SELECT without FROM. */
typedef struct ValuesPlan {
    ColumnList columns;
    ARRAY(ExpressionList) rows;
} ValuesPlan;

/* Computed once, however many nodes read it. It refers to no column outside itself. */
typedef struct SharedPlan {
    const char *name;
    Plan *plan;
    ColumnList columns;
    bool must_materialize; /* the query said MATERIALIZED, or the plan is volatile */
} SharedPlan;

typedef struct SharedReadPlan {
    SharedPlan *source;
    ScanColumnList columns; /* positions are in source->columns */
} SharedReadPlan;

/* The engine builds a table from the right input and probes it with the left. */
typedef enum JoinKind {
    JOIN_INNER,
    JOIN_LEFT,
    JOIN_RIGHT,
    JOIN_FULL,
    JOIN_SEMI, /* left rows that have a match */
    JOIN_ANTI,
    JOIN_RIGHT_SEMI, /* right rows that have a match */
    JOIN_RIGHT_ANTI,
    JOIN_SINGLE, /* a left join, for which a second match is error 21000 */
    JOIN_MARK,   /* every left row once, with `mark` */
} JoinKind;

typedef struct JoinPlan {
    JoinKind kind;
    ExpressionList conditions; /* two rows match if all are true */
    /* JOIN_MARK: `mark` says whether the row has a match. With a `mark_condition` it is instead
     * that condition's ANY over the matches, which may be null. */
    ColumnId mark;
    const Expression *mark_condition;
    bool is_lateral; /* the right input may refer to the left's columns; the optimizer removes that */
} JoinPlan;

/* With no keys it gives one row even for no input; with no aggregates it is DISTINCT. */
typedef struct AggregatePlan {
    AssignmentList keys; /* each defines a new column, also when its expression is a column */
    AssignmentList aggregates;
} AggregatePlan;

typedef struct SortKey {
    ColumnId column;
    bool is_descending;
    bool nulls_first;
} SortKey;
typedef ARRAY(SortKey) SortKeyList;

typedef struct LimitPlan {
    /* Bigints that are constants by the time they run. NULL, or a null value, means none. */
    const Expression *count;
    const Expression *offset;
    ColumnList partition; /* if there are any, rows are counted apart for each of their values */
} LimitPlan;

/* UNION ALL of any number of inputs. */
typedef struct UnionPlan {
    ColumnList columns;
    ARRAY(ColumnList) input_columns; /* per input; they have the types of `columns`, scale aside */
} UnionPlan;

struct Plan {
    PlanKind kind;
    PlanList inputs;
    union {
        ScanPlan scan;
        ValuesPlan values;
        SharedReadPlan shared;
        ExpressionList conditions;  /* PLAN_FILTER: all must hold; evaluated like a scan's filters */
        AssignmentList assignments; /* PLAN_PROJECT: added to the input's; each may use earlier ones */
        JoinPlan join;
        AggregatePlan aggregate;
        SortKeyList sort_keys;
        LimitPlan limit;
        UnionPlan union_all;
    };
    double row_estimate;
    const char *local_reason; /* why the split kept it from a source, or NULL */
};

typedef struct ColumnInfo {
    const char *name;      /* for EXPLAIN */
    const char *qualifier; /* the table or alias, or NULL */
    Type type;
} ColumnInfo;

typedef struct ResultColumn {
    ColumnId column;
    const char *name;
    Type type; /* as the client is told */
} ResultColumn;

typedef struct Query {
    Arena *arena;
    Plan *root;
    ARRAY(ResultColumn) results;
    ARRAY(ColumnInfo) columns;
    ARRAY(SharedPlan *) shared;
    ARRAY(Type) parameters;
    /* No cache may keep anything that such a query produced. */
    bool reads_foreign_rows;
} Query;

ColumnId query_add_column(Query *query, const char *qualifier, const char *name, Type type);
Type query_column_type(const Query *query, ColumnId column);
Type *query_column_types(const Query *query, ColumnList columns);
/* An expression that refers to the column. */
const Expression *query_column(const Query *query, ColumnId column);

/* Pass NULL for inputs that the kind does not have. */
Plan *plan_create(Arena *arena, PlanKind kind, Plan *left, Plan *right);
/* These two return the input when the list is empty. */
Plan *plan_filter(Arena *arena, Plan *input, ExpressionList conditions);
Plan *plan_project(Arena *arena, Plan *input, AssignmentList assignments);
Plan *plan_join(Arena *arena, JoinKind kind, Plan *left, Plan *right, ExpressionList conditions);

/* The columns that nodes above it may use. */
Bitset plan_output_columns(Arena *arena, const Plan *plan);
/* The columns that this node alone refers to: in its expressions, sort keys, partition or union. */
Bitset plan_used_columns(Arena *arena, const Plan *plan);
/* Calls `visit` with the place of each of this node's expressions, which it may replace. */
void plan_visit_expressions(Plan *plan, void (*visit)(const Expression **place, void *context),
                            void *context);

bool join_gives_left_columns(JoinKind kind);
bool join_gives_right_columns(JoinKind kind);

/* An equality with one side from each input of a join: what a hash table can look up. */
typedef struct JoinKey {
    const Expression *left;
    const Expression *right;
    bool nulls_match;
} JoinKey;

/* Whether the condition is such an equality, written either way round. */
bool join_key_from_condition(Arena *arena, const Expression *condition, Bitset left_columns,
                             Bitset right_columns, JoinKey *key);
