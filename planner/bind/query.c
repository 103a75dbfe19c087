/* A query of any kind, with its WITH clause. */
#include "planner/bind/coerce.h"
#include "planner/bind/relation.h"

static bool bind_body(const Scope *scope, const SyntaxQuery *syntax, Relation *relation, Error *error) {
    if (syntax->kind == SYNTAX_QUERY_SELECT) {
        return bind_select(scope, syntax, relation, error);
    }
    if (syntax->kind == SYNTAX_QUERY_VALUES) {
        TRY(bind_values(scope, syntax, relation, error));
    } else {
        TRY(bind_set_operation(scope, syntax, relation, error));
        columns_forget_origins(relation->columns);
    }
    return bind_trailing_clauses(scope, syntax, relation, error);
}

bool bind_query_untyped(const Scope *outer, const SyntaxQuery *syntax, Relation *relation, Error *error) {
    size_t depth = outer->binder->depth;
    TRY(binder_enter(outer->binder, error));
    const Scope *scope = bind_with(outer, syntax, error);
    TRY(scope && bind_body(scope, syntax, relation, error));
    outer->binder->depth = depth;
    return true;
}

bool bind_query(const Scope *outer, const SyntaxQuery *syntax, Relation *relation, Error *error) {
    TRY(bind_query_untyped(outer, syntax, relation, error));
    bool had_untyped = false;
    for (size_t at = 0; at < relation->columns.count; at++) {
        NamedColumn *column = &relation->columns.items[at];
        if (column->value != NULL && column->value->type.id == TYPE_UNKNOWN) {
            TRY(column->value =
                    coerce_to_known(outer->binder, (Located){column->value, column->position}, error));
            had_untyped = true;
        }
    }
    if (had_untyped) {
        relation_compute_values(outer->binder, relation);
    }
    return true;
}
