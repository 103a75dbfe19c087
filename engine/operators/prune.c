/* Decides from the ranges of a stretch of rows whether any of them can pass a scan's filters: the
 * scan_may_match of source.h, for every kind of source. In doubt the answer is yes. */
#include "engine/operators/key_filter.h"
#include "engine/types/numeric.h"

typedef struct Stretch {
    const ScanPlan *plan;
    const ColumnRange *ranges;
    Arena *scratch;
} Stretch;

static const ColumnRange *range_of_column(const Stretch *stretch, ColumnId column) {
    for (size_t index = 0; index < stretch->plan->columns.count; index++) {
        if (stretch->plan->columns.items[index].column == column) {
            return &stretch->ranges[index];
        }
    }
    return NULL;
}

static const ColumnRange *range_of(const Stretch *stretch, const Expression *expression) {
    return expression->kind == EXPRESSION_COLUMN ? range_of_column(stretch, expression->column) : NULL;
}

static bool may_compare_in_range(const Stretch *stretch, const Expression *column, const ColumnRange *range,
                                 Comparison comparison, const Expression *constant) {
    if (range == NULL || constant->kind != EXPRESSION_CONSTANT || comparison == COMPARE_DISTINCT ||
        comparison == COMPARE_NOT_DISTINCT) {
        return true;
    }
    if (range->has_only_nulls || constant->value.is_null) {
        return false;
    }
    TypeId type = column->type.id;
    int lowest =
        range->has_minimum ? value_compare(type, &range->minimum, &constant->value, stretch->scratch) : -1;
    int highest =
        range->has_maximum ? value_compare(type, &range->maximum, &constant->value, stretch->scratch) : 1;
    switch (comparison) {
    case COMPARE_EQUAL:
        return lowest <= 0 && highest >= 0 &&
               (range->probe == NULL || range->probe->may_hold(range->probe, &constant->value));
    case COMPARE_NOT_EQUAL:
        return lowest != 0 || highest != 0;
    case COMPARE_LESS:
        return lowest < 0;
    case COMPARE_LESS_OR_EQUAL:
        return lowest <= 0;
    case COMPARE_GREATER:
        return highest > 0;
    default:
        return highest >= 0;
    }
}

static bool may_compare(const Stretch *stretch, const Expression *column, Comparison comparison,
                        const Expression *constant) {
    return may_compare_in_range(stretch, column, range_of(stretch, column), comparison, constant);
}

/* For a type that is ordered as its integers are. */
static bool lies_outside(const ColumnRange *range, const Expression *item) {
    return item->kind == EXPRESSION_CONSTANT &&
           (item->value.integer < range->minimum.integer || item->value.integer > range->maximum.integer);
}

/* Thousands of stretches may each meet a list of thousands, so integers are first put to a quicker test. */
static bool may_be_in(const Stretch *stretch, ExpressionList arguments, bool wanted) {
    const Expression *column = arguments.items[0];
    const ColumnRange *range = range_of(stretch, column);
    const TypeInfo *type = type_info(column->type.id);
    bool has_quick_test = wanted && range != NULL && range->has_minimum && range->has_maximum &&
                          type->key == NULL && type->layout <= LAYOUT_INT64;
    Comparison comparison = wanted ? COMPARE_EQUAL : COMPARE_NOT_EQUAL;
    for (size_t index = 1; index < arguments.count; index++) {
        const Expression *item = arguments.items[index];
        if (!(has_quick_test && lies_outside(range, item)) &&
            may_compare_in_range(stretch, column, range, comparison, item) == wanted) {
            return wanted;
        }
    }
    return !wanted;
}

/* How a bound compares with the strings that start with the prefix: 0 if it is one of them. */
static int compare_with_prefix(const Value *bound, const char *prefix, size_t length) {
    int order = memcmp(string_data(&bound->string), prefix, LESSER(bound->string.length, length));
    return order != 0 ? order : -(bound->string.length < length);
}

/* For LIKE and starts_with, whose matches all begin alike. */
static bool may_start_with(const Stretch *stretch, const Expression *call) {
    bool is_like = strcmp(call->function->name, "~~") == 0;
    if (!is_like && strcmp(call->function->name, "starts_with") != 0) {
        return true;
    }
    const Expression *text = call->arguments.items[0];
    const Expression *pattern = call->arguments.items[1];
    const ColumnRange *range = range_of(stretch, text);
    if (range == NULL || pattern->kind != EXPRESSION_CONSTANT || pattern->value.is_null ||
        (text->type.id != TYPE_TEXT && text->type.id != TYPE_VARCHAR)) {
        return true;
    }
    const char *prefix = string_data(&pattern->value.string);
    size_t length = 0;
    while (length < pattern->value.string.length && !(is_like && strchr("%_\\", prefix[length]) != NULL)) {
        length++;
    }
    return !range->has_only_nulls &&
           (!range->has_minimum || compare_with_prefix(&range->minimum, prefix, length) <= 0) &&
           (!range->has_maximum || compare_with_prefix(&range->maximum, prefix, length) >= 0);
}

