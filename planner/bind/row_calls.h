/* row_calls.h: the calls that do not turn one row into one value: aggregates, window functions, GROUPING()
 * and functions that return sets. A plan node of its own computes each, so binding one adds it to the Level
 * of its query, and gives the column that will hold its result. */
#pragma once

#include "planner/bind/scalar.h"

/* aggregate.c */

/* A call whose name aggregate_find knows, with or without OVER. It binds the arguments too. */
MUST_USE FormBinder bind_aggregate_call;

/* For a call that began when the clock read `since`: gives the scope of the query that it belongs to, and
 * fails if it cannot stand there. `noun` is "aggregate functions" or "grouping operations". */
MUST_USE const Scope *aggregate_find_owner(const Scope *scope, const Syntax *call, const char *noun,
                                           size_t since, Error *error);

/* grouping_sets.c */

MUST_USE FormBinder bind_grouping_call;

/* window_definition.c */

/* An item of an ORDER BY that is not a query's own. */
typedef struct SortItem {
    const Expression *value;
    const Expression *key; /* the value itself, unless its collation orders it otherwise */
    AggregateOrder order;
    int position;
} SortItem;
typedef ARRAY(SortItem) SortItemList;

MUST_USE bool sort_item_create(Binder *binder, Located value, AggregateOrder order, SortItem *item,
                               Error *error);

struct WindowDefinition {
    const SyntaxWindow *syntax;
    ExpressionList partition;
    SortItemList order;
    WindowFrame frame;
};

/* The WINDOW clause. */
MUST_USE bool bind_named_windows(const Scope *scope, const SyntaxSelect *select, Error *error);
MUST_USE const WindowDefinition *bind_window_definition(const Scope *scope, const SyntaxWindow *syntax,
                                                        Error *error);

/* window.c */

typedef void PlaceVisitor(const Expression **place, void *context);

/* `call` is the EXPRESSION_AGGREGATE, and `since` is the binder's clock from before its arguments. */
MUST_USE const Expression *bind_window_call(const Scope *scope, const Syntax *syntax, const Expression *call,
                                            size_t since, Error *error);
/* Makes the query compute the window's keys, whether or not a call uses it. */
Window *window_declare(Binder *binder, Level *level, const WindowDefinition *definition);
void windows_visit(const Level *level, PlaceVisitor *visit, void *context);
Plan *windows_apply(Binder *binder, Level *level, Plan *input);
/* Puts a window over `*plan` for the binder's own use of "row_number" or "rank", and gives its column. */
const Expression *window_count_rows(Binder *binder, Plan **plan, const char *function, ColumnList partition,
                                    SortKeyList order);

/* set_call.c */

struct SetUse {
    SetCall plan;
    NamedColumnList columns;
    const Expression *value; /* the one column, or a record of them all */
    int position;
};

/* `call` is the finished EXPRESSION_CALL of a function that has SetMethods, and `since` is the binder's
 * clock from before its arguments were bound. */
MUST_USE const Expression *bind_set_call(const Scope *scope, const Syntax *syntax, const Expression *call,
                                         size_t since, Error *error);
/* For a construct that evaluates its parts only on demand, such as "CASE": fails if a set-returning call
 * was bound since the clock read `since`. */
MUST_USE bool set_calls_refuse(const Scope *scope, size_t since, const char *construct, Error *error);
/* The same for the arguments of a call; `kind` is "aggregate" or "window". */
MUST_USE bool set_calls_refuse_as_arguments(const Scope *scope, size_t since, const char *kind, Error *error);
/* And for the arguments of a function in FROM. */
MUST_USE bool set_calls_refuse_in_from(const Scope *scope, size_t since, Error *error);

/* Makes the call's columns, and adds it to no query. */
SetUse *set_use_create(Binder *binder, const Expression *call, int position);
/* Whether it needs a call that is not in the plan yet. */
bool set_calls_feed(Binder *binder, const Level *level, const Expression *expression);
void set_calls_visit(const Level *level, PlaceVisitor *visit, void *context);
/* These add to the plan the calls that the assignments need, or all that are left. */
Plan *set_calls_apply_for(Binder *binder, Level *level, AssignmentList assignments, Plan *input);
Plan *set_calls_apply(Binder *binder, Level *level, Plan *input);
