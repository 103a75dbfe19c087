#include "connectors/sql/key_choice.h"

#include <math.h>

#include "connectors/sql/key_bitmap.h"
#include "engine/operators/key_list.h"
#include "engine/plan/remote_cost.h"

enum {
    KEY_LIMIT = 250000,
    /* So few keys cost nothing to speak of, and are sent whatever the estimates say. */
    FREE_KEYS = 32,
    RANGE_LIMIT = 8,
    /* Of the strings in one query, and in all. Some sources take no more than a megabyte of SQL, in which
     * a string may stand twice, and in hexadecimal. */
    BATCH_BYTES = 192 * 1024,
    KEY_BYTES_LIMIT = 8 * 1024 * 1024,
};
/* Looking keys up is shared out among links, for as long as one more link saves this much. */
static const double LEAST_LINK_GAIN_NANOSECONDS = 8e6;
/* A condition that keeps more of the rows saves less than the estimates may be off by. */
static const double USEFUL_SHARE = 0.8;

#define NO_CHOICE ((KeyChoice){.saving.nanoseconds = -INFINITY})

typedef ARRAY(Bounds) RangeList;

static const Dialect *dialect_of(const KeyQuestion *question) {
    return fragment_first_table(question->targets.items[0].scan)->definition->dialect;
}

static Type type_of(KeyTarget target) {
    return target.scan->scan.table->columns[target.position].type;
}

static Saving estimate(const KeyQuestion *question, Restriction restriction) {
    return restriction_saving(question->cost, question->targets, question->fragment->kind == PLAN_SCAN,
                              restriction);
}

static Restriction restriction_of_list(const KeyQuestion *question, double key_count) {
    return (Restriction){.delivery = KEYS_IN_LISTS,
                         .piece_count = key_count,
                         .query_count =
                             ceil(key_count / (double)GREATER(dialect_of(question)->list_limit, 1)),
                         .share = share_of_keys(question->targets, key_count)};
}

bool key_choice_is_promising(KeyQuestion question, double key_estimate) {
    Restriction list = restriction_of_list(&question, fmax(key_estimate, 1));
    Restriction range = {.delivery = KEYS_IN_RANGES, .piece_count = 1, .query_count = 1, .share = list.share};
    Restriction likely = key_estimate <= KEY_LIMIT ? list : range;
    bool is_worth_a_wait =
        question.cost.is_guess || estimate(&question, likely).nanoseconds > question.cost.speed.round_trip;
    return question.ignores_costs || (likely.share <= USEFUL_SHARE && is_worth_a_wait);
}

/* Writing conditions. */

/* In the column's own type, or a source might not hash the list or use its index. */
static const Expression *constant_for(const KeyQuestion *question, KeyTarget target, Value key,
                                      Arena *arena) {
    TypeId id = type_is_integer(question->filter->type.id) ? type_of(target).id : question->filter->type.id;
    return expression_constant(arena, type_plain(id), key);
}

static const Expression *test_for_list(const KeyQuestion *question, KeyTarget target, KeyList keys,
                                       Arena *arena) {
    ExpressionList operands = {0};
    ARRAY_PUSH(arena, &operands, expression_column(arena, target.column, type_of(target)));
    FOR_EACH (key, keys) {
        ARRAY_PUSH(arena, &operands, constant_for(question, target, key, arena));
    }
    return keys.count == 1 ? expression_compare(arena, COMPARE_EQUAL, operands.items[0], operands.items[1])
                           : expression_create(arena, EXPRESSION_IN, type_plain(TYPE_BOOLEAN), operands.items,
                                               operands.count);
}

static const Expression *test_for_ranges(const KeyQuestion *question, KeyTarget target, RangeList ranges,
                                         Arena *arena) {
    const Expression *column = expression_column(arena, target.column, type_of(target));
    Bounds whole = layout_bounds(type_info(type_of(target).id)->layout);
    ExpressionList terms = {0};
    FOR_EACH (range, ranges) {
        ExpressionList ends = {0};
        if (range.minimum > whole.minimum) {
            const Expression *least = constant_for(question, target, value_integer(range.minimum), arena);
            ARRAY_PUSH(arena, &ends, expression_compare(arena, COMPARE_GREATER_OR_EQUAL, column, least));
        }
        if (range.maximum < whole.maximum) {
            const Expression *greatest = constant_for(question, target, value_integer(range.maximum), arena);
            ARRAY_PUSH(arena, &ends, expression_compare(arena, COMPARE_LESS_OR_EQUAL, column, greatest));
        }
        ARRAY_PUSH(arena, &terms, expression_and(arena, ends));
    }
    return expression_or(arena, terms);
}

