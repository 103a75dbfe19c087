#include "engine/operators/group_reader.h"

#include <stdlib.h>

enum {
    SMALL_DIVISION_GROUPS = 1 << 14,
    LEAST_PART_ROWS = 1 << 13,
    SLICES_PER_JOB = 64,
};

/* Up to a batch of one stretch's groups. */
typedef struct Slice {
    size_t table;
    size_t first;
    size_t count;
    Bounds own_keys; /* the leading keys that are found nowhere else; may be empty */
} Slice;

/* Of some slices of one table, the groups that have to be merged, by bucket. One job sorts them. */
typedef struct SortedGroups {
    const Slice *slices;
    size_t slice_count;
    Block *numbers;
    uint32_t starts[BUCKET_COUNT + 1];
} SortedGroups;

struct Division {
    const GroupShape *shape;
    Arena *arena;
    GroupTable **tables;
    size_t table_count;
    bool is_small;
    bool is_spilled;     /* then its parts are the partitions */
    bool is_one_stretch; /* and no row waits, so there is nothing to merge */

    ARRAY(Slice) slices;
    ARRAY(SortedGroups *) sorted;
    Partition *partitions;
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
    const Slice *first = left;
    const Slice *second = right;
    if (first->table != second->table) {
        return first->table < second->table ? -1 : 1;
    }
    return (first->first > second->first) - (first->first < second->first);
}

static bool is_empty(Bounds bounds) {
    return bounds.minimum > bounds.maximum;
}

/* In the order of their least keys, a stretch has to itself what lies above all before it and below the next.
 */
