#include "engine/operators/group_reader.h"

#include <stdlib.h>

#include "engine/vector/hash.h"

enum {
    SMALL_DIVISION_GROUPS = 1 << 14,
    LEAST_PART_ROWS = 1 << 13,
};

/* Up to a batch of one stretch's groups. */
typedef struct Slice {
    size_t table;
    size_t first;
    size_t count;
    Bounds own_keys; /* the leading keys that are found nowhere else; may be empty */
} Slice;

/* The groups of one table that have to be merged, by bucket. */
typedef struct SortedGroups {
    uint32_t *numbers;
    uint32_t starts[BUCKET_COUNT + 1];
} SortedGroups;

struct Division {
    const GroupShape *shape;
    Arena *arena;
    GroupTable **tables;
    size_t table_count;
    bool is_small;
    bool is_spilled; /* then its buckets are the partitions */

    ARRAY(Slice) slices;
    SortedGroups *sorted; /* per table; NULL if there is nothing to merge */
    Partition *partitions;
    size_t buckets_per_part;
    size_t part_count;
    atomic_size_t next_part;
    atomic_size_t next_slice;
};

/* Dividing. */

typedef struct Claim {
    size_t table;
    Stretch stretch; /* has no groups if it stands for waiting rows */
} Claim;

static int compare_claims(const void *left, const void *right) {
    Int128 first = ((const Claim *)left)->stretch.leading_keys.minimum;
    Int128 second = ((const Claim *)right)->stretch.leading_keys.minimum;
    return (first > second) - (first < second);
}

static int compare_slices(const void *left, const void *right) {
    size_t first = ((const Slice *)left)->first;
    size_t second = ((const Slice *)right)->first;
    return (first > second) - (first < second);
}

static bool is_empty(Bounds bounds) {
    return bounds.minimum > bounds.maximum;
}

/* In the order of their least keys, a stretch has to itself what lies above all before it and below the next.
 */
static void cut_slices(Division *division, Claim *claims, size_t count) {
    qsort(claims, count, sizeof *claims, compare_claims);
    Bounds unclaimed = layout_bounds(LAYOUT_INT64);
    for (size_t index = 0; index < count; index++) {
        Stretch stretch = claims[index].stretch;
        Bounds own = bounds_intersection(stretch.leading_keys, unclaimed);
        if (index + 1 < count) {
            own.maximum = LESSER(own.maximum, claims[index + 1].stretch.leading_keys.minimum - 1);
        }
        unclaimed.minimum = GREATER(unclaimed.minimum, stretch.leading_keys.maximum + 1);
        /* Picking out a few groups would cost more than merging them. */
        if (division->is_small ||
            2 * (own.maximum - own.minimum) < stretch.leading_keys.maximum - stretch.leading_keys.minimum) {
            own = (Bounds){1, 0};
        }
        for (size_t first = stretch.first; first < stretch.end; first += BATCH_ROWS) {
            ARRAY_PUSH(division->arena, &division->slices,
                       (Slice){.table = claims[index].table,
                               .first = first,
                               .count = LESSER(stretch.end - first, BATCH_ROWS),
                               .own_keys = own});
        }
    }
}

Division *division_create(Arena *arena, GroupTable **tables, size_t table_count, Error *error) {
    Division *division = NEW(arena, Division);
    *division =
        (Division){.shape = tables[0]->shape, .arena = arena, .tables = tables, .table_count = table_count};
    ARRAY(Claim) claims = {0};
    size_t group_count = 0;
    bool has_waiting_rows = false;
    for (size_t index = 0; index < table_count; index++) {
        GroupTable *table = tables[index];
        TRY(group_table_close(table, error));
        FOR_EACH (stretch, table->stretches) {
            ARRAY_PUSH(arena, &claims, (Claim){.table = index, .stretch = stretch});
        }
        if (table->backlog != NULL || table->scatter != NULL) {
            ARRAY_PUSH(arena, &claims, (Claim){.stretch.leading_keys = table->waiting_keys});
            has_waiting_rows = true;
        }
        division->is_spilled |= table->scatter != NULL;
        group_count += table->groups->count;
    }
    division->is_small = !has_waiting_rows && group_count < SMALL_DIVISION_GROUPS;
    division->sorted = claims.count == 1 ? NULL : NEW_ARRAY(arena, SortedGroups, table_count);
    cut_slices(division, claims.items, claims.count);
    /* A key's states are merged in the order in which they were made. */
    if (division->slices.count > 1) {
        qsort(division->slices.items, division->slices.count, sizeof(Slice), compare_slices);
    }
    return division;
}

bool division_is_small(const Division *division) {
    return division->is_small;
}

static RowRefs slice_groups(const Division *division, Slice slice, Arena *scratch) {
    return row_store_range(division->tables[slice.table]->groups, slice.first, slice.count, scratch);
}

