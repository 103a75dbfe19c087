/* scope.h: what names mean at one place in a query. Scopes form a chain from that place outward, and
 * a name takes its meaning from the first that knows it. One SELECT has many scopes, since its WHERE,
 * each ON and each LATERAL item see different parts of its FROM clause; they share one Level. */
#pragma once

#include "planner/bind/columns.h"

/* An item of a FROM clause, as names see it. */
typedef struct Range {
    const char *name;       /* NULL for a join that has no alias */
    const char *table_name; /* of a table that goes by an alias */
    const char *catalog;    /* these two only for a table that goes by its own name */
    const char *schema;
    bool folds_case;
    uint32_t table_oid; /* of a table or a view */
    /* A join has taken over its columns, which now only a qualified name can reach here. */
    bool needs_qualifier;
    ColumnIndex index;
    size_t number;               /* in its level's list */
    Plan *plan;                  /* gives its columns */
    const Expression *whole_row; /* a column that `plan` gets when the range is first used as a value */
} Range;
typedef ARRAY(Range *) RangeList;

/* One use of a column in the query's text. */
typedef struct Reference {
    const Expression *expression; /* made for this use alone */
    const Range *range;
    const char *name;
    int position;
    ColumnOrigin origin;
} Reference;

/* The latest time that a query used something. */
typedef struct Use {
    size_t clock; /* the binder's */
    int position;
} Use;

typedef struct GroupingCall GroupingCall;
typedef struct SetUse SetUse;
typedef ARRAY(SetUse *) SetUseList;
typedef struct Window Window;
typedef struct WindowDefinition WindowDefinition;

/* What is gathered about one SELECT while it is bound, also from the subqueries in it. */
typedef struct Level {
    RangeList ranges;    /* all so far, visible or not */
    RangeList preceding; /* those that a LATERAL item would see now */
    ARRAY(Reference) references;
    Definitions aggregates;
    ARRAY(GroupingCall *) grouping_calls;
    ARRAY(const WindowDefinition *) named_windows;
    ARRAY(Window *) windows;
    SetUseList set_calls; /* those that are not in the plan yet, inner ones first */

    Use last_reference;
    Use last_aggregate; /* GROUPING() counts as one */
    Use last_window;
    Use last_set_call;
    Use last_subquery;
    bool reads_work_table; /* its FROM clause names the recursive query that it is a part of */
} Level;

typedef enum Clause {
    CLAUSE_TARGETS,
    CLAUSE_FROM,
    CLAUSE_FROM_FUNCTION,
    CLAUSE_JOIN,
    CLAUSE_OUTER_JOIN,
    CLAUSE_WHERE,
    CLAUSE_GROUP_BY,
    CLAUSE_HAVING,
    CLAUSE_ORDER_BY,
    CLAUSE_DISTINCT_ON,
    CLAUSE_LIMIT,
    CLAUSE_OFFSET,
    CLAUSE_VALUES,
    CLAUSE_FILTER,
    CLAUSE_WINDOW,
    CLAUSE_FRAME_ROWS,
    CLAUSE_FRAME_RANGE,
    CLAUSE_FRAME_GROUPS,
    CLAUSE_QUALIFY,
    CLAUSE_SAMPLE,
} Clause;

typedef struct ClauseInfo {
    const char *name; /* as messages have it */
    bool allows_aggregates;
    bool allows_windows;
    bool allows_sets;
    bool has_one_input; /* so that values can be computed for it beforehand */
} ClauseInfo;

const ClauseInfo *clause_info(Clause clause);
/* Its name in messages about window functions and sets, to which a frame is just a part of a window. */
const char *clause_name_for_calls(Clause clause);

typedef struct CommonTable CommonTable;

typedef struct Scope Scope;
struct Scope {
    Binder *binder;
    const Scope *parent;
    Level *level; /* NULL in the outermost scope, and in those that only add something below */
    Clause clause;
    RangeList ranges;
    CommonTable *common_table;
    /* Of the SQL function whose body this is. Their values may be any expressions. */
    Range *arguments;
    const SyntaxSelect *aliases; /* in QUALIFY: the select list, whose aliases come after the ranges */
    const char *barrier;         /* what is around it, if a recursive reference cannot stand in that */
};

/* The first scope of a new SELECT, with no ranges yet. */
Scope scope_open(const Scope *parent);

static inline Scope scope_for_clause(const Scope *scope, Clause clause) {
    Scope copy = *scope;
    copy.clause = clause;
    return copy;
}

static inline Use use_now(Binder *binder, int position) {
    return (Use){.clock = ++binder->clock, .position = position};
}

/* Adds a range to the level's, with columns_apply_alias. It is in no scope yet. */
MUST_USE Range *scope_create_range(const Scope *scope, SyntaxAlias alias, NamedColumnList columns,
                                   const char *noun, Error *error);
/* Fails if a range of one list goes by the name of a range of the other. */
MUST_USE bool ranges_check_names(RangeList first, RangeList second, Error *error);

/* These find what a column or a star refers to, and note its use. The columns may be unreadable. */
MUST_USE bool scope_resolve_column(const Scope *scope, const Syntax *reference, NamedColumn *column,
                                   Error *error);
MUST_USE bool scope_expand_star(const Scope *scope, const Syntax *star, NamedColumnList *columns,
                                Error *error);
/* A star that stands for one value, as in count(t.*). */
MUST_USE const Expression *scope_resolve_whole_row(const Scope *scope, const Syntax *star, Error *error);
/* Whether a range of this very scope has a column of that name. Fails if several do. */
MUST_USE bool scope_has_own_column(const Scope *scope, const Syntax *reference, bool *has_column,
                                   Error *error);

/* The innermost scope whose columns or aggregates were used since the clock read `since`, or NULL. */
const Scope *scope_used_since(const Scope *scope, size_t since);
/* Fails if the argument of `construct`, bound since then, used a column of the scope's own query. */
MUST_USE bool scope_refuse_variables(const Scope *scope, size_t since, const char *construct, Error *error);

/* Whether it reads a column or a subquery, and so is no constant even when the statement runs. */
static inline bool value_varies_by_row(const Expression *expression) {
    return expression_contains(expression, EXPRESSION_COLUMN) ||
           expression_contains(expression, EXPRESSION_SUBQUERY);
}
