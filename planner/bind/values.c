/* VALUES lists. */
#include "planner/bind/coerce.h"
#include "planner/bind/collation.h"
#include "planner/bind/relation.h"
#include "planner/bind/scalar.h"

/* Fills a list for each column. */
static bool bind_cells(const Scope *scope, const SyntaxQuery *syntax, LocatedList *columns, size_t width,
                       Error *error) {
    FOR_EACH (row, syntax->rows) {
        if (row.count != width) {
            FAIL_AT(error, syntax_start(row.items[0]), SQLSTATE_SYNTAX_ERROR,
                    "VALUES lists must all be the same length");
        }
        for (size_t at = 0; at < width; at++) {
            TRY(bind_each(scope, (SyntaxList){.items = &row.items[at], .count = 1}, &columns[at], error));
        }
    }
    return true;
}

bool bind_values(const Scope *outer, const SyntaxQuery *syntax, Relation *relation, Error *error) {
    Binder *binder = outer->binder;
    Arena *arena = binder->arena;
    Scope scope = scope_open(outer);
    scope.clause = CLAUSE_VALUES;
    size_t width = syntax->rows.items[0].count;
    LocatedList *cells = NEW_ARRAY(arena, LocatedList, width);
    TRY(bind_cells(&scope, syntax, cells, width, error));

    *relation = (Relation){.plan = plan_create(arena, PLAN_VALUES, NULL, NULL)};
    ValuesPlan *values = &relation->plan->values;
    for (size_t at = 0; at < width; at++) {
        Type type;
        TRY(coerce_to_common(binder, cells[at], "VALUES", &type, error));
        const char *name = arena_format(arena, "column%zu", at + 1);
        ColumnId column = query_add_column(binder->query, NULL, name, type);
        FOR_EACH (cell, cells[at]) {
            collation_note_source(binder, column, cell.expression);
        }
        ARRAY_PUSH(arena, &values->columns, column);
        ARRAY_PUSH(arena, &relation->columns,
                   (NamedColumn){.name = name, .value = query_column(binder->query, column)});
    }
    for (size_t row = 0; row < syntax->rows.count; row++) {
        ExpressionList expressions = {NEW_ARRAY(arena, const Expression *, width), width, width};
        for (size_t at = 0; at < width; at++) {
            expressions.items[at] = cells[at].items[row].expression;
        }
        ARRAY_PUSH(arena, &values->rows, expressions);
    }
    return true;
}
