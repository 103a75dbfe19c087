/* Filters for the left input beyond those of the join's own keys: from an equality whose left side is a cast
 * of a column, from an inequality, and from a condition on a scalar subquery's value. Each is computed from
 * the table's rows once they are all there, and stays unbuilt, passing every row, if that is not possible. */
#include "engine/execution/evaluate.h"
#include "engine/operators/join/join_internal.h"
#include "engine/types/calendar.h"

enum {
    /* One thread derives a filter, and the keys of a larger table would drop little. */
    TABLE_ROW_LIMIT = 1 << 18
};

struct DerivedFilter {
    KeyFilter filter;
    Comparison comparison; /* of the left column with `value` */
    const Expression *value;
    size_t key_field;   /* if `value` is not computed from the right columns, but from this key */
    bool needs_one_row; /* with more, the subquery's error must still be raised */
    bool is_cast_back;  /* so a value for which it fails matches nothing */
};

#define NO_FIELD SIZE_MAX

/* The place in a batch of the key that a value is computed from. */
static ColumnId key_column(const Join *join) {
    return (ColumnId)join->query->columns.count;
}

static RuntimeFilter add_filter(Join *join, const Expression *column, DerivedFilter derived) {
    Arena *arena = join->query->arena;
    DerivedFilter *kept = arena_copy(arena, &derived, sizeof derived);
    kept->filter.type = derived.comparison == COMPARE_EQUAL
                            ? join_key_type((JoinKey){.left = column, .right = derived.value})
                            : column->type;
    ARRAY_PUSH(arena, &join->derived_filters, kept);
    return (RuntimeFilter){.column = column->column, .keys = &kept->filter};
}

static RuntimeFilter derive_from_equality(Join *join, JoinKey key, DerivedFilter derived) {
    const Expression *column = key_filtered_column(key.left);
    if (column == NULL || key.nulls_match) {
        return (RuntimeFilter){0};
    }
    derived.comparison = COMPARE_EQUAL;
    derived.is_cast_back = column != key.left;
    derived.value = derived.is_cast_back
                        ? expression_cast(join->query->arena, key.right, type_plain(column->type.id))
                        : key.right;
    return add_filter(join, column, derived);
}

static RuntimeFilter derive_from_inequality(Join *join, Inequality inequality, bool needs_one_row) {
    const Expression *column = key_filtered_column(inequality.left);
    bool is_usable = column != NULL && key_type_has_ranges(column->type.id) &&
                     key_type_has_ranges(inequality.right->type.id);
    return !is_usable ? (RuntimeFilter){0}
                      : add_filter(join, column,
                                   (DerivedFilter){.comparison = inequality.comparison,
                                                   .value = inequality.right,
                                                   .key_field = NO_FIELD,
                                                   .needs_one_row = needs_one_row});
}

static RuntimeFilter derive_from_key(Join *join, size_t index) {
    JoinKey key = join->keys.items[index];
    if (key.left->kind == EXPRESSION_COLUMN && !key.nulls_match) {
        return (RuntimeFilter){.column = key.left->column, .keys = &join->key_filters[index]};
    }
    key.right = expression_column(join->query->arena, key_column(join), key.right->type);
    return derive_from_equality(join, key, (DerivedFilter){.key_field = index});
}

static RuntimeFilter derive_from_condition_above(Join *join, const Plan *plan, const Expression *condition) {
    Arena *arena = join->query->arena;
    Bitset left = plan_output_columns(arena, plan->inputs.items[0]);
    Bitset right = plan_output_columns(arena, plan->inputs.items[1]);
    JoinKey key;
    Inequality inequality;
    if (expression_is_volatile(condition)) {
        return (RuntimeFilter){0};
    }
    if (join_key_from_condition(arena, condition, left, right, &key)) {
        /* A failure of the value itself is not one of the cast. */
        bool is_usable = key.left->kind == EXPRESSION_COLUMN || !expression_can_fail(key.right);
        DerivedFilter derived = {.key_field = NO_FIELD, .needs_one_row = true};
        return is_usable ? derive_from_equality(join, key, derived) : (RuntimeFilter){0};
    }
    return inequality_from_condition(arena, condition, left, right, &inequality)
               ? derive_from_inequality(join, inequality, true)
               : (RuntimeFilter){0};
}

static void add_if_any(Arena *arena, RuntimeFilterList *filters, RuntimeFilter filter) {
    if (filter.keys != NULL) {
        ARRAY_PUSH(arena, filters, arena_copy(arena, &filter, sizeof filter));
    }
}

RuntimeFilterList join_left_filters(Join *join, const Plan *plan, ExpressionList conditions_above) {
    Arena *arena = join->query->arena;
    RuntimeFilterList filters = {0};
    if (join->kind == JOIN_SINGLE && plan->join.conditions.count == 0) {
        FOR_EACH (condition, conditions_above) {
            add_if_any(arena, &filters, derive_from_condition_above(join, plan, condition));
        }
    }
    if (join->traits.gives_unmatched_left) {
        return filters;
    }
    for (size_t index = 0; index < join->keys.count; index++) {
        add_if_any(arena, &filters, derive_from_key(join, index));
    }
    FOR_EACH (inequality, join->inequalities) {
        add_if_any(arena, &filters, derive_from_inequality(join, inequality, false));
    }
    return filters;
}