static MUST_USE bool add_test(KeyTarget target, const Expression *test, Fidelity needed, Arena *arena,
                              ScanConditionList *batch) {
    Verdict verdict = fragment_judge_condition(target.scan, test, arena);
    if (verdict.fidelity != FIDELITY_NONE) {
        ARRAY_PUSH(arena, batch, (ScanCondition){target.scan, verdict.sent});
    }
    return verdict.fidelity >= needed || target.is_echo;
}

/* Lists. */

static size_t bytes_of(const KeyQuestion *question, const Value *key) {
    return type_info(question->filter->type.id)->layout == LAYOUT_STRING ? key->string.length : 0;
}

static size_t total_bytes(const KeyQuestion *question, KeyList keys) {
    size_t bytes = 0;
    FOR_EACH (key, keys) {
        bytes += bytes_of(question, &key);
    }
    return bytes;
}

static KeyChoice consider_lists(const KeyQuestion *question, KeyList keys) {
    Restriction restriction = restriction_of_list(question, (double)keys.count);
    size_t bytes = total_bytes(question, keys);
    restriction.query_count = fmax(restriction.query_count, ceil((double)bytes / BATCH_BYTES));
    if (bytes > KEY_BYTES_LIMIT || (restriction.query_count > 1 && !question->allows_batches)) {
        return NO_CHOICE;
    }
    return (KeyChoice){
        .key_count = keys.count, .restriction = restriction, .saving = estimate(question, restriction)};
}

static size_t count_parallel_batches(const KeyQuestion *question, const KeyChoice *choice) {
    if (!question->allows_batches || !choice->saving.uses_index) {
        return 1;
    }
    Restriction shared_out = choice->restriction;
    shared_out.query_count = (double)question->link_count;
    double repeated = choice->saving.nanoseconds - estimate(question, shared_out).nanoseconds;
    double least_gain = fmax(LEAST_LINK_GAIN_NANOSECONDS, repeated);
    size_t count = 1;
    while (count < question->link_count &&
           choice->saving.remaining / (double)(count * (count + 1)) > least_gain) {
        count++;
    }
    return count;
}

/* The longest start of `keys` that one query takes. */
static KeyList take_batch(const KeyQuestion *question, KeyList keys, size_t size) {
    KeyList batch = {.items = keys.items, .count = 1};
    size_t bytes = bytes_of(question, keys.items);
    while (batch.count < LESSER(size, keys.count) &&
           (bytes += bytes_of(question, &keys.items[batch.count])) <= BATCH_BYTES) {
        batch.count++;
    }
    return batch;
}

static MUST_USE bool write_lists(const KeyQuestion *question, KeyList keys, size_t batch_count, Arena *arena,
                                 KeyChoice *choice) {
    size_t size = (keys.count + batch_count - 1) / batch_count;
    choice->batches.count = 0;
    for (KeyList rest = keys; rest.count > 0;) {
        KeyList batch = take_batch(question, rest, size);
        TRY(question->allows_batches || batch.count == keys.count);
        Fidelity needed = batch.count == keys.count ? FIDELITY_SUPERSET : FIDELITY_EXACT;
        ScanConditionList conditions = {0};
        FOR_EACH (target, question->targets) {
            TRY(bytes_of(question, batch.items) <= BATCH_BYTES &&
                add_test(target, test_for_list(question, target, batch, arena), needed, arena, &conditions));
        }
        ARRAY_PUSH(arena, &choice->batches, conditions);
        rest = (KeyList){.items = rest.items + batch.count, .count = rest.count - batch.count};
    }
    choice->piece_count = choice->batches.count;
    return true;
}

static MUST_USE bool send_lists(const KeyQuestion *question, KeyList keys, Arena *arena, KeyChoice *choice) {
    size_t least = (size_t)choice->restriction.query_count;
    size_t parallel = count_parallel_batches(question, choice);
    return (parallel > least && write_lists(question, keys, parallel, arena, choice)) ||
           write_lists(question, keys, least, arena, choice);
}

