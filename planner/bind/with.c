/* WITH clauses. A common table is bound once, as a SharedPlan that every reference reads. One that uses
 * columns of an enclosing query cannot be shared, so it is bound afresh for each reference. */
#include "planner/bind/recursion.h"

struct CommonTable {
    const SyntaxCommonTable *syntax;
    const Scope *scope;   /* that of its query */
    Recursion *recursion; /* under WITH RECURSIVE, while its query is being bound */
    bool may_recurse;
    bool is_defined;
    NamedColumnList columns;
    SharedPlan *shared; /* NULL if it uses outer columns */
    size_t height;      /* in the levels that binder_enter counts */
    bool is_volatile;
    bool has_been_read;
};

static bool bind_definition(CommonTable *table, Relation *relation, Error *error) {
    Recursion recursion = {.syntax = table->syntax, .scope = table->scope};
    table->recursion = table->may_recurse ? &recursion : NULL;
    bool is_bound = bind_common_query(&recursion, table->may_recurse, relation, error);
    table->recursion = NULL;
    return is_bound;
}

static SharedPlan *share(Arena *arena, const CommonTable *table, Plan *plan) {
    SharedPlan *shared = NEW(arena, SharedPlan);
    shared->name = table->syntax->alias.name;
    shared->plan = plan;
    shared->must_materialize =
        table->is_volatile || table->syntax->materialization == SYNTAX_MATERIALIZE_ALWAYS;
    shared->columns = relation_column_list(arena, table->columns);
    return shared;
}

static bool define(CommonTable *table, Error *error) {
    Binder *binder = table->scope->binder;
    size_t since = binder->clock;
    size_t deepest = binder->deepest;
    size_t volatile_calls = binder->volatile_call_count;
    binder->deepest = binder->depth;
    Relation relation;
    TRY(bind_definition(table, &relation, error));
    table->is_defined = true;
    table->height = binder->deepest - binder->depth;
    binder->deepest = GREATER(binder->deepest, deepest);
    table->columns = relation.columns;
    table->is_volatile = binder->volatile_call_count != volatile_calls;
    if (scope_used_since(table->scope, since) == NULL) {
        table->shared = share(binder->arena, table, relation.plan);
    }
    return true;
}

static bool has_name(const Scope *scope, const char *name) {
    return scope->common_table != NULL && strcmp(scope->common_table->syntax->alias.name, name) == 0;
}

/* Gives a scope inside `scope` that knows the table. `outer` is the one around the WITH clause. */
static const Scope *declare(const Scope *outer, const Scope *scope, CommonTable *table, Error *error) {
    const SyntaxCommonTable *syntax = table->syntax;
    for (const Scope *earlier = scope; earlier != outer; earlier = earlier->parent) {
        if (has_name(earlier, syntax->alias.name)) {
            FAIL_AT(error, syntax->position, SQLSTATE_DUPLICATE_ALIAS,
                    "WITH query name \"%s\" specified more than once", syntax->alias.name);
        }
    }
    Scope *inner = NEW(outer->binder->arena, Scope);
    *inner = (Scope){.binder = outer->binder, .parent = scope, .common_table = table};
    return inner;
}

const Scope *bind_with(const Scope *outer, const SyntaxQuery *syntax, Error *error) {
    CommonTable *tables = NEW_ARRAY(outer->binder->arena, CommonTable, syntax->with.count);
    const Scope *scope = outer;
    for (size_t at = 0; at < syntax->with.count; at++) {
        tables[at] = (CommonTable){&syntax->with.items[at], scope, .may_recurse = syntax->is_recursive};
        TRY(binder_enter(outer->binder, error) && (scope = declare(outer, scope, &tables[at], error)));
    }
    /* Under RECURSIVE each sees all, and a later one is defined when an earlier one first reads it. */
    for (size_t at = 0; at < syntax->with.count && syntax->is_recursive; at++) {
        tables[at].scope = scope;
    }
    for (size_t at = 0; at < syntax->with.count; at++) {
        TRY(tables[at].is_defined || define(&tables[at], error));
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
    Plan *plan = plan_create(binder->arena, PLAN_SHARED, NULL, NULL);
    plan->shared.source = table->shared;
    return (Relation){plan, relation_copy_columns(binder, table->columns, alias, &plan->shared.columns)};
}

bool common_table_read(CommonTable *table, const Scope *reader, const SyntaxFrom *syntax, Relation *relation,
                       Error *error) {
    Binder *binder = table->scope->binder;
    const char *alias = syntax->alias.name != NULL ? syntax->alias.name : table->syntax->alias.name;
    if (table->recursion != NULL) {
        return recursion_read(table->recursion, reader, syntax, alias, relation, error);
    }
    TRY(table->is_defined || define(table, error));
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
