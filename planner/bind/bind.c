#include "planner/bind/bind.h"

#include "planner/bind/coerce.h"
#include "planner/bind/collation.h"
#include "planner/bind/directory.h"
#include "planner/bind/once.h"
#include "planner/bind/routine.h"
#include "planner/bind/usage.h"

Binder bind_begin(const BindRequest *request, Arena *arena) {
    Query *query = NEW(arena, Query);
    query->arena = arena;
    for (size_t at = 0; at < request->parameter_count; at++) {
        ARRAY_PUSH(arena, &query->parameters, type_plain(request->parameter_types[at]));
    }
    Naming naming = {.catalog = request->catalog, .search_path = request->search_path, .user = request->user};
    return (Binder){.arena = arena, .query = query, .request = request, .naming = naming};
}

static Query *finish_query(Binder *binder, Relation relation) {
    Query *query = binder->query;
    query->root = relation.plan;
    FOR_EACH (column, relation.columns) {
        ARRAY_PUSH(binder->arena, &query->results,
                   (ResultColumn){.column = column.value->column,
                                  .name = column.name,
                                  .type = column.value->type,
                                  .origin = column.origin});
    }
    once_place_deferred(binder);
    collation_remove_marks(binder);
    query->usage = usage_find(binder);
    return query;
}

Query *bind_finish(Binder *binder, Relation relation, Error *error) {
    TRY(relation_check_readable(&relation, error) && coerce_check_parameters(binder, error));
    TRY(directory_prepare_statement(binder, relation.columns, error));
    return finish_query(binder, relation);
}

Query *bind_statement(const SyntaxQuery *syntax, const BindRequest *request, Arena *arena, Error *error) {
    Binder binder = bind_begin(request, arena);
    Relation relation;
    TRY(bind_query(&(Scope){.binder = &binder}, syntax, &relation, error));
    return bind_finish(&binder, relation, error);
}

Query *bind_function(const SyntaxFunction *function, const BindRequest *request, Arena *arena, Error *error) {
    Binder binder = bind_begin(request, arena);
    Relation relation;
    TRY(routine_check(&binder, function, &relation, error));
    return finish_query(&binder, relation);
}

const Table *bind_description(QualifiedName name, const BindRequest *request, Arena *arena, Error *error) {
    Binder binder = bind_begin(request, arena);
    Relation relation;
    TRY(bind_table(&binder, &(SyntaxFrom){.table = name}, &relation, &(Range){0}, error));
    relation.columns = columns_without_system(relation.columns);
    TableColumn *columns = NEW_ARRAY(arena, TableColumn, relation.columns.count);
    for (size_t at = 0; at < relation.columns.count; at++) {
        const NamedColumn *column = &relation.columns.items[at];
        columns[at] = (TableColumn){.name = column->name,
                                    .type = column->value ? column->value->type : type_plain(TYPE_UNKNOWN),
                                    .unreadable_type = column->unreadable_type,
                                    .is_forbidden = column->forbidden_in != NULL};
    }
    Table *table = NEW(arena, Table);
    *table = (Table){.columns = columns, .column_count = relation.columns.count};
    return table;
}
