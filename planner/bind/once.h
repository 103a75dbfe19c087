/* once.h: operands that are written once but used several times, such as x in "x BETWEEN a AND b",
 * which becomes "x >= a AND x <= b". Repeating an expression is mostly harmless, and keeps it as lazy as
 * it was; the optimizer computes a repeated subquery once. A volatile call must not be repeated, so it is
 * deferred: a new column stands for it, and when the plan is complete a projection computes that column
 * just below its one user. */
#pragma once

#include "planner/bind/scope.h"

/* Makes the operand fit to appear `uses` times within one expression. */
MUST_USE bool once_prepare(const Scope *scope, Located *operand, size_t uses, Error *error);
/* Defers the whole operand, and gives its column. */
MUST_USE const Expression *once_defer(const Scope *scope, Located operand, Error *error);
/* For an expression that may use such columns only inside its subqueries: the same, but naming them outside
 * too, so that they are computed for each outer row. */
const Expression *once_anchor(Binder *binder, ExpressionList deferred, const Expression *user);
/* The place of the call that a deferred column stands for; NULL for any other column. */
const Expression **once_find_deferred(const Binder *binder, ColumnId column);
/* Adds the projections to the finished query. */
void once_place_deferred(Binder *binder);