/* The groups that need no merging. */
static Selection finished_groups(const Division *division, Slice slice, RowRefs groups, Arena *scratch) {
    if (division->sorted == NULL) {
        return groups.live;
    }
    if (is_empty(slice.own_keys)) {
        return selection_none(groups.live);
    }
    Vector key = rows_read(groups, 0, scratch);
    return vector_rows_within(&key, slice.own_keys, vector_valid_rows(&key, groups.live, scratch), scratch);
}

/* Writes the number and bucket of each group that needs merging, and returns their count. */
static size_t list_unfinished(const Division *division, Slice slice, uint32_t *numbers, uint8_t *buckets,
                              Arena *scratch) {
    const GroupShape *shape = division->shape;
    RowRefs groups = slice_groups(division, slice, scratch);
    groups.live = selection_without(groups.live, finished_groups(division, slice, groups, scratch), scratch);
    FOR_EACH_LIVE_ROW(groups.live, row, *numbers++ = (uint32_t)(slice.first + row));
    if (division->is_small || groups.live.count == 0) {
        memset(buckets, 0, groups.live.count);
        return groups.live.count;
    }
    const uint64_t *hashes = vectors_hash(rows_read_fields(groups, shape->key_count, scratch),
                                          shape->key_types, shape->key_count, groups.live, scratch);
    const size_t depth = division->tables[0]->depth;
    FOR_EACH_LIVE_ROW(groups.live, row,
                      *buckets++ =
                          division->is_spilled ? partition_of(hashes[row], depth) : bucket_of(hashes[row]));
    return groups.live.count;
}

static MUST_USE bool sort_groups(Division *division, size_t index, Arena *arena, Error *error) {
    GroupTable *table = division->tables[index];
    uint32_t *numbers = budget_alloc(table->budget, arena, table->groups->count * sizeof *numbers, error);
    TRY(numbers);
    uint8_t *buckets = budget_alloc(table->budget, arena, table->groups->count, error);
    TRY(buckets);
    Arena *scratch = arena_create_child(arena);
    size_t count = 0;
    FOR_EACH (slice, division->slices) {
        if (slice.table == index) {
            TRY(cancel_check(division->shape->context->cancel, error));
            count += list_unfinished(division, slice, numbers + count, buckets + count, scratch);
            arena_reset(scratch);
        }
    }
    SortedGroups *sorted = &division->sorted[index];
    TRY(sorted->numbers = budget_alloc(table->budget, table->arena, count * sizeof *numbers, error));
    buckets_sort(buckets, count, sorted->starts, sorted->numbers);
    for (size_t at = 0; at < count; at++) {
        sorted->numbers[at] = numbers[sorted->numbers[at]];
    }
    return true;
}

bool division_sort_table(Division *division, size_t index, Arena *scratch, Error *error) {
    GroupTable *table = division->tables[index];
    TRY(!division->is_spilled || group_table_spill(table, error));
    TRY(table->backlog == NULL || backlog_seal(table->backlog, error));
    return division->sorted == NULL || sort_groups(division, index, scratch, error);
}

bool division_complete(Division *division, Error *error) {
    if (division->is_spilled) {
        division->partitions = NEW_ARRAY(division->arena, Partition, PARTITION_COUNT);
        for (size_t index = 0; index < division->table_count; index++) {
            TRY(scatter_finish(division->tables[index]->scatter, division->partitions, division->arena,
                               error));
        }
        division->buckets_per_part = 1;
        division->part_count = PARTITION_COUNT;
    } else if (division->sorted != NULL) {
        size_t row_count = 0;
        for (size_t index = 0; index < division->table_count; index++) {
            row_count +=
                division->sorted[index].starts[BUCKET_COUNT] + division->tables[index]->deferred_rows;
        }
        size_t wanted_parts = division->is_small ? 1 : (size_t)1 << bit_width(row_count / LEAST_PART_ROWS);
        division->part_count = LESSER(wanted_parts, BUCKET_COUNT);
        division->buckets_per_part = BUCKET_COUNT / division->part_count;
    }
    return true;
}

/* Reading. */

struct GroupReader {
    Division *division;
    Arena *arena; /* holds the present part */
    size_t last_part_groups;

    GroupTable *part;    /* NULL between parts */
    size_t next_group;   /* to give */
    GroupReader *nested; /* gives the part's groups instead, if it spilled */
};

GroupReader *group_reader_create(Arena *arena, Division *division) {
    GroupReader *reader = NEW(arena, GroupReader);
    *reader = (GroupReader){.division = division, .arena = arena_create_child(arena)};
    return reader;
}

/* Between two batches of a part's work. */
static MUST_USE bool carry_on(const GroupTable *part, Arena *scratch, Error *error) {
    arena_reset(scratch);
    return cancel_check(part->shape->context->cancel, error);
}

