/* JOIN, with ON, USING or NATURAL. */
#include "planner/bind/coerce.h"
#include "planner/bind/relation.h"
#include "planner/bind/scalar.h"

typedef struct Join {
    const Scope *scope;
    const SyntaxJoin *syntax;
    FromItem sides[2];
    ExpressionList conditions;
    /* The merged columns, and later the others. The values of the first may still be expressions. */
    NamedColumnList columns;
    Bitset merged[2]; /* which columns of each side went into those */
} Join;

static bool bind_side(Join *join, size_t side, Error *error) {
    SyntaxJoinKind kind = join->syntax->kind;
    Scope scope = *join->scope;
    if (kind == SYNTAX_JOIN_FULL || kind == (side == 0 ? SYNTAX_JOIN_RIGHT : SYNTAX_JOIN_LEFT)) {
        scope.barrier = "an outer join";
    }
    return bind_from_item(&scope, side == 0 ? join->syntax->left : join->syntax->right, &join->sides[side],
                          error);
}

static bool bind_sides(Join *join, bool *is_lateral, Error *error) {
    const Scope *scope = join->scope;
    Level *level = scope->level;
    TRY(bind_side(join, 0, error));
    size_t preceding_count = level->preceding.count;
    ARRAY_EXTEND(scope->binder->arena, &level->preceding, join->sides[0].visible);
    TRY(bind_side(join, 1, error));
    level->preceding.count = preceding_count;

    const Reference *lateral = from_find_lateral_reference(level, &join->sides[0], &join->sides[1]);
    if (lateral != NULL &&
        (join->syntax->kind == SYNTAX_JOIN_RIGHT || join->syntax->kind == SYNTAX_JOIN_FULL)) {
        error_set(error, SQLSTATE_INVALID_COLUMN_REFERENCE,
                  "invalid reference to FROM-clause entry for table \"%s\"",
                  lateral->range->name != NULL ? lateral->range->name : "unnamed_join");
        error_set_detail(error, "The combining JOIN type must be INNER or LEFT for a LATERAL reference.");
        error->position = lateral->position;
        return false;
    }
    *is_lateral = lateral != NULL;
    return ranges_check_names(join->sides[0].visible, join->sides[1].visible, error);
}

static bool find_using_column(Join *join, size_t side, Name name, NamedColumn *column, Error *error) {
    Arena *arena = join->scope->binder->arena;
    const char *side_name = side == 0 ? "left" : "right";
    ColumnIndex *index = &join->sides[side].range->index;
    NameMatch match = column_index_best_match(arena, index, name);
    size_t at = column_index_next(arena, index, name, match, NAME_NOT_FOUND);
    if (at == NAME_NOT_FOUND || column_is_system(&index->columns.items[at])) {
        FAIL(error, SQLSTATE_UNDEFINED_COLUMN,
             "column \"%s\" specified in USING clause does not exist in %s table", name.text, side_name);
    }
    if (column_index_next(arena, index, name, match, at) != NAME_NOT_FOUND) {
        FAIL(error, SQLSTATE_AMBIGUOUS_COLUMN, "common column name \"%s\" appears more than once in %s table",
             name.text, side_name);
    }
    if (bitset_contains(join->merged[side], at)) {
        FAIL(error, SQLSTATE_DUPLICATE_COLUMN, "column name \"%s\" appears more than once in USING clause",
             name.text);
    }
    bitset_add(arena, &join->merged[side], at);
    *column = index->columns.items[at];
    return column_check_readable(column, error);
}

/* The value of a merged column: that of the side whose rows are all kept. */
static const Expression *merge_values(Binder *binder, SyntaxJoinKind kind, Located left, Located right,
                                      Error *error) {
    Located pair[] = {left, right};
    Type type;
    TRY(coerce_to_common(binder, (LocatedList){.items = pair, .count = 2}, "JOIN/USING", &type, error));
    const Expression *values[] = {pair[0].expression, pair[1].expression};
    if (kind == SYNTAX_JOIN_FULL) {
        return expression_create(binder->arena, EXPRESSION_COALESCE, type, values, 2);
    }
    bool left_is_as_it_was = values[0] == left.expression && values[0]->type.modifier == type.modifier;
    bool right_is_as_it_was = values[1] == right.expression && values[1]->type.modifier == type.modifier;
    bool takes_right =
        kind == SYNTAX_JOIN_INNER ? !left_is_as_it_was && right_is_as_it_was : kind == SYNTAX_JOIN_RIGHT;
    Expression *value = arena_copy(binder->arena, values[takes_right], sizeof *value);
    value->type.modifier = type.modifier;
    return value;
}

static bool repeats(const Expression *value, Located side) {
    return value->kind == EXPRESSION_COLUMN && value->column == side.expression->column &&
           value->type.modifier == side.expression->type.modifier;
}

static bool merge_column(Join *join, Name name, Error *error) {
    Binder *binder = join->scope->binder;
    NamedColumn merged, other;
    TRY(find_using_column(join, 0, name, &merged, error) && find_using_column(join, 1, name, &other, error));
    Located left = {.expression = merged.value};
    Located right = {.expression = other.value};
    TRY(merged.value = merge_values(binder, join->syntax->kind, left, right, error));
    merged.origin = repeats(merged.value, left)    ? merged.origin
                    : repeats(merged.value, right) ? other.origin
                                                   : NO_ORIGIN;
    const Expression *condition = compare_values(binder, COMPARE_EQUAL, left, right, 0, error);
    TRY(condition);
    ARRAY_PUSH(binder->arena, &join->conditions, condition);
    ARRAY_PUSH(binder->arena, &join->columns, merged);
    return true;
}

