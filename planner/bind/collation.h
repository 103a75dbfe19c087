/* collation.h: which collation an expression has, by PostgreSQL's rules, and what that changes. The
 * engine knows only byte order, so text under an ICU collation is ordered by a key computed from it;
 * equality needs none, since every collation is deterministic. While a statement is bound, COLLATE is
 * a call that gives its argument back, and a collation is found by looking for such calls. A statement
 * that has none, and no value of type name, whose collation is "C", pays nothing. */
#pragma once

#include "planner/bind/binder.h"

/* value COLLATE name. The value may be untyped. */
MUST_USE const Expression *collation_apply(Binder *binder, const Expression *value, const char *name,
                                           int position, Error *error);
/* The value under a COLLATE; NULL if the expression is something else. */
const Expression *collation_operand(const Expression *expression);
/* The same COLLATE over another value, or just that value if its type has no collations. */
const Expression *collation_move(Binder *binder, const Expression *collate, const Expression *value);
/* Sees each expression once it is bound, and fails if its arguments name different collations. */
MUST_USE bool collation_check_expression(Binder *binder, const Expression *expression, Error *error);

/* These three take a comparison, a call, and GREATEST or LEAST, and give what does the same under the
 * collation of the arguments. */
MUST_USE const Expression *collation_adapt_comparison(Binder *binder, const Expression *comparison,
                                                      Error *error);
MUST_USE const Expression *collation_adapt_call(Binder *binder, const Expression *call, Error *error);
MUST_USE const Expression *collation_adapt_extreme(Binder *binder, const Expression *call, Error *error);

/* What to sort by in place of the value: the value itself if byte order is its order. Fails if
 * its collation is indeterminate. */
MUST_USE const Expression *collation_sort_key(Binder *binder, Located value, Error *error);

/* Notes that the column takes values from `source`. binder_assign does it for its own columns; call it
 * once for each source of any other column. Different collations make the column's indeterminate. */
void collation_note_source(Binder *binder, ColumnId column, const Expression *source);
/* Fails if the column's is indeterminate, as that of a set operation other than UNION ALL must not be. */
MUST_USE bool collation_check_column(const Binder *binder, ColumnId column, int position, Error *error);

/* Takes every COLLATE out of the finished query. */
void collation_remove_marks(Binder *binder);
