/* expression.h: typed scalar expressions. They name columns by identity, never by position, so an
 * expression means the same wherever in a plan it is moved. They are not changed once built:
 * a rewrite makes new nodes and shares the rest. */
#pragma once

#include "base/array.h"
#include "engine/functions/aggregate.h"
#include "engine/vector/compare.h"

/* Indexes Query.columns. Exactly one node of a plan defines each. */
typedef uint32_t ColumnId;
typedef ARRAY(ColumnId) ColumnList;

typedef struct Plan Plan;
typedef struct Expression Expression;
typedef ARRAY(const Expression *) ExpressionList;

typedef enum ExpressionKind {
    EXPRESSION_CONSTANT,
    EXPRESSION_COLUMN,
    EXPRESSION_CALL, /* a function, operator or cast */
    /* Two arguments of one type (modifiers and scales aside), or of any two integer types, or of
     * any two of text, varchar and name. The same goes for the arguments of IN. */
    EXPRESSION_COMPARE,
    EXPRESSION_IN,  /* the first argument equals one of the others, which are constants or parameters */
    EXPRESSION_AND, /* any number of arguments, evaluated in order */
    EXPRESSION_OR,
    EXPRESSION_NOT,
    EXPRESSION_IS_NULL,
    EXPRESSION_CASE, /* condition, result, condition, result, ..., and always a last result for ELSE */
    EXPRESSION_COALESCE,
    /* The optimizer removes these two, so the engine never sees them. */
    EXPRESSION_PARAMETER,
    EXPRESSION_SUBQUERY,
    /* Stands only at the top of an aggregate of a grouping, or of a window's call. Its arguments are the
     * function's own, then those of its ORDER BY, then its FILTER condition. */
    EXPRESSION_AGGREGATE,
} ExpressionKind;

typedef enum SubqueryKind {
    SUBQUERY_SCALAR,
    SUBQUERY_EXISTS,
    /* The one argument is a condition on the subquery's columns and the outer row. The result is
     * true if it is for some row, else null if it is for some row, else false. ALL is NOT ANY NOT. */
    SUBQUERY_ANY,
} SubqueryKind;

struct Expression {
    ExpressionKind kind;
    bool is_concealed; /* it may get values that the user must not learn from its errors */
    bool is_hazard;    /* it counts as fallible though its function does not: see hazard.h */
    Type type;
    ExpressionList arguments;
    union {
        Value value;
        ColumnId column;
        const Function *function;
        Comparison comparison;
        size_t parameter; /* from 0 */
        struct {
            SubqueryKind kind;
            Plan *plan;      /* refers to the columns of enclosing queries like any others */
            ColumnId column; /* SUBQUERY_SCALAR: the result */
        } subquery;
        struct {
            const Aggregate *function;
            bool is_distinct; /* the optimizer turns it into a grouping of its own where it can */
            bool has_filter;
            size_t order_count;
            const AggregateOrder *order;
        } aggregate;
    };
};

/* A node with a copy of the list of arguments, whose other fields the caller may still fill. */
Expression *expression_create(Arena *arena, ExpressionKind kind, Type type,
                              const Expression *const *arguments, size_t count);
/* Shares the value's bytes. A finite numeric's type gets the value's scale. */
const Expression *expression_constant(Arena *arena, Type type, Value value);
const Expression *expression_boolean(Arena *arena, bool value);
const Expression *expression_column(Arena *arena, ColumnId column, Type type);
/* The arguments already have the types that the function takes. */
const Expression *expression_call(Arena *arena, const Function *function, ExpressionList arguments);
/* An explicit cast, which must exist; the argument itself if it has that type already. */
const Expression *expression_cast(Arena *arena, const Expression *argument, Type type);
const Expression *expression_compare(Arena *arena, Comparison comparison, const Expression *left,
                                     const Expression *right);
/* Of no terms these give true and false, and of one term that term. */
const Expression *expression_and(Arena *arena, ExpressionList terms);
const Expression *expression_or(Arena *arena, ExpressionList terms);
const Expression *expression_not(Arena *arena, const Expression *argument);
const Expression *expression_is_null(Arena *arena, const Expression *argument);

/* The same node over rewritten arguments; the node itself if none changed. It does not enter a
 * subquery's plan. `rewrite` may return NULL to fail, which this then returns too. */
typedef const Expression *ExpressionRewriter(const Expression *expression, void *context);
const Expression *expression_map_arguments(Arena *arena, const Expression *expression,
                                           ExpressionRewriter *rewrite, void *context);

/* The parts of an EXPRESSION_AGGREGATE's arguments. The filter may be NULL. */
ExpressionList aggregate_arguments(const Expression *aggregate);
ExpressionList aggregate_order_keys(const Expression *aggregate);
const Expression *aggregate_filter(const Expression *aggregate);

Type *expression_types(Arena *arena, ExpressionList expressions);

/* Whether the two are written alike, down to the scale of constants. Subqueries are equal only to
 * themselves. */
bool expression_equal(const Expression *left, const Expression *right);
/* Appends the terms of nested ANDs, or the expression itself. */
void expression_split_and(Arena *arena, const Expression *expression, ExpressionList *terms);
/* Adds the columns that it refers to, without entering a subquery's plan. */
void expression_add_columns(Arena *arena, const Expression *expression, Bitset *columns);
Bitset expression_columns(Arena *arena, const Expression *expression);
bool expression_contains(const Expression *expression, ExpressionKind kind);
bool expression_is_volatile(const Expression *expression);
bool expression_can_fail(const Expression *expression);
