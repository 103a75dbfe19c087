/* expression_parts.h: what the files that translate an expression share. */
#pragma once

#include "connectors/sql/expression.h"

/* The state of one call of expression.h. */
typedef struct Translation {
    Translator *translator;
    Arena *arena;
    const Dialect *dialect;
    bool allows_failure;
    bool is_conditional; /* what is being written is computed for some rows only */
    /* If it is not NULL, a call that fails only on some values may be written, and adds here conditions that
     * find those values. Each is safe to evaluate where the earlier ones are not true. */
    StringList *hazards;

    bool can_fail;
    size_t variable_count; /* of the columns met so far, those that are not constants */
    size_t term_count;
    int depth;
    int deepest;
} Translation;

Translation translation_begin(Translator *translator);
void translation_note_reason(Translation *translation, const char *format, ...) PRINTF_LIKE(2);
/* Both note the reason, and give false. */
#define TRANSLATION_REFUSE(translation, ...) (translation_note_reason(translation, __VA_ARGS__), false)
bool translation_refuse_form(Translation *translation, SqlValue value);
/* Goes a level deeper, unless the expression has grown too large. The caller lowers `depth` again. */
MUST_USE bool translation_descend(Translation *translation);
/* Whether the source's session is in the same time zone as ours. */
bool translation_shares_time_zone(const Translation *translation);

MUST_USE bool translation_literal(Translation *translation, const Expression *constant, const char **text);
MUST_USE bool translation_value(Translation *translation, const Expression *expression, SqlValue *value);
/* The same, with a text that gives just our value to a function. */
MUST_USE bool translation_operand(Translation *translation, const Expression *expression, SqlValue *value);
/* Gives a value that has its text the type and form of a computed one. */
MUST_USE bool translation_compute(Translation *translation, Type type, SqlValue *value);
/* An exact condition. It may be false in place of null, unless it `keeps_nulls`. */
MUST_USE bool translation_test(Translation *translation, const Expression *condition, bool keeps_nulls,
                               const char **text);
MUST_USE bool translation_call(Translation *translation, const Expression *call, SqlValue *value);
/* A condition that passes at least the rows that this one does, or NULL. */
const char *translation_loosen(Translation *translation, const Expression *condition, bool is_negated);
/* `test`, which matches the value with a LIKE pattern, and beside it a range that an index can serve. */
const char *translation_add_prefix_range(const Translation *translation, SqlValue value,
                                         const StringView *pattern, const char *test);

/* The row of `table` for a call with those arguments, if its rule is on. Else NULL, with a reason. */
const FunctionForm *translation_find_form(Translation *translation, const FunctionForm *table,
                                          const char *name, const Expression *call, ExpressionList arguments);
const char *function_form_write(const FunctionForm *form, const char *name, Type result,
                                ExpressionList arguments, const SqlValue *operands, Arena *arena);
/* The first argument, a string, in lower case; empty unless it is a constant. */
const char *call_unit(ExpressionList arguments, Arena *arena);

/* Whether the source computes the call without failing, and we do too. Sets the bounds of `result`. */
bool call_is_safe(Translation *translation, const Expression *call, const SqlValue *operands,
                  SqlValue *result);

enum {
    /* No source has so many rows that adding them up gives more further digits. */
    SUM_EXTRA_DIGITS = 13,
};

static inline bool type_is_moment(TypeId type) {
    return type == TYPE_DATE || type == TYPE_TIMESTAMP || type == TYPE_TIMESTAMPTZ;
}

Rule comparison_rule(TypeId type, bool is_ordering);
/* Whether SQL writes it as a condition: a comparison, IN, IS NULL, LIKE, AND, OR or NOT. */
bool expression_is_test(const Expression *expression);
