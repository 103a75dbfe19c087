/* SEARCH and CYCLE. Each adds columns to a recursive query, computed from a row's own columns and from what
 * the same added columns held in the row that led to it:
 *
 *   SEARCH DEPTH FIRST BY a SET s      s = earlier s || ROW(a)
 *   SEARCH BREADTH FIRST BY a SET s    s = ROW(earlier depth + 1, a)
 *   CYCLE a SET c USING p              c = ROW(a) = ANY (earlier p), p = earlier p || ROW(a)
 *
 * A row marked as a cycle leads to no others. */
#include "engine/functions/array/forms.h"
#include "planner/bind/coerce.h"
#include "planner/bind/record.h"
#include "planner/bind/recursion.h"
#include "planner/bind/scalar.h"

static size_t find_column(NamedColumnList columns, const char *name) {
    for (size_t at = 0; at < columns.count; at++) {
        if (name_matches((Name){.text = name}, columns.items[at].name, columns.items[at].folds_case)) {
            return at;
        }
    }
    return NAME_NOT_FOUND;
}

/* `noun` is "search" or "cycle". */
static bool check_listed(const Recursion *recursion, StringList names, const char *noun, int position,
                         Error *error) {
    Bitset listed = {0};
    FOR_EACH (name, names) {
        size_t at = find_column(recursion->columns, name);
        if (at >= recursion->written_count) {
            FAIL_AT(error, position, SQLSTATE_SYNTAX_ERROR, "%s column \"%s\" not in WITH query column list",
                    noun, name);
        }
        if (bitset_contains(listed, at)) {
            FAIL_AT(error, position, SQLSTATE_DUPLICATE_COLUMN, "%s column \"%s\" specified more than once",
                    noun, name);
        }
        bitset_add(recursion->scope->binder->arena, &listed, at);
    }
    return true;
}

/* Appends the named columns of a row of the seed or the step, and makes a record of all the fields. */
static const Expression *pick_fields(const Recursion *recursion, NamedColumnList row, StringList names,
                                     NamedColumnList fields) {
    Binder *binder = recursion->scope->binder;
    FOR_EACH (name, names) {
        size_t at = find_column(recursion->columns, name);
        ARRAY_PUSH(binder->arena, &fields, (NamedColumn){.name = name, .value = row.items[at].value});
    }
    return record_create(binder, fields);
}

static const Expression *apply_to_pair(Binder *binder, const Function *function, Type type,
                                       const Expression *first, const Expression *second) {
    return binder_call(binder, function, type,
                       (ExpressionList){.items = (const Expression *[]){first, second}, .count = 2});
}

/* `earlier` is NULL in the seed. */
static const Expression *extend_path(Binder *binder, const Expression *earlier, const Expression *record) {
    if (earlier == NULL) {
        return binder_call(binder, &array_constructor_function, type_array_of(record->type),
                           (ExpressionList){.items = &record, .count = 1});
    }
    const Function *append = function_find("array_append", binder->arena).items[0];
    return apply_to_pair(binder, append, earlier->type, earlier, record);
}

static const Expression *search_value(const Recursion *recursion, NamedColumnList row,
                                      const Expression *earlier) {
    Binder *binder = recursion->scope->binder;
    Arena *arena = binder->arena;
    const SyntaxSearch *search = recursion->syntax->search;
    NamedColumnList fields = {0};
    if (!search->is_breadth_first) {
        return extend_path(binder, earlier, pick_fields(recursion, row, search->columns, fields));
    }
    Type bigint = type_plain(TYPE_BIGINT);
    const Expression *depth = expression_constant(arena, bigint, value_integer(earlier != NULL));
    if (earlier != NULL) {
        const Expression *first = expression_constant(arena, type_plain(TYPE_INTEGER), value_integer(0));
        const Function *add = function_find_exact("+", (TypeId[]){TYPE_BIGINT, TYPE_BIGINT}, 2);
        depth = apply_to_pair(binder, add, bigint,
                              apply_to_pair(binder, &record_field_function, bigint, earlier, first), depth);
    }
    ARRAY_PUSH(arena, &fields, (NamedColumn){.name = "*DEPTH*", .value = depth});
    return pick_fields(recursion, row, search->columns, fields);
}

