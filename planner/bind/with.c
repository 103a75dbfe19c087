/* WITH clauses. A common table is bound once, as a SharedPlan that every reference reads. One that uses
 * columns of an enclosing query cannot be shared, so it is bound afresh for each reference. */
#include "planner/bind/relation.h"

struct CommonTable {
    const SyntaxCommonTable *syntax;
    const Scope *scope; /* that of its query */
    NamedColumnList columns;
    SharedPlan *shared; /* NULL if it uses outer columns */
    size_t height;      /* in the levels that binder_enter counts */
    bool is_volatile;
    bool has_been_read;
};

static bool bind_definition(const CommonTable *table, Relation *relation, Error *error) {
    const SyntaxAlias *alias = &table->syntax->alias;
    TRY(bind_query(table->scope, table->syntax->query, relation, error));
    if (!columns_apply_alias(relation->columns, *alias, "WITH query", error)) {
        error->position = table->syntax->position;
        return false;
    }
    return true;
}

static SharedPlan *share(Arena *arena, const CommonTable *table, Plan *plan) {
    SharedPlan *shared = NEW(arena, SharedPlan);
    shared->name = table->syntax->alias.name;
    shared->plan = plan;
    shared->must_materialize =
        table->is_volatile || table->syntax->materialization == SYNTAX_MATERIALIZE_ALWAYS;
    FOR_EACH (column, table->columns) {
        if (column.value != NULL) {
            ARRAY_PUSH(arena, &shared->columns, column.value->column);
        }
    }
    return shared;
}

static const Scope *define(const Scope *outer, const SyntaxCommonTable *syntax, Error *error) {
    Binder *binder = outer->binder;
    CommonTable *table = NEW(binder->arena, CommonTable);
    *table = (CommonTable){.syntax = syntax, .scope = outer};
    size_t since = binder->clock;
    size_t deepest = binder->deepest;
    size_t volatile_calls = binder->volatile_call_count;
    binder->deepest = binder->depth;
    Relation relation;
    TRY(bind_definition(table, &relation, error));
    table->height = binder->deepest - binder->depth;
    binder->deepest = GREATER(binder->deepest, deepest);
    table->columns = relation.columns;
    table->is_volatile = binder->volatile_call_count != volatile_calls;
    if (scope_used_since(outer, since) == NULL) {
        table->shared = share(binder->arena, table, relation.plan);
    }
    Scope *scope = NEW(binder->arena, Scope);
    *scope = (Scope){.binder = binder, .parent = outer, .common_table = table};
    return scope;
}

static bool has_name(const Scope *scope, const char *name) {
    return scope->common_table != NULL && strcmp(scope->common_table->syntax->alias.name, name) == 0;
}

const Scope *bind_with(const Scope *outer, const SyntaxQuery *syntax, Error *error) {
    const Scope *scope = outer;
    for (size_t at = 0; at < syntax->with.count; at++) {
        const SyntaxCommonTable *table = &syntax->with.items[at];
        for (const Scope *earlier = scope; earlier != outer; earlier = earlier->parent) {
            if (has_name(earlier, table->alias.name)) {
                FAIL_AT(error, table->position, SQLSTATE_DUPLICATE_ALIAS,
                        "WITH query name \"%s\" specified more than once", table->alias.name);
            }
        }
        TRY(binder_enter(outer->binder, error) && (scope = define(scope, table, error)));
    }
    return scope;
}

CommonTable *common_table_find(const Scope *scope, const char *name) {
    while (scope != NULL && !has_name(scope, name)) {
        scope = scope->parent;
    }
    return scope != NULL ? scope->common_table : NULL;
}

static Relation read_shared(Binder *binder, const CommonTable *table, const char *alias) {
    Relation relation = {.plan = plan_create(binder->arena, PLAN_SHARED, NULL, NULL)};
    SharedReadPlan *read = &relation.plan->shared;
    read->source = table->shared;
    FOR_EACH (column, table->columns) {
        if (column.value != NULL) {
            ColumnId id = query_add_column(binder->query, alias, column.name, column.value->type);
            ARRAY_PUSH(binder->arena, &read->columns, (ScanColumn){id, .position = read->columns.count});
            column.value = query_column(binder->query, id);
        }
        ARRAY_PUSH(binder->arena, &relation.columns, column);
    }
    return relation;
}

bool common_table_read(CommonTable *table, const char *alias, Relation *relation, Error *error) {
    Binder *binder = table->scope->binder;
    bool is_first = !table->has_been_read;
    table->has_been_read = true;
    if (table->shared == NULL) {
        if (table->is_volatile && !is_first) {
            FAIL(error, SQLSTATE_FEATURE_NOT_SUPPORTED,
                 "reading WITH query \"%s\" twice is not supported, since it is volatile and uses outer "
                 "columns",
                 table->syntax->alias.name);
        }
        return bind_definition(table, relation, error);
    }
    /* By now those that it reads are listed, and one that nothing reads never is. */
    if (is_first) {
        ARRAY_PUSH(binder->arena, &binder->query->shared, table->shared);
    }
    *relation = read_shared(binder, table, alias);
    return binder_reach(binder, table->height, error);
}
