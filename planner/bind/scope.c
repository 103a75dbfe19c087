#include "planner/bind/scope.h"

#include "planner/bind/hint.h"

static const ClauseInfo clauses[] = {
    [CLAUSE_TARGETS] = {"SELECT", .allows_aggregates = true, .has_one_input = true},
    [CLAUSE_FROM] = {.name = "FROM clause of their own query level"},
    [CLAUSE_FROM_FUNCTION] = {"functions in FROM", .has_one_input = true},
    [CLAUSE_JOIN] = {"JOIN conditions", .has_one_input = true},
    [CLAUSE_OUTER_JOIN] = {.name = "JOIN conditions"},
    [CLAUSE_WHERE] = {"WHERE", .has_one_input = true},
    [CLAUSE_GROUP_BY] = {"GROUP BY", .has_one_input = true},
    [CLAUSE_HAVING] = {"HAVING", .allows_aggregates = true, .has_one_input = true},
    [CLAUSE_ORDER_BY] = {"ORDER BY", .allows_aggregates = true, .has_one_input = true},
    [CLAUSE_DISTINCT_ON] = {"DISTINCT ON", .allows_aggregates = true, .has_one_input = true},
    [CLAUSE_LIMIT] = {.name = "LIMIT"},
    [CLAUSE_OFFSET] = {.name = "OFFSET"},
    [CLAUSE_VALUES] = {.name = "VALUES"},
    [CLAUSE_FILTER] = {"FILTER", .has_one_input = true},
};

const ClauseInfo *clause_info(Clause clause) {
    return &clauses[clause];
}

Scope scope_open(const Scope *parent) {
    return (Scope){.binder = parent->binder, .parent = parent, .level = NEW(parent->binder->arena, Level)};
}

Range *scope_create_range(const Scope *scope, SyntaxAlias alias, NamedColumnList columns, const char *noun,
                          Error *error) {
    Arena *arena = scope->binder->arena;
    TRY(columns_apply_alias(columns, alias, noun, error));
    TRY(binder_count_nodes(scope->binder, columns.count, error));
    Range *range = NEW(arena, Range);
    range->name = alias.name;
    range->index.columns = columns;
    ARRAY_PUSH(arena, &scope->level->ranges, range);
    return range;
}

static bool names_conflict(const Range *first, const Range *second) {
    if (first->name == NULL || second->name == NULL || strcmp(first->name, second->name) != 0) {
        return false;
    }
    /* Tables of one name in different schemas can still be told apart by their full names. */
    return first->schema == NULL || second->schema == NULL ||
           (strcmp(first->schema, second->schema) == 0 && strcmp(first->catalog, second->catalog) == 0);
}

bool ranges_check_names(RangeList first, RangeList second, Error *error) {
    FOR_EACH (range, first) {
        FOR_EACH (other, second) {
            if (names_conflict(range, other)) {
                FAIL(error, SQLSTATE_DUPLICATE_ALIAS, "table name \"%s\" specified more than once",
                     range->name);
            }
        }
    }
    return true;
}

/* How far a search has come. */
typedef struct Finding {
    const Scope *scope;
    Range *range;
    const NamedColumn *column;
} Finding;

static Name last_name(const Syntax *reference) {
    return reference->names.items[reference->names.count - 1];
}

static bool search_range(const Scope *scope, Range *range, const Syntax *reference, NameMatch match,
                         Finding *finding, Error *error) {
    Arena *arena = scope->binder->arena;
    Name name = last_name(reference);
    size_t at = NAME_NOT_FOUND;
    while ((at = column_index_next(arena, &range->index, name, match, at)) != NAME_NOT_FOUND) {
        if (finding->column != NULL) {
            FAIL_AT(error, reference->position, SQLSTATE_AMBIGUOUS_COLUMN,
                    "column reference \"%s\" is ambiguous", name.text);
        }
        *finding = (Finding){.scope = scope, .range = range, .column = &range->index.columns.items[at]};
    }
    return true;
}

/* A match in another case comes before an exact one further out, which would turn an ordinary
 * subquery into a correlated one without a word. */
static bool search_scope(const Scope *scope, const Syntax *reference, Finding *finding, Error *error) {
    for (NameMatch match = NAME_MATCH_EXACT; match <= NAME_MATCH_FOLDED && finding->column == NULL; match++) {
        FOR_EACH (range, scope->ranges) {
            TRY(range->needs_qualifier || search_range(scope, range, reference, match, finding, error));
        }
    }
    return true;
}

bool scope_has_own_column(const Scope *scope, const Syntax *reference, bool *has_column, Error *error) {
    Finding finding = {0};
    TRY(search_scope(scope, reference, &finding, error));
    *has_column = finding.column != NULL;
    return true;
}

/* The qualifiers are the table, with its schema and then its catalog before it if they were given. */
static bool range_has_name(const Range *range, NameList qualifiers, NameMatch match) {
    const char *parts[] = {range->name, range->schema, range->catalog};
    assert(qualifiers.count <= COUNT_OF(parts));
    for (size_t at = 0; at < qualifiers.count; at++) {
        Name qualifier = qualifiers.items[qualifiers.count - 1 - at];
        bool folds_case = match == NAME_MATCH_FOLDED && range->folds_case;
        if (parts[at] == NULL || !name_matches(qualifier, parts[at], folds_case)) {
            return false;
        }
    }
    return true;
}

