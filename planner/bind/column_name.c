/* The names that PostgreSQL gives to result columns. */
#include "planner/bind/scalar.h"

static const char *subquery_name(const Binder *binder, const Syntax *subquery) {
    size_t at = binder->subquery_names.count - 1;
    while (binder->subquery_names.items[at].subquery != subquery) {
        at--;
    }
    return binder->subquery_names.items[at].name;
}

/* A name that shows through casts and the ELSE of a CASE, or NULL. */
static const char *strong_name(const Binder *binder, const Syntax *expression) {
    switch (expression->kind) {
    case SYNTAX_COLUMN:
    case SYNTAX_STAR:
        return expression->names.items[expression->names.count - 1].text;
    case SYNTAX_FIELD:
    case SYNTAX_CALL:
    case SYNTAX_VALUE_FUNCTION:
        return expression->text;
    case SYNTAX_CAST:
    case SYNTAX_TRY_CAST:
    case SYNTAX_COLLATE:
    case SYNTAX_SUBSCRIPT:
        return strong_name(binder, expression->arguments.items[0]);
    case SYNTAX_CASE:
        return expression->choice.otherwise ? strong_name(binder, expression->choice.otherwise) : NULL;
    case SYNTAX_SCALAR_SUBQUERY:
        return subquery_name(binder, expression);
    case SYNTAX_COALESCE:
        return "coalesce";
    case SYNTAX_NULLIF:
        return "nullif";
    case SYNTAX_GREATEST:
        return "greatest";
    case SYNTAX_LEAST:
        return "least";
    case SYNTAX_EXISTS:
        return "exists";
    case SYNTAX_ARRAY:
    case SYNTAX_ARRAY_SUBQUERY:
        return "array";
    case SYNTAX_ROW:
        return "row";
    case SYNTAX_GROUPING:
        return "grouping";
    default:
        return NULL;
    }
}

static const char *weak_name(const Syntax *expression) {
    switch (expression->kind) {
    case SYNTAX_CAST:
    case SYNTAX_TRY_CAST:
        return expression->type.name;
    case SYNTAX_COLLATE:
    case SYNTAX_SUBSCRIPT:
        return weak_name(expression->arguments.items[0]);
    case SYNTAX_CASE:
        return "case";
    default:
        return "?column?";
    }
}

const char *column_name_for(const Binder *binder, const Syntax *expression) {
    const char *name = strong_name(binder, expression);
    return name != NULL ? name : weak_name(expression);
}
