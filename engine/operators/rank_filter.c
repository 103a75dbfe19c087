#include "engine/operators/rank_filter.h"

#include "base/endian.h"
#include "engine/operators/key_table.h"
#include "engine/vector/compare.h"

enum {
    WIDEST_LIMIT = 4096,
    WIDEST_DENSE_LIMIT = 128,
    ROWS_TO_JUDGE_BY = 128 * BATCH_ROWS,
};

struct RankFilter {
    ColumnList partition;
    SortKey key;
    Type type;
    RankLimit limit;
    Budget *budget;
    Arena *arena;         /* of the next two */
    KeyTable *partitions; /* NULL if there is just one */
    /* For each partition the best words, as a heap with the worst on top; NULL once it has given up. */
    Block *heaps;
    size_t heap_count;
    size_t rows_seen;
    size_t rows_passed;
};

RankFilter *rank_filter_create(Arena *arena, Workshop workshop, ColumnList partition, SortKey key,
                               RankLimit limit) {
    TRY(limit.rank > 0 && limit.rank <= (limit.is_dense ? WIDEST_DENSE_LIMIT : WIDEST_LIMIT));
    RankFilter *filter = NEW(arena, RankFilter);
    *filter = (RankFilter){.partition = partition,
                           .key = key,
                           .type = query_column_type(workshop.query, key.column),
                           .limit = limit,
                           .budget = budget_create_child(workshop.context->budget, arena),
                           .arena = arena_create_child(arena)};
    filter->heaps = block_create(filter->arena);
    if (partition.count > 0) {
        Type *types = NEW_ARRAY(arena, Type, partition.count);
        FOR_EACH (column, partition) {
            types[column_at] = query_column_type(workshop.query, column);
        }
        filter->partitions = key_table_create(
            filter->arena, row_layout_create(arena, types, partition.count, 0), filter->budget);
    }
    return filter;
}

static uint64_t string_word(const StringView *string) {
    uint64_t word = load_big64(string_data(string));
    return string->length >= 8 ? word : word & ~(UINT64_MAX >> 8 * string->length);
}

static uint64_t integer_word(Int128 integer) {
    return (uint64_t)LESSER(GREATER(integer, INT64_MIN), INT64_MAX) ^ (uint64_t)INT64_MIN;
}

/* Returns the rows that got a word: all but the numerics that their scale does not hold. */
static Selection make_words(const RankFilter *filter, const Vector *values, Selection live, Arena *scratch,
                            uint64_t *words) {
    Selection valid = vector_valid_rows(values, live, scratch);
    Selection nulls = selection_without(live, valid, scratch);
    FOR_EACH_LIVE_ROW(nulls, row, words[row] = filter->key.nulls_first ? 0 : UINT64_MAX);
    Vector keys;
    if (filter->type.id == TYPE_NUMERIC && filter->type.scale != UNKNOWN_SCALE) {
        Selection fitting = vector_to_scaled(values, filter->type.scale, valid, scratch, &keys);
        live = selection_without(live, selection_without(valid, fitting, scratch), scratch);
        valid = fitting;
        keys = vector_decode(&keys, valid, scratch);
    } else {
        keys = vector_keys(values, valid, scratch);
    }
    const uint64_t flip = filter->key.is_descending ? UINT64_MAX : 0;
    if (keys.layout == LAYOUT_STRING) {
        FOR_EACH_LIVE_ROW(valid, row, words[row] = string_word(vector_string(&keys, row)) ^ flip);
    } else {
        FOR_EACH_LIVE_ROW(valid, row, words[row] = integer_word(vector_integer(&keys, row)) ^ flip);
    }
    return live;
}

/* Puts the word in the place of the heap's worst. */
static void admit(uint64_t *heap, RankLimit limit, uint64_t word) {
    for (size_t at = 0; limit.is_dense && at < limit.rank; at++) {
        if (heap[at] == word) {
            return;
        }
    }
    size_t place = 0;
    for (size_t child = 1; child < limit.rank; place = child, child = 2 * child + 1) {
        child += child + 1 < limit.rank && heap[child + 1] > heap[child];
        if (heap[child] <= word) {
            break;
        }
        heap[place] = heap[child];
    }
    heap[place] = word;
}

static MUST_USE const uint32_t *find_partitions(RankFilter *filter, Batch *batch, Error *error) {
    if (filter->partitions == NULL) {
        return NEW_ARRAY(batch->scratch, uint32_t, batch->live.extent);
    }
    Vector *keys = NEW_RAW_ARRAY(batch->scratch, Vector, filter->partition.count);
    TRY(batch_get_all(batch, filter->partition.items, filter->partition.count, keys, error));
    return key_table_insert(filter->partitions, keys, batch->live, batch->scratch, error);
}

/* Gives new partitions heaps that any word gets into, or else gives up. */
static MUST_USE bool grow_heaps(RankFilter *filter, Error *error) {
    size_t count = filter->partitions == NULL ? 1 : key_table_rows(filter->partitions)->count;
    size_t kept = filter->heap_count * filter->limit.rank * sizeof(uint64_t);
    size_t size = count * filter->limit.rank * sizeof(uint64_t);
    size_t held = budget_used_bytes(filter->budget);
    if ((filter->rows_seen >= ROWS_TO_JUDGE_BY && filter->rows_passed > filter->rows_seen / 4 * 3) ||
        budget_should_spill(filter->budget, held, 8 * (held + size))) {
        arena_reset(filter->arena);
        filter->heaps = NULL;
        return true;
    }
    TRY(block_reserve(filter->heaps, filter->budget, size, kept, error));
    memset((char *)filter->heaps->data + kept, UINT8_MAX, size - kept);
    filter->heap_count = count;
    return true;
}

static Selection find_losers(const RankFilter *filter, const uint64_t *words, const uint32_t *partitions,
                             Selection rows, Arena *scratch) {
    uint64_t *heaps = filter->heaps->data;
    const RankLimit limit = filter->limit;
    /* Rows often come in order. From the better end, few of them disturb a heap. */
    bool is_backward = words[selection_row(rows, rows.count - 1)] < words[selection_row(rows, 0)];
    for (size_t at = 0; at < rows.count; at++) {
        size_t row = selection_row(rows, is_backward ? rows.count - 1 - at : at);
        uint64_t *heap = heaps + partitions[row] * limit.rank;
        if (words[row] < heap[0]) {
            admit(heap, limit, words[row]);
        }
    }
    uint16_t *losers = selection_allocate(scratch, rows.count);
    size_t count = 0;
    FOR_EACH_LIVE_ROW(rows, row, losers[count] = (uint16_t)row,
                      count += words[row] > heaps[partitions[row] * limit.rank]);
    return selection_of(rows, losers, count);
}

bool rank_filter_apply(RankFilter *filter, Batch *batch, Error *error) {
    if (filter->heaps == NULL) {
        return true;
    }
    Arena *scratch = batch->scratch;
    const uint32_t *partitions = find_partitions(filter, batch, error);
    const Vector *values = partitions == NULL ? NULL : batch_get(batch, filter->key.column, error);
    TRY(values != NULL && grow_heaps(filter, error));
    uint64_t *words = NEW_RAW_ARRAY(scratch, uint64_t, batch->live.extent);
    Selection judged = make_words(filter, values, batch->live, scratch, words);
    if (filter->heaps != NULL && judged.count > 0) {
        filter->rows_seen += batch->live.count;
        batch->live =
            selection_without(batch->live, find_losers(filter, words, partitions, judged, scratch), scratch);
        filter->rows_passed += batch->live.count;
    }
    return true;
}
