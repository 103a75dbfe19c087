/* select.h: one SELECT of a fragment, under construction. Each plan node adds its clause to the SELECT of its
 * input if SQL applies that clause later than those already there, and otherwise first nests the input as a
 * derived table. A function that returns false has left in the translator why the node cannot be sent. */
#pragma once

#include "connectors/sql/expression.h"
#include "connectors/sql/remote.h"

/* A column of the plan, as the SELECT that is being built would refer to it. */
typedef struct Field {
    SqlValue value;
    bool is_computed;     /* it is not a column of FROM, so an outer join would not make it null */
    bool is_aggregated;   /* its text holds an aggregate */
    bool is_computed_key; /* it is an expression of GROUP BY */
    bool holds_subquery;
    bool is_never_null;
} Field;

/* The last step of SQL's order of evaluation that a SELECT has. ORDER BY is none, as it commutes. */
typedef enum Stage {
    STAGE_ROWS, /* FROM and WHERE */
    STAGE_GROUPS,
    STAGE_WINDOWS,
    STAGE_LIMIT,
} Stage;

enum {
    NO_ROW_LIMIT = -1
};

typedef struct Select {
    Stage stage;
    Bitset columns; /* those that have a field in it */
    const char *from;
    bool is_join;
    StringList where;
    StringList group_by;
    bool is_one_group; /* it aggregates without GROUP BY */
    StringList having;
    SortKeyList order; /* written only where it shows: with a limit, and in the outermost SELECT */
    bool has_window_order;
    int64_t limit; /* these two: at STAGE_LIMIT */
    int64_t offset;
    size_t depth; /* of the SELECTs within it */
} Select;

typedef struct Writer {
    Arena *arena;
    const Dialect *dialect;
    Translator translator;
    bool is_judging;   /* no query is wanted */
    const char *slice; /* until the first table has taken it */

    /* By column. One place defines each, so a single table serves all the SELECTs. */
    ARRAY(Field *) fields;
    Bitset scope;                  /* the columns that the expression in hand may refer to */
    const char *unsortable_column; /* the name of one that the fragment reads, or NULL */
    size_t node_count;
    size_t table_count;
    size_t alias_count;
} Writer;

/* writer.c. `needed` are the columns that nodes above `plan` use. */
MUST_USE bool writer_build(Writer *writer, const Plan *plan, Bitset needed, Select *select);

/* select_fields.c */
bool writer_refuse(Writer *writer, const char *reason);
MUST_USE bool writer_use_rule(Writer *writer, Rule rule);
Field *writer_field(const Writer *writer, ColumnId column);
bool writer_find_column(void *writer, ColumnId column, SqlValue *value);
/* The translator, for expressions on the columns of `scope`. */
Translator *writer_translator(Writer *writer, Bitset scope);
/* Appends the condition's text, if its fidelity is at least `least`. */
MUST_USE bool writer_add_condition(Writer *writer, Bitset scope, const Expression *condition, Fidelity least,
                                   StringList *texts);
void select_define(Writer *writer, Select *select, ColumnId column, Field field);
/* What follows for a value that the source computes as `expression`. */
Field writer_derive_field(Writer *writer, const Expression *expression, SqlValue value);
MUST_USE bool select_assign(Writer *writer, Select *select, Assignment assignment);
MUST_USE bool writer_key(Writer *writer, const Field *field, KeyUse use, SqlValue *key);
/* What follows ORDER BY or PARTITION BY; empty if every key is a constant. */
MUST_USE bool writer_sort_keys(Writer *writer, SortKeyList keys, const char **text);
MUST_USE bool writer_partition_keys(Writer *writer, ColumnList keys, const char **text);

/* select_text.c */
const char *writer_join_texts(const Writer *writer, StringList texts, const char *separator);
/* With AND. Empty if there are none. */
const char *writer_join_conditions(const Writer *writer, StringList conditions);
const char *writer_next_alias(Writer *writer);
/* Quoted names for the columns of a derived table, no two alike. */
const char **writer_name_columns(const Writer *writer, const Field *fields, size_t count);
/* The field of a derived table's column that was selected as `inner`. */
Field writer_outer_field(const Writer *writer, Field inner, const char *alias, const char *name);
/* A SELECT of the values of `fields`, for use within another. */
MUST_USE bool select_write_inner(Writer *writer, const Select *select, const Field *fields,
                                 const char *const *names, size_t count, const char **sql);
MUST_USE bool select_write_outermost(Writer *writer, const Select *select, StringList items,
                                     const char **sql);
/* Makes the SELECT the FROM of a new one, which has those of its columns that are needed. */
MUST_USE bool select_nest(Writer *writer, Select *select, Bitset needed);
/* The same with one more column, whose text within it `extra` gives and whose text outside it becomes. */
MUST_USE bool select_nest_with(Writer *writer, Select *select, Bitset needed, const char **extra);
/* Nests it only if it is past `stage`. */
MUST_USE bool select_reach(Writer *writer, Select *select, Stage stage, Bitset needed);

/* The operators. Those that are given the SELECT of their input change it into their own. `needed` are the
 * columns that the node or those above it use. */
MUST_USE bool select_add_join(Writer *writer, const JoinPlan *join, Bitset needed_above, Bitset needed,
                              Select *left, Select *right);
MUST_USE bool select_add_aggregate(Writer *writer, const AggregatePlan *aggregate, Bitset needed,
                                   Select *select);
MUST_USE bool select_add_sort(Writer *writer, SortKeyList keys, Bitset needed, Select *select);
MUST_USE bool select_add_limit(Writer *writer, const LimitPlan *limit, Bitset needed, Select *select);
MUST_USE bool select_add_window(Writer *writer, const WindowPlan *window, Bitset needed, Select *select);
/* Keeps the rows of each partition whose place in the SELECT's order is after `offset`, up to `count`. */
MUST_USE bool select_limit_partitions(Writer *writer, ColumnList partition, int64_t offset, int64_t count,
                                      Bitset needed, Select *select);
MUST_USE bool select_from_union(Writer *writer, const Plan *plan, Select *select);
MUST_USE bool select_from_values(Writer *writer, const ValuesPlan *values, Select *select);