static bool search_for_range(const Scope *scope, NameList qualifiers, int position, Finding *finding,
                             Error *error) {
    for (NameMatch match = NAME_MATCH_EXACT; match <= NAME_MATCH_FOLDED && finding->range == NULL; match++) {
        FOR_EACH (range, scope->ranges) {
            if (!range_has_name(range, qualifiers, match)) {
                continue;
            }
            if (finding->range != NULL) {
                FAIL_AT(error, position, SQLSTATE_AMBIGUOUS_ALIAS, "table reference \"%s\" is ambiguous",
                        range->name);
            }
            *finding = (Finding){.scope = scope, .range = range};
        }
    }
    return true;
}

static bool find_range(const Scope *scope, NameList qualifiers, int position, Finding *finding,
                       Error *error) {
    for (const Scope *outer = scope; outer != NULL && finding->range == NULL; outer = outer->parent) {
        TRY(search_for_range(outer, qualifiers, position, finding, error));
    }
    if (finding->range == NULL) {
        hint_report_missing_range(scope, qualifiers.items[qualifiers.count - 1].text, error);
        error->position = position;
    }
    return finding->range != NULL;
}

static bool check_name_length(Arena *arena, const Syntax *reference, Error *error) {
    bool is_star = reference->kind == SYNTAX_STAR;
    if (reference->names.count + is_star <= 4) {
        return true;
    }
    Buffer *written = buffer_create(arena);
    FOR_EACH (name, reference->names) {
        buffer_append_format(written, "%s%s", written->length > 0 ? "." : "", name.text);
    }
    FAIL_AT(error, reference->position, SQLSTATE_SYNTAX_ERROR,
            "improper qualified name (too many dotted names): %s%s", buffer_string(written),
            is_star ? ".*" : "");
}

static bool find_qualified_column(const Scope *scope, const Syntax *reference, Finding *finding,
                                  Error *error) {
    NameList qualifiers = {.items = reference->names.items, .count = reference->names.count - 1};
    TRY(check_name_length(scope->binder->arena, reference, error));
    TRY(find_range(scope, qualifiers, reference->position, finding, error));
    Name name = last_name(reference);
    NameMatch match = column_index_best_match(scope->binder->arena, &finding->range->index, name);
    TRY(search_range(finding->scope, finding->range, reference, match, finding, error));
    if (finding->column == NULL) {
        hint_report_missing_column(scope, finding->range, name.text, error);
        error->position = reference->position;
    }
    return finding->column != NULL;
}

static bool find_bare_column(const Scope *scope, const Syntax *reference, Finding *finding, Error *error) {
    for (const Scope *outer = scope; outer != NULL; outer = outer->parent) {
        TRY(search_scope(outer, reference, finding, error));
        if (finding->column != NULL) {
            return true;
        }
    }
    if (find_range(scope, reference->names, reference->position, finding, error)) {
        FAIL_AT(error, reference->position, SQLSTATE_FEATURE_NOT_SUPPORTED,
                "whole-row references are not supported");
    }
    hint_report_missing_column(scope, NULL, last_name(reference).text, error);
    error->position = reference->position;
    return false;
}

static NamedColumn use_column(Finding finding, int position) {
    Binder *binder = finding.scope->binder;
    Level *level = finding.scope->level;
    NamedColumn column = *finding.column;
    column.position = position;
    if (column.value != NULL) {
        column.value = expression_column(binder->arena, column.value->column, column.value->type);
        level->last_reference = ++binder->clock;
        Reference reference = {column.value, .range = finding.range, .name = column.name,
                               .position = position};
        ARRAY_PUSH(binder->arena, &level->references, reference);
    }
    return column;
}

bool scope_resolve_column(const Scope *scope, const Syntax *reference, NamedColumn *column, Error *error) {
    Finding finding = {0};
    if (reference->names.count == 1) {
        TRY(find_bare_column(scope, reference, &finding, error));
    } else {
        TRY(find_qualified_column(scope, reference, &finding, error));
    }
    *column = use_column(finding, reference->position);
    return true;
}

static bool use_every_column(Finding finding, int position, NamedColumnList *columns, Error *error) {
    Binder *binder = finding.scope->binder;
    NamedColumnList all = finding.range->index.columns;
    for (size_t at = 0; at < all.count; at++) {
        finding.column = &all.items[at];
        ARRAY_PUSH(binder->arena, columns, use_column(finding, position));
    }
    return binder_count_nodes(binder, all.count, error);
}

bool scope_expand_star(const Scope *scope, const Syntax *star, NamedColumnList *columns, Error *error) {
    if (star->names.count > 0) {
        Finding finding = {0};
        TRY(check_name_length(scope->binder->arena, star, error));
        TRY(find_range(scope, star->names, star->position, &finding, error));
        return use_every_column(finding, star->position, columns, error);
    }
    if (scope->ranges.count == 0) {
        FAIL_AT(error, star->position, SQLSTATE_SYNTAX_ERROR,
                "SELECT * with no tables specified is not valid");
    }
    FOR_EACH (range, scope->ranges) {
        Finding finding = {.scope = scope, .range = range};
        TRY(range->needs_qualifier || use_every_column(finding, star->position, columns, error));
    }
    return true;
}

const Scope *scope_used_since(const Scope *scope, size_t since) {
    for (; scope != NULL; scope = scope->parent) {
        const Level *level = scope->level;
        if (level != NULL && (level->last_reference > since || level->last_aggregate > since)) {
            return scope;
        }
    }
    return NULL;
}