/* Whether the condition can be `wanted`, true or false, for some row. */
static bool may_be(const Stretch *stretch, const Expression *condition, bool wanted) {
    const Expression *const *arguments = condition->arguments.items;
    switch (condition->kind) {
    case EXPRESSION_COMPARE: {
        Comparison comparison = wanted ? condition->comparison : comparison_negate(condition->comparison);
        return may_compare(stretch, arguments[0], comparison, arguments[1]) &&
               may_compare(stretch, arguments[1], comparison_mirror(comparison), arguments[0]);
    }
    case EXPRESSION_IN:
        return may_be_in(stretch, condition->arguments, wanted);
    case EXPRESSION_IS_NULL: {
        const ColumnRange *range = range_of(stretch, arguments[0]);
        return range == NULL || !(wanted ? range->has_no_nulls : range->has_only_nulls);
    }
    case EXPRESSION_NOT:
        return may_be(stretch, arguments[0], !wanted);
    case EXPRESSION_AND:
    case EXPRESSION_OR: {
        bool needs_all = (condition->kind == EXPRESSION_AND) == wanted;
        FOR_EACH (term, condition->arguments) {
            if (may_be(stretch, term, wanted) != needs_all) {
                return !needs_all;
            }
        }
        return needs_all;
    }
    case EXPRESSION_CALL:
        return !wanted || may_start_with(stretch, condition);
    case EXPRESSION_COLUMN:
        return may_compare(stretch, condition, COMPARE_EQUAL, expression_boolean(stretch->scratch, wanted));
    default:
        return true;
    }
}

/* A bound as a key, rounded down; `otherwise` if it has none. */
static Int128 bound_as_key(const Value *bound, Type type, Int128 otherwise) {
    if (type.id != TYPE_NUMERIC) {
        return bound->integer;
    }
    Int128 scaled = 0;
    ScaledFit fit = numeric_to_scaled(&bound->string, type.scale, &scaled);
    return fit == SCALED_EXACT || fit == SCALED_FLOORED ? scaled : otherwise;
}

static bool may_have_key(const ColumnRange *range, const KeyFilter *keys, Arena *scratch) {
    if (keys->kind == KEY_FILTER_NONE) {
        return true;
    }
    if (keys->kind == KEY_FILTER_EMPTY || range->has_only_nulls) {
        return false;
    }
    if (!keys->has_bounds) {
        return true;
    }
    Bounds bounds = {range->has_minimum ? bound_as_key(&range->minimum, keys->type, INT128_MIN) : INT128_MIN,
                     range->has_maximum ? bound_as_key(&range->maximum, keys->type, INT128_MAX) : INT128_MAX};
    if (keys->kind == KEY_FILTER_BLOOM && bounds.minimum == bounds.maximum && keys->type.id != TYPE_NUMERIC) {
        Vector key = vector_constant(keys->type, &range->minimum, scratch);
        return key_filter_select(keys, &key, selection_all(1), scratch).count > 0;
    }
    return key_filter_overlaps(keys, bounds);
}

bool scan_may_match(const ScanRequest *request, const ColumnRange *ranges, Arena *scratch) {
    Stretch stretch = {.plan = request->plan, .ranges = ranges, .scratch = scratch};
    FOR_EACH (condition, request->plan->filters) {
        TRY(may_be(&stretch, condition, true));
    }
    FOR_EACH (filter, request->runtime_filters) {
        TRY(may_have_key(range_of_column(&stretch, filter->column), filter->keys, scratch));
    }
    return true;
}

static bool mentions(const Expression *expression, ColumnId column) {
    size_t count = expression->kind == EXPRESSION_IN ? 1 : expression->arguments.count;
    for (size_t index = 0; index < count; index++) {
        if (mentions(expression->arguments.items[index], column)) {
            return true;
        }
    }
    return expression->kind == EXPRESSION_COLUMN && expression->column == column;
}

bool scan_uses_range(const ScanRequest *request, size_t index, Arena *scratch) {
    ColumnId column = request->plan->columns.items[index].column;
    FOR_EACH (condition, request->plan->filters) {
        if (mentions(condition, column)) {
            return true;
        }
    }
    FOR_EACH (filter, request->runtime_filters) {
        if (filter->column == column) {
            return true;
        }
    }
    return false;
}
