/* scalar.h: binding expressions. SQL's many forms are lowered to the few of expression.h. */
#pragma once

#include "planner/bind/scope.h"

/* Binds one form of expression. A literal or a parameter may come back untyped (see coerce.h). */
typedef const Expression *FormBinder(const Scope *scope, const Syntax *syntax, Error *error);

/* scalar.c */

MUST_USE FormBinder bind_expression;
MUST_USE bool bind_located(const Scope *scope, const Syntax *syntax, Located *value, Error *error);
/* Appends to `values`. */
MUST_USE bool bind_each(const Scope *scope, SyntaxList list, LocatedList *values, Error *error);
/* Binds a boolean; `construct` names what needs it. */
MUST_USE const Expression *bind_condition(const Scope *scope, const Syntax *syntax, const char *construct,
                                          Error *error);
ExpressionList located_expressions(Arena *arena, LocatedList values);

/* literal.c */

MUST_USE FormBinder bind_literal, bind_parameter, bind_cast, bind_try_cast, bind_collate;
MUST_USE bool bind_type(const SyntaxType *syntax, Type *type, Error *error);

/* call.c */

MUST_USE FormBinder bind_operator, bind_call, bind_value_function;
/* Chooses among the overloads, converts the arguments, and gives an EXPRESSION_CALL of the result's type.
 * Of `call` it reads the name, the position, and how the arguments were written. */
MUST_USE const Expression *resolve_call(Binder *binder, const Syntax *call, FunctionList overloads,
                                        LocatedList given, Error *error);
/* The same for the built-in function or aggregate of that name. */
MUST_USE const Expression *resolve_built_in(Binder *binder, const char *name, LocatedList given,
                                            Error *error);
/* Any operator but a comparison, on one or two operands. */
MUST_USE const Expression *apply_operator(Binder *binder, const char *symbol, LocatedList operands,
                                          int position, Error *error);
/* `left` is NULL for a prefix operator. */
void report_missing_operator(const char *left, const char *symbol, const char *right, int position,
                             Error *error);

/* special_call.c */

/* What binds the call, if it is one that the registry cannot describe; else NULL. */
FormBinder *special_call_find(const Syntax *call);

/* array.c */

MUST_USE FormBinder bind_array, bind_subscript;
/* ARRAY[...]::type, in which each element is cast by itself. */
MUST_USE const Expression *bind_array_as(const Scope *scope, const Syntax *syntax, Type type, Error *error);
/* The elements have that type. If it is an array's, they are stacked. */
const Expression *array_create(Binder *binder, Type element, ExpressionList elements);

/* quantified.c */

MUST_USE FormBinder bind_quantified_array;

/* record.c */

MUST_USE FormBinder bind_row, bind_field, bind_star;

/* compare.c */

MUST_USE FormBinder bind_is_distinct, bind_is_null, bind_between;
MUST_USE const Expression *bind_comparison(const Scope *scope, const Syntax *syntax, Comparison comparison,
                                           Error *error);

/* One side of a comparison: a single value, or the fields of a row such as (a, b). */
typedef struct Comparand {
    LocatedList fields;
    bool is_row;
} Comparand;

MUST_USE bool bind_comparand(const Scope *scope, const Syntax *syntax, Comparand *comparand, Error *error);
/* once_prepare, for each field. */
MUST_USE bool comparand_prepare(const Scope *scope, Comparand comparand, size_t uses, Error *error);
bool comparison_from_symbol(const char *symbol, Comparison *comparison);

/* The types that the comparison operator which PostgreSQL would choose takes. */
typedef struct OperandTypes {
    TypeId left;
    TypeId right;
} OperandTypes;

MUST_USE bool compare_choose_types(Comparison comparison, TypeId left, TypeId right, int position,
                                   OperandTypes *types, Error *error);
/* Converts an operand to the type that was chosen for it, and on to one that the engine can compare
 * with the `other` operand's. */
MUST_USE const Expression *compare_convert(Binder *binder, Located operand, TypeId type, TypeId other,
                                           Error *error);
MUST_USE const Expression *compare_values(Binder *binder, Comparison comparison, Located left, Located right,
                                          int position, Error *error);
MUST_USE const Expression *compare_comparands(const Scope *scope, Comparison comparison, Comparand left,
                                              Comparand right, int position, Error *error);

/* in_list.c */

MUST_USE FormBinder bind_in_list;

/* conditional.c */

MUST_USE FormBinder bind_case, bind_coalesce, bind_nullif, bind_extreme;

/* subquery.c */

MUST_USE FormBinder bind_exists, bind_scalar_subquery, bind_array_subquery, bind_quantified_subquery;
/* Subqueries of plans that are bound already. `result` is one of the plan's columns. */
const Expression *subquery_create_exists(Arena *arena, Plan *plan);
const Expression *subquery_create_scalar(Arena *arena, Plan *plan, const Expression *result);
MUST_USE const Expression *subquery_create_array(Binder *binder, Plan *plan, const Expression *result,
                                                 Error *error);
/* (a, b) = (SELECT ...) */
MUST_USE const Expression *bind_row_subquery(const Scope *scope, const Syntax *syntax, Comparison comparison,
                                             Error *error);

/* column_name.c */

/* The name of a result column that has no alias. The expression has been bound. */
const char *column_name_for(const Binder *binder, const Syntax *expression);

/* The overloads among the engine's functions and those added to them. `schema` is as written, or NULL. Those
 * whose names begin with _pg_ belong to information_schema, and the rest to pg_catalog. */
FunctionList find_built_in(const Binder *binder, const char *schema, const char *name);