/* Ranges. */

/* Parts the keys wherever a gap is a good share of their whole span. */
static RangeList cut_ranges(KeyList keys, Arena *arena) {
    Int128 wide_gap = (keys.items[keys.count - 1].integer - keys.items[0].integer) / RANGE_LIMIT + 1;
    RangeList ranges = {0};
    FOR_EACH (key, keys) {
        if (ranges.count == 0 || key.integer - ranges.items[ranges.count - 1].maximum > wide_gap) {
            ARRAY_PUSH(arena, &ranges, (Bounds){.minimum = key.integer});
        }
        ranges.items[ranges.count - 1].maximum = key.integer;
    }
    return ranges;
}

static KeyChoice consider_ranges(const KeyQuestion *question, RangeList ranges, size_t key_count) {
    if (ranges.count == 0) {
        return NO_CHOICE;
    }
    double width = 0;
    FOR_EACH (range, ranges) {
        width += width_of_range(question->targets, range);
    }
    Restriction restriction = {.delivery = KEYS_IN_RANGES,
                               .piece_count = (double)ranges.count,
                               .query_count = 1,
                               .share = fmax(share_of_ranges(question->targets, width),
                                             share_of_keys(question->targets, (double)key_count))};
    return (KeyChoice){
        .piece_count = ranges.count, .restriction = restriction, .saving = estimate(question, restriction)};
}

static MUST_USE bool send_ranges(const KeyQuestion *question, RangeList ranges, Arena *arena,
                                 KeyChoice *choice) {
    ScanConditionList conditions = {0};
    FOR_EACH (target, question->targets) {
        TRY(add_test(target, test_for_ranges(question, target, ranges, arena), FIDELITY_SUPERSET, arena,
                     &conditions));
    }
    ARRAY_PUSH(arena, &choice->batches, conditions);
    return true;
}

/* Bitmaps. */

static KeyChoice consider_bitmap(const KeyQuestion *question) {
    const KeyFilter *filter = question->filter;
    size_t bytes = key_bitmap_bytes(filter);
    if (bytes == 0 || !dialect_of(question)->has_postgres_values) {
        return NO_CHOICE;
    }
    size_t count = bitset_count((Bitset){.words = filter->words, .word_count = filter->word_count});
    double width = width_of_range(question->targets, filter->bounds);
    Restriction restriction = {.delivery = KEYS_IN_BITMAP,
                               .piece_count = 1,
                               .query_count = 1,
                               .share = share_of_keys(question->targets, (double)count),
                               .bitmap_bytes = (double)bytes,
                               .bitmap_extent = share_of_ranges(question->targets, width)};
    restriction.bitmap_extent = fmax(restriction.bitmap_extent, restriction.share);
    return (KeyChoice){
        .key_count = count, .restriction = restriction, .saving = estimate(question, restriction)};
}

/* Its ends go beside it where an index can find what lies between them. */
static MUST_USE bool send_bitmap(const KeyQuestion *question, RangeList ranges, Arena *arena,
                                 KeyChoice *choice) {
    ScanConditionList conditions = {0};
    FOR_EACH (target, question->targets) {
        const Expression *column = expression_column(arena, target.column, type_of(target));
        TRY(!choice->saving.uses_index || add_test(target, test_for_ranges(question, target, ranges, arena),
                                                   FIDELITY_SUPERSET, arena, &conditions));
        TRY(add_test(target, key_bitmap_test(question->filter, column, arena), FIDELITY_SUPERSET, arena,
                     &conditions));
    }
    ARRAY_PUSH(arena, &choice->batches, conditions);
    return true;
}

/* Choosing. */

/* A bitmap is so cheap that little is lost if the estimates are wrong. */
static bool pays(const KeyQuestion *question, const KeyChoice *choice) {
    Restriction restriction = choice->restriction;
    bool is_useful = restriction.share <= USEFUL_SHARE || restriction.delivery == KEYS_IN_BITMAP;
    return restriction.delivery != KEYS_NOT_SENT &&
           ((choice->saving.nanoseconds > 0 && is_useful) || question->ignores_costs);
}