static void cut_slices(Division *division, Claim *claims, size_t count) {
    assert(claims != NULL);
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

static void plan_jobs(Division *division) {
    /* A key's states are merged in the order in which they were made. */
    if (division->slices.count > 1) {
        qsort(division->slices.items, division->slices.count, sizeof(Slice), compare_slices);
    }
    SortedGroups *sorted = NULL;
    for (size_t index = 0; index < division->slices.count; index++) {
        const Slice *slice = &division->slices.items[index];
        if (sorted == NULL || sorted->slices->table != slice->table ||
            sorted->slice_count == SLICES_PER_JOB) {
            sorted = NEW(division->arena, SortedGroups);
            sorted->slices = slice;
            sorted->numbers = block_create(division->arena);
            ARRAY_PUSH(division->arena, &division->sorted, sorted);
        }
        sorted->slice_count++;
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
    division->is_one_stretch = claims.count == 1;
    cut_slices(division, claims.items, claims.count);
    if (!division->is_one_stretch) {
        plan_jobs(division);
    }
    return division;
}

size_t division_job_count(const Division *division) {
    return division->sorted.count;
}

bool division_is_small(const Division *division) {
    return division->is_small;
}

static RowRefs slice_groups(const Division *division, Slice slice, Arena *scratch) {
    return row_store_range(division->tables[slice.table]->groups, slice.first, slice.count, scratch);
}

/* The groups that need no merging. */
static Selection finished_groups(const Division *division, Slice slice, RowRefs groups, Arena *scratch) {
    if (division->is_one_stretch) {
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
    RowRefs groups = slice_groups(division, slice, scratch);
    groups.live = selection_without(groups.live, finished_groups(division, slice, groups, scratch), scratch);
    FOR_EACH_LIVE_ROW(groups.live, row, *numbers++ = (uint32_t)(slice.first + row));
    if (division->is_small || groups.live.count == 0) {
        memset(buckets, 0, groups.live.count);
        return groups.live.count;
    }
    const Vector *keys = rows_read_fields(groups, division->shape->key_count, scratch);
    group_table_find_buckets(division->tables[slice.table], keys, groups.live, buckets, scratch);
    return groups.live.count;
}

static MUST_USE bool sort_groups(const Division *division, SortedGroups *sorted, Arena *arena, Error *error) {
    Budget *budget = division->shape->context->budget;
    size_t count = 0;
    for (size_t index = 0; index < sorted->slice_count; index++) {
        count += sorted->slices[index].count;
    }
    uint32_t *numbers = budget_alloc(budget, arena, count * (sizeof(uint32_t) + sizeof(uint8_t)), error);
    TRY(numbers);
    uint8_t *buckets = (uint8_t *)(numbers + count);
    Arena *scratch = arena_create_child(arena);
    count = 0;
    for (size_t index = 0; index < sorted->slice_count; index++) {
        count += list_unfinished(division, sorted->slices[index], numbers + count, buckets + count, scratch);
        arena_reset(scratch);
    }
    TRY(block_reserve(sorted->numbers, budget, count * sizeof *numbers, 0, error));
    uint32_t *order = sorted->numbers->data;
    buckets_sort(buckets, count, sorted->starts, order);
    for (size_t at = 0; at < count; at++) {
        order[at] = numbers[order[at]];
    }
    return true;
}

bool division_run_job(Division *division, size_t job, Error *error) {
    Arena *arena = arena_create();
    bool succeeded = sort_groups(division, division->sorted.items[job], arena, error);
    arena_destroy(arena);
    return succeeded;
}

static size_t choose_part_count(const Division *division) {
    if (division->is_spilled || division->is_small) {
        return division->is_spilled ? PARTITION_COUNT : 1;
    }
    size_t row_count = 0;
    FOR_EACH (sorted, division->sorted) {
        row_count += sorted->starts[BUCKET_COUNT];
    }
    for (size_t index = 0; index < division->table_count; index++) {
        row_count += division->tables[index]->deferred_rows;
    }
    return LESSER((size_t)1 << bit_width(row_count / LEAST_PART_ROWS), BUCKET_COUNT);
}

bool division_complete(Division *division, Error *error) {
    division->part_count = division->is_one_stretch ? 0 : choose_part_count(division);
    if (division->is_spilled) {
        division->partitions = NEW_ARRAY(division->arena, Partition, PARTITION_COUNT);
    }
    for (size_t index = 0; index < division->table_count; index++) {
        Scatter *scatter = division->tables[index]->scatter;
        TRY(scatter == NULL || scatter_finish(scatter, division->partitions, division->arena, error));
    }
    return true;
}

bool division_complete_alone(Division *division, Error *error) {
    for (size_t job = 0; job < division_job_count(division); job++) {
        TRY(division_run_job(division, job, error));
    }
    return division_complete(division, error);
}

/* Reading. */

/* One part, while it is filled and then read. Its tables' groups come first, and then their waiting rows. */
typedef struct Part {
    GroupTable *table;
    size_t first_bucket;
    size_t end_bucket;
    Partition partition;

    size_t merged_lists;
    size_t merged_groups; /* of the next list */
    size_t replayed_tables;
    BacklogCursor cursor; /* in the next table's backlog */
    size_t replayed_pieces;

    bool is_complete;
    size_t given_groups;
    GroupReader *nested; /* gives the groups instead, if the table spilled */
} Part;

struct GroupReader {
    Division *division;
    Arena *arena; /* holds the part */
    Part *part;   /* NULL between two */
    size_t last_part_groups;
};

GroupReader *group_reader_create(Arena *arena, Division *division) {
    GroupReader *reader = NEW(arena, GroupReader);
    *reader = (GroupReader){.division = division, .arena = arena_create_child(arena)};
    return reader;
}

static Part *open_part(const GroupReader *reader, size_t number) {
    const Division *division = reader->division;
    Budget *budget = budget_create_child(division->shape->context->budget, reader->arena);
    Part *part = NEW(reader->arena, Part);
    *part = (Part){
        .table = group_table_create(reader->arena, division->shape, budget, division->tables[0]->depth + 1),
        .first_bucket = number * BUCKET_COUNT / division->part_count,
        .end_bucket = (number + 1) * BUCKET_COUNT / division->part_count};
    if (division->is_spilled) {
        part->partition = division->partitions[number];
    }
    /* Hashing makes the parts alike. */
    key_table_expect_stored(part->table->keys, reader->last_part_groups);
    return part;
}

/* Each of these takes one batch into the part. */

static MUST_USE bool merge_groups(const Division *division, Part *part, Arena *scratch, Error *error) {
    const SortedGroups *sorted = division->sorted.items[part->merged_lists];
    const GroupTable *table = division->tables[sorted->slices->table];
    const uint32_t *numbers = sorted->numbers->data;
    size_t first = sorted->starts[part->first_bucket] + part->merged_groups;
    size_t count = LESSER(sorted->starts[part->end_bucket] - first, BATCH_ROWS);
    part->merged_groups += count;
    if (count < BATCH_ROWS) {
        part->merged_lists++;
        part->merged_groups = 0;
    }
    return count == 0 || group_table_merge(part->table, table, numbers + first, count, scratch, error);
}

static MUST_USE bool replay_backlog(const Division *division, Part *part, Arena *scratch, Error *error) {
    const Backlog *backlog = division->tables[part->replayed_tables]->backlog;
    Vector *inputs = NEW_RAW_ARRAY(scratch, Vector, division->shape->waiting_column_count);
    part->cursor.first_bucket = part->first_bucket;
    part->cursor.end_bucket = part->end_bucket;
    size_t count = backlog == NULL ? 0 : backlog_read(backlog, &part->cursor, inputs, scratch);
    if (count == 0) {
        part->replayed_tables++;
        part->cursor = (BacklogCursor){0};
        return true;
    }
    return group_table_replay(part->table, inputs, selection_all(count), scratch, error);
}

static MUST_USE bool replay_piece(const Division *division, Part *part, Arena *scratch, Error *error) {
    Piece piece = part->partition.pieces.items[part->replayed_pieces++];
    const Vector *inputs = piece_read(piece, division->shape->waiting_column_count,
                                      division->shape->context->budget, scratch, error);
    return inputs != NULL &&
           group_table_replay(part->table, inputs, selection_all(piece.row_count), scratch, error);
}

static MUST_USE bool complete_part(GroupReader *reader, Error *error) {
    Part *part = reader->part;
    part->is_complete = true;
    reader->last_part_groups = part->table->groups->count;
    if (part->table->scatter == NULL) {
        return group_table_close(part->table, error);
    }
    reader->last_part_groups = 0;
    Division *divided = division_create(reader->arena, &part->table, 1, error);
    TRY(divided);
    part->nested = group_reader_create(reader->arena, divided);
    return division_complete_alone(divided, error);
}

static MUST_USE bool fill_part(GroupReader *reader, Arena *scratch, Error *error) {
    const Division *division = reader->division;
    Part *part = reader->part;
    if (part->merged_lists < division->sorted.count) {
        return merge_groups(division, part, scratch, error);
    }
    if (part->replayed_tables < division->table_count) {
        return replay_backlog(division, part, scratch, error);
    }
    if (part->replayed_pieces < part->partition.pieces.count) {
        return replay_piece(division, part, scratch, error);
    }
    return complete_part(reader, error);
}

static MUST_USE bool read_part(GroupReader *reader, Arena *scratch, GroupPage *page, Error *error) {
    Part *part = reader->part;
    if (!part->is_complete) {
        page->table = part->table;
        return fill_part(reader, scratch, error);
    }
    if (part->nested != NULL) {
        return group_reader_next(part->nested, scratch, page, error);
    }
    const RowStore *groups = part->table->groups;
    size_t count = LESSER(groups->count - part->given_groups, BATCH_ROWS);
    if (count > 0) {
        *page = (GroupPage){part->table, row_store_range(groups, part->given_groups, count, scratch)};
        part->given_groups += count;
    }
    return true;
}

static GroupPage read_slice(Division *division, Arena *scratch) {
    for (size_t at; (at = atomic_fetch_add(&division->next_slice, 1)) < division->slices.count;) {
        Slice slice = division->slices.items[at];
        if (division->is_one_stretch || !is_empty(slice.own_keys)) {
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
        }
        size_t number = atomic_fetch_add(&reader->division->next_part, 1);
        if (number >= reader->division->part_count) {
            *page = read_slice(reader->division, scratch);
            return true;
        }
        reader->part = open_part(reader, number);
    }
}
