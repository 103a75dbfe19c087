/* expression.h: one expression, aggregate or window call in a source's SQL. Judging and writing are the
 * same step: what cannot be written so that the source gives our answer is refused, with a reason. */
#pragma once

#include "connectors/sql/dialect.h"

/* A value as a source sees it: a column of a table or of a nested SELECT, or something computed. */
typedef struct SqlValue {
    const char *text; /* needs no parentheses as an operand */
    Type type;
    const ColumnForm *form;
    const char *name; /* of the column, for reasons; may be NULL */
    /* Computing it can raise an error. A source may merge a nested SELECT into the one around it, so this
     * stays true of a column of one, unless a grouping or a limit has computed it. */
    bool can_fail;
    bool is_constant; /* so GROUP BY and ORDER BY would refuse it, or take it for a position */
    /* The most digits before a number's point, or characters in a string; 0 if only its type tells. */
    int size;
    int depth; /* how deeply the text is nested */
} SqlValue;

enum {
    UNBOUNDED_SIZE = 1 << 20
};

/* The most digits before a number's point, or characters in a string; at most UNBOUNDED_SIZE. */
int sql_value_size(SqlValue value);

typedef struct Translator {
    Arena *arena;
    const Dialect *dialect;
    /* False if the column is not one of the source's. */
    bool (*find_column)(void *context, ColumnId column, SqlValue *value);
    void *context;
    /* Set it where the source will compute a value for just the rows that we would, as in the outermost
     * select list or an aggregate's arguments. Only then is anything written that can fail. */
    bool allows_failure;
    const Environment *environment; /* NULL keeps local all that depends on the time zone */

    const char *reason; /* why the last call that returned false did */
    RuleSet used_rules; /* grows with each call */
} Translator;

typedef struct SqlCondition {
    Verdict verdict;  /* translating its `sent` gives the same text again */
    const char *text; /* unless the fidelity is none; needs no parentheses as a term of AND or OR */
    /* If `text` is only the AND of a quick test that gives a superset and an exact one: those two. */
    const char *rough;
    const char *exact;
} SqlCondition;

/* Whether the dialect has the rule, which then counts as used. */
MUST_USE bool translator_use_rule(Translator *translator, Rule rule);

/* For WHERE, ON and HAVING, where null and false are alike. Nothing in it can fail. It is written so that
 * an index can serve, also when it compares two columns. */
SqlCondition translate_condition(Translator *translator, const Expression *condition);
/* A bare column always translates. */
MUST_USE bool translate_value(Translator *translator, const Expression *expression, SqlValue *value);
/* An EXPRESSION_AGGREGATE of a grouping, with its DISTINCT, ORDER BY and FILTER. */
MUST_USE bool translate_aggregate(Translator *translator, const Expression *call, SqlValue *value);
/* The same of a window. `window` is what goes between the parentheses of OVER. */
MUST_USE bool translate_window_call(Translator *translator, const Expression *call, const char *window,
                                    SqlValue *value);

typedef enum KeyUse {
    KEY_USE_GROUP, /* GROUP BY, PARTITION BY and DISTINCT */
    KEY_USE_SORT,
} KeyUse;

/* The same value, in a text that the source groups or sorts as we do. Select that text for a group's key. */
MUST_USE bool translate_key(Translator *translator, SqlValue value, KeyUse use, SqlValue *key);
/* The same value in the dialect's `computed` form of its type, which all the inputs of a union can share. */
MUST_USE bool translate_to_computed(Translator *translator, SqlValue value, SqlValue *computed);
/* What the outermost SELECT lists to fetch the value, which is then read by `value.form->encoding`. A nested
 * SELECT lists `value.text`, and its column has the same SqlValue but for the text. */
const char *sql_value_fetched(SqlValue value, Arena *arena);