static bool is_better(const KeyQuestion *question, const KeyChoice *choice, const KeyChoice *other) {
    return pays(question, choice) && choice->saving.nanoseconds > other->saving.nanoseconds;
}

/* Then a bitmap drops much more than they do, though one stray value in the statistics can hide that. */
static bool are_sparse(RangeList ranges, size_t key_count) {
    Int128 width = 0;
    FOR_EACH (range, ranges) {
        width += range.maximum - range.minimum + 1;
    }
    return width > 2 * (Int128)key_count;
}

/* An integer that the column's type cannot hold matches nothing. */
static Bounds holdable_integers(const KeyQuestion *question) {
    TypeId id = type_of(question->targets.items[0]).id;
    return layout_bounds(type_is_integer(id) ? type_info(id)->layout : LAYOUT_INT128);
}

static KeyList keep_holdable(const KeyQuestion *question, KeyList keys) {
    Bounds holdable = holdable_integers(question);
    KeyList kept = {.items = keys.items};
    FOR_EACH (key, keys) {
        if (!type_is_integer(question->filter->type.id) ||
            bounds_contain(holdable, (Bounds){key.integer, key.integer})) {
            kept.items[kept.count++] = key;
        }
    }
    return kept;
}

/* Listing more keys than this would take longer than the whole fragment does. */
static size_t affordable_keys(const KeyQuestion *question) {
    const FragmentCost *cost = &question->cost;
    double count = (cost->reading + cost->sending) / remote_cost_of_steps(cost->speed, REMOTE_STEP_KEY, 1);
    return (size_t)fmin(count + BATCH_ROWS, KEY_LIMIT);
}

/* What is known of the keys. There are ranges for integers and times, and a list unless it is too long. */
typedef struct KeyForms {
    KeyList list;
    RangeList ranges;
} KeyForms;

/* False if no key can match. */
static bool find_forms(const KeyQuestion *question, Arena *arena, KeyForms *forms) {
    bool wants_ranges = key_type_has_ranges(question->filter->type.id);
    Bounds extremes;
    if (key_filter_list(question->filter, affordable_keys(question), arena, &forms->list)) {
        forms->list = keep_holdable(question, forms->list);
        TRY(forms->list.count > 0);
        forms->ranges = wants_ranges ? cut_ranges(forms->list, arena) : (RangeList){0};
    } else if (wants_ranges && key_filter_extremes(question->filter, &extremes)) {
        extremes = bounds_intersection(extremes, holdable_integers(question));
        TRY(extremes.minimum <= extremes.maximum);
        ARRAY_PUSH(arena, &forms->ranges, extremes);
    }
    return true;
}

KeyChoice key_choice_make(KeyQuestion question, Arena *arena) {
    KeyForms forms = {0};
    if (!find_forms(&question, arena, &forms)) {
        return (KeyChoice){.restriction.delivery = KEYS_NONE_FOUND};
    }
    KeyChoice by_lists = forms.list.count > 0 ? consider_lists(&question, forms.list) : NO_CHOICE;
    KeyChoice by_ranges = consider_ranges(&question, forms.ranges, forms.list.count);
    KeyChoice by_bitmap = consider_bitmap(&question);
    bool is_free = forms.list.count <= FREE_KEYS && by_lists.restriction.query_count == 1;
    bool prefers_lists =
        is_better(&question, &by_lists, &by_ranges) && is_better(&question, &by_lists, &by_bitmap);
    if ((is_free || prefers_lists) && send_lists(&question, forms.list, arena, &by_lists)) {
        return by_lists;
    }
    bool has_gaps = pays(&question, &by_bitmap) && are_sparse(forms.ranges, by_bitmap.key_count);
    if ((has_gaps || is_better(&question, &by_bitmap, &by_ranges)) &&
        send_bitmap(&question, forms.ranges, arena, &by_bitmap)) {
        return by_bitmap;
    }
    /* An inequality's bound is free too, and what it keeps is hard to tell from old statistics. */
    bool is_bound = question.filter->values == NULL && forms.ranges.count > 0;
    return (is_bound || pays(&question, &by_ranges)) &&
                   send_ranges(&question, forms.ranges, arena, &by_ranges)
               ? by_ranges
               : (KeyChoice){0};
}
