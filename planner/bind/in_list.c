/* x IN (a, b, ...). As in PostgreSQL, the items that use no column of the query are first brought to
 * one type with x, if there are several and they have one; every other item is compared on its own. */
#include "planner/bind/coerce.h"
#include "planner/bind/collation.h"
#include "planner/bind/scalar.h"

typedef struct InList {
    const Scope *scope;
    const Syntax *syntax;
    Comparison comparison; /* <> for NOT IN */
    Comparand subject;
    LocatedList fixed;        /* the subject, then the items that are to have one type */
    ARRAY(Comparand) varying; /* the other items */
    ExpressionList terms;
} InList;

static bool bind_items(InList *list, Error *error) {
    const Scope *scope = list->scope;
    Binder *binder = scope->binder;
    for (size_t at = 1; at < list->syntax->arguments.count; at++) {
        size_t since = binder->clock;
        Comparand item;
        TRY(bind_comparand(scope, list->syntax->arguments.items[at], &item, error));
        if (item.is_row || list->subject.is_row || scope_used_since(scope, since) == scope) {
            ARRAY_PUSH(binder->arena, &list->varying, item);
        } else {
            ARRAY_PUSH(binder->arena, &list->fixed, item.fields.items[0]);
        }
    }
    return true;
}

/* TYPE_NONE if there is none, which is no error here. */
static TypeId common_type(LocatedList values) {
    Error ignored;
    TypeId common = coerce_choose_common(values, "IN", &ignored);
    TRY(common != TYPE_NONE && common != TYPE_RECORD && !type_is_array(common));
    FOR_EACH (value, values) {
        TRY(coerce_is_possible(located_type(value), common, CAST_IMPLICIT));
    }
    return common;
}

static void compare_singly(InList *list, Located item) {
    Arena *arena = list->scope->binder->arena;
    Comparand comparand = {0};
    ARRAY_PUSH(arena, &comparand.fields, item);
    ARRAY_PUSH(arena, &list->varying, comparand);
}

/* Converts the fixed items and leaves in `set`, after a place for the subject, those that EXPRESSION_IN
 * can hold. */
static bool gather_set(InList *list, TypeId common, OperandTypes types, ExpressionList *set, Error *error) {
    Binder *binder = list->scope->binder;
    ARRAY_PUSH(binder->arena, set, NULL);
    for (size_t at = 1; at < list->fixed.count; at++) {
        Located item = list->fixed.items[at];
        if (!type_is_integer(located_type(item)) || !type_is_integer(common)) {
            TRY(item.expression = coerce_to(binder, item, common, error));
            TRY(item.expression = compare_convert(binder, item, types.right, types.left, error));
        }
        item.expression = binder_try_to_evaluate(binder, item.expression);
        if (item.expression->kind == EXPRESSION_CONSTANT || item.expression->kind == EXPRESSION_PARAMETER) {
            ARRAY_PUSH(binder->arena, set, item.expression);
        } else {
            compare_singly(list, item);
        }
    }
    return true;
}

/* Now, since computing the items will drop their COLLATE clauses. */
static bool check_collations(const InList *list, Error *error) {
    Binder *binder = list->scope->binder;
    if (!binder->has_collations) {
        return true;
    }
    Expression test = {EXPRESSION_COMPARE, .arguments = located_expressions(binder->arena, list->fixed),
                       .comparison = COMPARE_EQUAL};
    return collation_adapt_comparison(binder, &test, error) != NULL;
}

static bool test_fixed_items(InList *list, TypeId common, Error *error) {
    Binder *binder = list->scope->binder;
    const Located *subject = &list->subject.fields.items[0];
    OperandTypes types;
    ExpressionList set = {0};
    TRY(compare_choose_types(list->comparison, located_type(*subject), common, list->syntax->position, &types,
                             error));
    TRY(check_collations(list, error) && gather_set(list, common, types, &set, error));
    TRY(comparand_prepare(list->scope, list->subject, list->varying.count + (set.count > 1), error));
    if (set.count > 1) {
        TRY(set.items[0] = compare_convert(binder, *subject, types.left, types.right, error));
        const Expression *is_in =
            expression_create(binder->arena, EXPRESSION_IN, type_plain(TYPE_BOOLEAN), set.items, set.count);
        ARRAY_PUSH(binder->arena, &list->terms,
                   list->syntax->is_negated ? expression_not(binder->arena, is_in) : is_in);
    }
    return true;
}

const Expression *bind_in_list(const Scope *scope, const Syntax *syntax, Error *error) {
    Arena *arena = scope->binder->arena;
    InList list = {scope, syntax, .comparison = syntax->is_negated ? COMPARE_NOT_EQUAL : COMPARE_EQUAL};
    TRY(bind_comparand(scope, syntax->arguments.items[0], &list.subject, error));
    if (!list.subject.is_row) {
        ARRAY_PUSH(arena, &list.fixed, list.subject.fields.items[0]);
    }
    TRY(bind_items(&list, error));

    TypeId common = list.fixed.count > 2 ? common_type(list.fixed) : TYPE_NONE;
    if (common != TYPE_NONE) {
        TRY(test_fixed_items(&list, common, error));
    } else {
        for (size_t at = 1; at < list.fixed.count; at++) {
            compare_singly(&list, list.fixed.items[at]);
        }
        TRY(comparand_prepare(scope, list.subject, list.varying.count, error));
    }
    FOR_EACH (item, list.varying) {
        const Expression *term =
            compare_comparands(scope, list.comparison, list.subject, item, syntax->position, error);
        TRY(term);
        ARRAY_PUSH(arena, &list.terms, term);
    }
    return syntax->is_negated ? expression_and(arena, list.terms) : expression_or(arena, list.terms);
}