static const Expression *mark_value(const Recursion *recursion, const Expression *record,
                                    const Expression *path) {
    Binder *binder = recursion->scope->binder;
    if (path == NULL) {
        return recursion->marks[1].expression;
    }
    const Function *is_among = array_quantified_comparison(COMPARE_EQUAL, ARRAY_ANY);
    const Expression *parts[] = {apply_to_pair(binder, is_among, type_plain(TYPE_BOOLEAN), record, path),
                                 recursion->marks[0].expression, recursion->marks[1].expression};
    return expression_create(binder->arena, EXPRESSION_CASE, recursion->mark_type, parts, COUNT_OF(parts));
}

NamedColumnList search_compute(const Recursion *recursion, NamedColumnList row, NamedColumnList work_table) {
    Binder *binder = recursion->scope->binder;
    const SyntaxSearch *search = recursion->syntax->search;
    const SyntaxCycle *cycle = recursion->syntax->cycle;
    bool is_seed = work_table.count == 0;
    NamedColumnList added = {0};
    if (search != NULL) {
        const Expression *earlier = is_seed ? NULL : work_table.items[recursion->written_count].value;
        ARRAY_PUSH(binder->arena, &added,
                   (NamedColumn){search->sequence_column, search_value(recursion, row, earlier),
                                 .position = search->position});
    }
    if (cycle != NULL) {
        const Expression *path = is_seed ? NULL : work_table.items[work_table.count - 1].value;
        const Expression *record = pick_fields(recursion, row, cycle->columns, (NamedColumnList){0});
        ARRAY_PUSH(binder->arena, &added,
                   (NamedColumn){cycle->mark_column, mark_value(recursion, record, path),
                                 .position = cycle->position});
        ARRAY_PUSH(binder->arena, &added,
                   (NamedColumn){cycle->path_column, extend_path(binder, path, record),
                                 .position = cycle->position});
    }
    return added;
}

static bool check_new_names(const Recursion *recursion, NamedColumnList added, Error *error) {
    static const char *const all_nouns[] = {"search sequence", "cycle mark", "cycle path"};
    size_t skipped = recursion->syntax->search == NULL;
    const char *const *nouns = all_nouns + skipped;
    for (size_t at = 0; at < added.count && skipped + at < COUNT_OF(all_nouns); at++) {
        const NamedColumn *column = &added.items[at];
        if (find_column(recursion->columns, column->name) != NAME_NOT_FOUND) {
            FAIL_AT(error, column->position, SQLSTATE_SYNTAX_ERROR,
                    "%s column name \"%s\" already used in WITH query column list", nouns[at], column->name);
        }
        size_t first = find_column(added, column->name);
        if (first < at) {
            FAIL_AT(error, added.items[first].position, SQLSTATE_SYNTAX_ERROR,
                    "%s column name and %s column name are the same", nouns[first], nouns[at]);
        }
    }
    return true;
}

bool search_declare(Recursion *recursion, NamedColumnList *added, Error *error) {
    const SyntaxSearch *search = recursion->syntax->search;
    const SyntaxCycle *cycle = recursion->syntax->cycle;
    TRY(search == NULL || check_listed(recursion, search->columns, "search", search->position, error));
    if (cycle != NULL) {
        TRY(check_listed(recursion, cycle->columns, "cycle", cycle->position, error));
        TRY(bind_located(recursion->scope, cycle->mark_value, &recursion->marks[0], error));
        TRY(bind_located(recursion->scope, cycle->mark_default, &recursion->marks[1], error));
        LocatedList marks = {.items = recursion->marks, .count = COUNT_OF(recursion->marks)};
        TRY(coerce_to_common(recursion->scope->binder, marks, "CYCLE", &recursion->mark_type, error));
        TRY(coerce_require_equality(recursion->marks[0], error));
    }
    *added = search_compute(recursion, recursion->columns, (NamedColumnList){0});
    return check_new_names(recursion, *added, error);
}

Plan *search_drop_cycles(const Recursion *recursion, Relation work_table) {
    Binder *binder = recursion->scope->binder;
    if (recursion->syntax->cycle == NULL) {
        return work_table.plan;
    }
    const Expression *mark = work_table.columns.items[work_table.columns.count - 2].value;
    const Expression *condition =
        expression_compare(binder->arena, COMPARE_NOT_EQUAL, mark, recursion->marks[0].expression);
    return plan_filter(binder->arena, work_table.plan, binder_split_condition(binder, condition));
}