static MUST_USE bool merge_groups(const Division *division, size_t index, BacklogCursor buckets,
                                  GroupTable *part, Arena *scratch, Error *error) {
    const SortedGroups *sorted = &division->sorted[index];
    size_t end = sorted->starts[buckets.end_bucket];
    for (size_t at = sorted->starts[buckets.first_bucket]; at < end; at += BATCH_ROWS) {
        TRY(group_table_merge(part, division->tables[index], sorted->numbers + at,
                              LESSER(end - at, BATCH_ROWS), scratch, error) &&
            carry_on(part, scratch, error));
    }
    return true;
}

static MUST_USE bool replay_backlog(const Backlog *backlog, BacklogCursor cursor, GroupTable *part,
                                    Arena *scratch, Error *error) {
    Vector *inputs = NEW_RAW_ARRAY(part->arena, Vector, part->shape->input_count);
    for (size_t count; (count = backlog_read(backlog, &cursor, inputs, scratch)) > 0;) {
        TRY(group_table_replay(part, inputs, selection_all(count), scratch, error) &&
            carry_on(part, scratch, error));
    }
    return true;
}

static MUST_USE bool replay_partition(const Partition *partition, GroupTable *part, Arena *scratch,
                                      Error *error) {
    FOR_EACH (piece, partition->pieces) {
        const Vector *inputs =
            piece_read(piece, part->shape->input_count, part->shape->context->budget, scratch, error);
        TRY(inputs != NULL &&
            group_table_replay(part, inputs, selection_all(piece.row_count), scratch, error) &&
            carry_on(part, scratch, error));
    }
    return true;
}

static MUST_USE bool fill_part(const Division *division, size_t number, GroupTable *part, Error *error) {
    Arena *scratch = arena_create_child(part->arena);
    BacklogCursor buckets = {.first_bucket = number * division->buckets_per_part,
                             .end_bucket = (number + 1) * division->buckets_per_part};
    for (size_t index = 0; index < division->table_count; index++) {
        TRY(merge_groups(division, index, buckets, part, scratch, error));
    }
    for (size_t index = 0; index < division->table_count; index++) {
        const Backlog *backlog = division->tables[index]->backlog;
        TRY(backlog == NULL || replay_backlog(backlog, buckets, part, scratch, error));
    }
    return !division->is_spilled || replay_partition(&division->partitions[number], part, scratch, error);
}

static MUST_USE bool open_part(GroupReader *reader, size_t number, Arena *scratch, Error *error) {
    const Division *division = reader->division;
    Budget *budget = budget_create_child(division->shape->context->budget, reader->arena);
    reader->part = group_table_create(reader->arena, division->shape, budget, division->tables[0]->depth + 1);
    reader->next_group = 0;
    /* Hashing makes the parts alike. */
    key_table_expect_stored(reader->part->keys, reader->last_part_groups);
    TRY(fill_part(division, number, reader->part, error));
    reader->last_part_groups = reader->part->groups->count;
    if (reader->part->scatter == NULL) {
        return group_table_close(reader->part, error);
    }
    reader->last_part_groups = 0;
    Division *divided = division_create(reader->arena, &reader->part, 1, error);
    TRY(divided);
    reader->nested = group_reader_create(reader->arena, divided);
    return division_sort_table(divided, 0, scratch, error) && division_complete(divided, error);
}

static MUST_USE bool read_part(GroupReader *reader, Arena *scratch, GroupPage *page, Error *error) {
    if (reader->nested != NULL) {
        return group_reader_next(reader->nested, scratch, page, error);
    }
    const RowStore *groups = reader->part->groups;
    size_t count = LESSER(groups->count - reader->next_group, BATCH_ROWS);
    if (count > 0) {
        *page = (GroupPage){reader->part, row_store_range(groups, reader->next_group, count, scratch)};
        reader->next_group += count;
    }
    return true;
}

static GroupPage read_slice(Division *division, Arena *scratch) {
    for (size_t at; (at = atomic_fetch_add(&division->next_slice, 1)) < division->slices.count;) {
        Slice slice = division->slices.items[at];
        if (division->sorted == NULL || !is_empty(slice.own_keys)) {
            RowRefs groups = slice_groups(division, slice, scratch);
            groups.live = finished_groups(division, slice, groups, scratch);
            return (GroupPage){division->tables[slice.table], groups};
        }
    }
    return (GroupPage){0};
}

bool group_reader_next(GroupReader *reader, Arena *scratch, GroupPage *page, Error *error) {
    *page = (GroupPage){0};
    for (;;) {
        if (reader->part != NULL) {
            TRY(read_part(reader, scratch, page, error));
            if (page->table != NULL) {
                return true;
            }
            arena_reset(reader->arena);
            reader->part = NULL;
            reader->nested = NULL;
        }
        size_t number = atomic_fetch_add(&reader->division->next_part, 1);
        if (number >= reader->division->part_count) {
            *page = read_slice(reader->division, scratch);
            return true;
        }
        TRY(open_part(reader, number, scratch, error));
    }
}