/* Building. */

/* Gives the values, and leaves live the rows that have one. False if they cannot be had. */
static bool compute_values(const DerivedFilter *derived, Evaluator *evaluator, Batch *batch, Vector *values) {
    Error ignored;
    if (!evaluator_compute(evaluator, batch, values, &ignored)) {
        TRY(derived->is_cast_back);
        uint16_t *rows = selection_allocate(batch->scratch, batch->live.count);
        size_t count = 0;
        FOR_EACH_LIVE_ROW(batch->live, row, {
            rows[count] = (uint16_t)row;
            count += evaluator_compute_rows(evaluator, batch, selection_of(batch->live, &rows[count], 1),
                                            values, &ignored);
        });
        batch->live = selection_of(batch->live, rows, count);
        TRY(count == 0 || evaluator_compute(evaluator, batch, values, &ignored));
    }
    batch->live =
        batch->live.count == 0 ? batch->live : vector_valid_rows(values, batch->live, batch->scratch);
    return true;
}

/* Leaves `*values` NULL if they cannot be had. */
static MUST_USE bool collect_values(const Join *join, const DerivedFilter *derived, Arena *arena,
                                    Pile **values, Error *error) {
    const JoinTable *table = join->table;
    Pile *pile = pile_create(arena, 1, join->budget);
    Evaluator *evaluator = evaluator_create(arena, derived->value, join->context);
    Batch *batch = batch_create(arena, key_column(join) + 1);
    for (size_t page = 0; page < page_count(table->keyed_count); page++) {
        arena_reset(batch->scratch);
        batch->live = page_rows(page, table->keyed_count);
        join_table_offer_page(table, page, batch);
        if (derived->key_field != NO_FIELD) {
            batch_set(batch, key_column(join),
                      vector_from_row(&table->columns[derived->key_field], page * BATCH_ROWS));
        }
        Vector vector;
        if (!compute_values(derived, evaluator, batch, &vector)) {
            return true;
        }
        TRY(cancel_check(join->context->cancel, error) &&
            pile_add(pile, &vector, batch->live, batch->scratch, error));
    }
    *values = pile;
    return true;
}

static Int128 date_around(Int128 timestamp) {
    return timestamp == TIMESTAMP_INFINITY         ? DATE_INFINITY
           : timestamp == TIMESTAMP_MINUS_INFINITY ? DATE_MINUS_INFINITY
                                                   : floor_divide((int64_t)timestamp, MICROSECONDS_PER_DAY);
}

static void set_range(DerivedFilter *derived, Bounds values) {
    KeyFilter *filter = &derived->filter;
    if (filter->type.id == TYPE_DATE && derived->value->type.id == TYPE_TIMESTAMP) {
        values = (Bounds){date_around(values.minimum), date_around(values.maximum)};
    }
    Bounds whole = layout_bounds(type_info(filter->type.id)->layout);
    bool is_upper = derived->comparison == COMPARE_LESS || derived->comparison == COMPARE_LESS_OR_EQUAL;
    filter->bounds = bounds_intersection(whole, is_upper ? (Bounds){whole.minimum, values.maximum}
                                                         : (Bounds){values.minimum, whole.maximum});
    filter->has_bounds = true;
    filter->kind = filter->bounds.minimum > filter->bounds.maximum ? KEY_FILTER_EMPTY : KEY_FILTER_RANGE;
}

static MUST_USE bool build_filter(const Join *join, DerivedFilter *derived, Arena *arena, Error *error) {
    Pile *values = NULL;
    TRY(collect_values(join, derived, arena, &values, error));
    if (values == NULL) {
        return true;
    }
    if (derived->comparison != COMPARE_EQUAL && values->row_count > 0) {
        set_range(derived, values->shapes[0].values.bounds);
        return true;
    }
    const Vector *column = pile_allocate_columns(values, values->row_count, arena, error);
    TRY(column);
    Arena *scratch = arena_create_child(arena);
    for (size_t layer = 0; layer < values->layers.count; layer++) {
        pile_place_layer(values, layer, NULL, column, scratch);
        arena_reset(scratch);
    }
    pile_drop_layers(values);
    return key_filter_plan(&derived->filter, column, values->row_count, join->budget, arena, error) &&
           key_filter_fill(&derived->filter, join->context->cancel, scratch, error);
}

bool join_build_derived_filters(const Join *join, Arena *arena, Error *error) {
    size_t count = join->table->keyed_count;
    FOR_EACH (derived, join->derived_filters) {
        bool is_wanted = derived->filter.largest_target_rows > 0 && count <= TABLE_ROW_LIMIT;
        TRY(!is_wanted || (derived->needs_one_row && count != 1) ||
            build_filter(join, derived, arena, error));
    }
    return true;
}