static NameList common_names(Join *join) {
    Arena *arena = join->scope->binder->arena;
    NameList names = {0};
    NamedColumnList left = columns_without_system(join->sides[0].range->index.columns);
    ColumnIndex *right = &join->sides[1].range->index;
    FOR_EACH (column, left) {
        Name name = {.text = column.name, .is_quoted = true};
        size_t at = column_index_next(arena, right, name, NAME_MATCH_EXACT, NAME_NOT_FOUND);
        if (at != NAME_NOT_FOUND && !column_is_system(&right->columns.items[at])) {
            ARRAY_PUSH(arena, &names, name);
        }
    }
    return names;
}

static bool bind_conditions(Join *join, RangeList visible, Error *error) {
    const SyntaxJoin *syntax = join->syntax;
    if (syntax->condition != NULL) {
        Scope scope = scope_for_clause(join->scope,
                                       syntax->kind == SYNTAX_JOIN_INNER ? CLAUSE_JOIN : CLAUSE_OUTER_JOIN);
        scope.ranges = visible;
        const Expression *condition = bind_condition(&scope, syntax->condition, "JOIN/ON", error);
        TRY(condition);
        join->conditions = binder_split_condition(scope.binder, condition);
    }
    NameList names = syntax->is_natural ? common_names(join) : syntax->using_columns;
    FOR_EACH (name, names) {
        TRY(merge_column(join, name, error));
    }
    return true;
}

static Plan *build_join(Join *join, bool is_lateral) {
    static const JoinKind kinds[] = {
        [SYNTAX_JOIN_INNER] = JOIN_INNER,
        [SYNTAX_JOIN_LEFT] = JOIN_LEFT,
        [SYNTAX_JOIN_RIGHT] = JOIN_RIGHT,
        [SYNTAX_JOIN_FULL] = JOIN_FULL,
    };
    Binder *binder = join->scope->binder;
    Relation merged = {.columns = join->columns};
    merged.plan = plan_join(binder->arena, kinds[join->syntax->kind], join->sides[0].plan,
                            join->sides[1].plan, join->conditions);
    merged.plan->join.is_lateral = is_lateral;
    if (merged.columns.count > 0) {
        relation_compute_values(binder, &merged);
    }
    return merged.plan;
}

/* USING (...) AS name: a range of the merged columns alone. */
static bool add_using_alias(const Join *join, Plan *plan, RangeList *visible, Error *error) {
    Arena *arena = join->scope->binder->arena;
    NamedColumnList merged = {0};
    ARRAY_EXTEND(arena, &merged, join->columns);
    Range *range = scope_create_range(join->scope, (SyntaxAlias){.name = join->syntax->using_alias}, merged,
                                      "table", error);
    TRY(range && ranges_check_names((RangeList){.items = &range, .count = 1}, *visible, error));
    range->plan = plan;
    ARRAY_PUSH(arena, visible, range);
    return true;
}

/* Then a run of joins has one list, which each makes longer. */
static bool can_extend_left_columns(const Join *join, SyntaxAlias alias) {
    return join->syntax->left->kind == SYNTAX_FROM_JOIN && join->columns.count == 0 && alias.name == NULL;
}

static void add_unmerged_columns(Join *join, SyntaxAlias alias) {
    size_t side = 0;
    if (can_extend_left_columns(join, alias)) {
        join->columns = join->sides[side++].range->index.columns;
    }
    for (; side < 2; side++) {
        NamedColumnList columns = columns_without_system(join->sides[side].range->index.columns);
        for (size_t at = 0; at < columns.count; at++) {
            if (!bitset_contains(join->merged[side], at)) {
                ARRAY_PUSH(join->scope->binder->arena, &join->columns, columns.items[at]);
            }
        }
    }
}

bool bind_join(const Scope *scope, const SyntaxFrom *syntax, FromItem *item, Error *error) {
    Arena *arena = scope->binder->arena;
    Join join = {.scope = scope, .syntax = &syntax->join};
    bool is_lateral;
    TRY(bind_sides(&join, &is_lateral, error));
    RangeList inner = join.sides[0].visible;
    ARRAY_EXTEND(arena, &inner, join.sides[1].visible);
    TRY(bind_conditions(&join, inner, error));
    item->plan = build_join(&join, is_lateral);
    TRY(syntax->join.using_alias == NULL || add_using_alias(&join, item->plan, &inner, error));

    add_unmerged_columns(&join, syntax->alias);
    TRY(item->range = scope_create_range(scope, syntax->alias, join.columns, "join expression", error));
    item->range->plan = item->plan;
    FOR_EACH (range, inner) {
        range->needs_qualifier = true;
    }
    /* An alias hides everything inside the join. */
    item->visible = syntax->alias.name == NULL ? inner : (RangeList){0};
    ARRAY_PUSH(arena, &item->visible, item->range);
    return true;
}
