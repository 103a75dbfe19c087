#include "engine/operators/sort_runs.h"

#include "engine/vector/serialize.h"

enum {
    EXTENT_BYTES = 256 << 10,
    HALF_WORD_BYTES = 4,
};

/* Lies before each block, and after an extent's last with a length of 0, so that a read can fetch the next
 * one along with its own block. */
typedef struct BlockHeader {
    uint64_t length;
    uint64_t padding;
} BlockHeader;

struct RunWriter {
    const RunSet *set;
    SortRun *run;
    Buffer *extent;
};

RunWriter *run_writer_create(Arena *arena, const RunSet *set, SortRun *run) {
    RunWriter *writer = NEW(arena, RunWriter);
    *writer = (RunWriter){.set = set, .run = run, .extent = buffer_create(arena)};
    return writer;
}

bool run_writer_add(RunWriter *writer, const Vector *fields, size_t row_count, Arena *scratch, Error *error) {
    Buffer *extent = writer->extent;
    size_t start = extent->length;
    BlockHeader header = {0};
    buffer_append(extent, &header, sizeof header);
    batch_serialize(fields, writer->set->summary->layout->field_count, selection_all(row_count), scratch,
                    extent);
    header.length = extent->length - start - sizeof header;
    memcpy(extent->data + start, &header, sizeof header);
    writer->run->largest_block_bytes = GREATER(writer->run->largest_block_bytes, header.length);
    return extent->length < EXTENT_BYTES || run_writer_flush(writer, error);
}

bool run_writer_flush(RunWriter *writer, Error *error) {
    Buffer *bytes = writer->extent;
    if (bytes->length > 0) {
        buffer_append(bytes, &(BlockHeader){0}, sizeof(BlockHeader));
        RunExtent extent = {.length = bytes->length};
        TRY(spill_file_append(writer->set->file, bytes->data, bytes->length, &extent.offset, error));
        ARRAY_PUSH(writer->run->arena, &writer->run->extents, extent);
        bytes->length = 0;
    }
    return true;
}

void sort_run_discard(const RunSet *set, const SortRun *run) {
    FOR_EACH (extent, run->extents) {
        spill_file_discard(set->file, extent.offset, extent.length);
    }
}

size_t sort_run_merging_bytes(const SortRun *run) {
    return 4 * run->largest_block_bytes + 32 * KIBIBYTE;
}

/* Merging. The runs meet in a tournament, whose inner nodes remember the losers. Where the keys are records,
 * a contender's code says how far it agrees with the row that beat it and what comes then (offset-value
 * coding), so most matches are settled by the codes alone. Otherwise the code is the whole key. */

typedef struct LoadedBlock {
    Arena *arena; /* holds all of it */
    Vector *fields;
    SortEntry *entries;
    size_t count;
} LoadedBlock;

typedef struct RunCursor {
    const SortRun *run;
    size_t next_extent;
    size_t next_offset;
    size_t next_length;
    LoadedBlock *block; /* NULL at the end of the run */
    size_t row;
} RunCursor;

typedef struct Contender {
    uint64_t code;
    size_t cursor;
} Contender;

struct Merger {
    Arena *arena;
    const RunSet *set;
    SortCoding coding;
    RunCursor *cursors;
    size_t count;
    Contender *losers; /* node n has the children 2n and 2n + 1; the cursors are the nodes from `count` on */
    Contender winner;
    SortMark winner_mark;
    Arena *scratch;
    ARRAY(Arena *) spent; /* of blocks that the latest rows may point into */
};

static Vector in_common_layout(const RowStore *summary, size_t field, const Vector *vector, Selection all,
                               Arena *arena) {
    const FieldSummary *known = &summary->summaries[field];
    Vector common = *vector;
    if (known->has_escapes) {
        common = vector_expand(vector, all, arena);
    } else if (layout_is_integer(vector->layout)) {
        common = vector_resize(vector, layout_for_bounds(known->bounds), all, arena);
        common.bounds = known->bounds;
    }
    common = vector_flatten(&common, all, arena);
    common.type = summary->layout->fields[field].type;
    return common;
}

static MUST_USE bool unpack_block(Merger *merger, const char *bytes, size_t length, LoadedBlock *block,
                                  Error *error) {
    const RunSet *set = merger->set;
    size_t field_count = set->summary->layout->field_count;
    Batch *batch = batch_create(block->arena, field_count);
    TRY(batch_deserialize(bytes, length, batch, error));
    block->count = batch->live.count;
    block->fields = NEW_RAW_ARRAY(block->arena, Vector, field_count);
    for (size_t field = 0; field < field_count; field++) {
        const Vector *vector = batch_get(batch, field, error);
        TRY(vector);
        block->fields[field] = in_common_layout(set->summary, field, vector, batch->live, block->arena);
    }
    TRY(block->entries = budget_alloc(set->budget, block->arena, block->count * sizeof(SortEntry), error));
    Heap records = {.budget = set->budget, .owner = block->arena};
    arena_reset(merger->scratch);
    return sort_keys_encode_vectors(&merger->coding, block->fields, block->count, &records, merger->scratch,
                                    block->entries, error);
}

static MUST_USE bool load_block(Merger *merger, RunCursor *cursor, Error *error) {
    const RunSet *set = merger->set;
    if (cursor->block != NULL) {
        ARRAY_PUSH(merger->arena, &merger->spent, cursor->block->arena);
        cursor->block = NULL;
    }
    BlockHeader header = {.length = cursor->next_length};
    if (header.length == 0) {
        if (cursor->next_extent == cursor->run->extents.count) {
            return true;
        }
        size_t offset = cursor->run->extents.items[cursor->next_extent++].offset;
        TRY(spill_file_read(set->file, offset, sizeof header, (char *)&header, error));
        cursor->next_offset = offset + sizeof header;
    }
    Arena *arena = arena_create();
    cursor->block = NEW(arena, LoadedBlock);
    cursor->block->arena = arena;
    cursor->row = 0;
    size_t size = header.length + sizeof header;
    char *bytes = budget_alloc(set->budget, arena, size, error);
    TRY(bytes != NULL && spill_file_read(set->file, cursor->next_offset, size, bytes, error));
    cursor->next_offset += size;
    cursor->next_length = load_little64(bytes + header.length);
    return unpack_block(merger, bytes, header.length, cursor->block, error);
}

static SortEntry cursor_entry(const RunCursor *cursor) {
    return cursor->block->entries[cursor->row];
}

static uint64_t code_at(const SortRecord *record, size_t depth) {
    return (uint64_t)(INT32_MAX - depth) << 32 | load_big32(record->bytes + depth);
}

/* For records that agree before `depth`: the code of `record` if it comes after `other`. */
static uint64_t code_after(const SortRecord *record, const SortRecord *other, size_t depth) {
    depth = sort_records_agree(record, other, depth);
    if (depth >= record->length) {
        return 0;
    }
    bool is_in_second_half = load_little32(record->bytes + depth) == load_little32(other->bytes + depth);
    return code_at(record, depth + (is_in_second_half ? HALF_WORD_BYTES : 0));
}

/* Says whether the first of two with the same code wins, and gives the loser its new code. */
static bool break_tie(const Merger *merger, Contender *first, Contender *second) {
    const RunCursor *one = &merger->cursors[first->cursor];
    const RunCursor *other = &merger->cursors[second->cursor];
    if (one->block == NULL || other->block == NULL) {
        return other->block == NULL;
    }
    bool first_wins = first->cursor < second->cursor;
    if (merger->coding.has_records && first->code != 0) {
        const SortRecord *record = cursor_entry(one).record;
        const SortRecord *rival = cursor_entry(other).record;
        size_t depth = sort_records_agree(record, rival, (INT32_MAX - (first->code >> 32)) / 8 * 8);
        if (depth < record->length) {
            first_wins = sort_record_word(record, depth) < sort_record_word(rival, depth);
        }
        *(first_wins ? &second->code : &first->code) =
            first_wins ? code_after(rival, record, depth) : code_after(record, rival, depth);
    }
    return first_wins;
}

/* Leaves the loser in the node, and returns the winner. */
static ALWAYS_INLINE Contender play(const Merger *merger, Contender *node, Contender challenger) {
    Contender holder = *node;
    bool holder_wins = holder.code < challenger.code;
    if (UNLIKELY(holder.code == challenger.code)) {
        Contender tied[] = {holder, challenger};
        holder_wins = break_tie(merger, &tied[0], &tied[1]);
        holder = tied[0];
        challenger = tied[1];
    }
    /* Either is as likely, so they are swapped without a branch. */
    uint64_t mask = -(uint64_t)holder_wins;
    Contender swap = {(holder.code ^ challenger.code) & mask, (holder.cursor ^ challenger.cursor) & mask};
    *node = (Contender){holder.code ^ swap.code, holder.cursor ^ swap.cursor};
    return (Contender){challenger.code ^ swap.code, challenger.cursor ^ swap.cursor};
}

static Contender first_winner(Merger *merger, size_t node) {
    if (node < merger->count) {
        merger->losers[node] = first_winner(merger, 2 * node);
        return play(merger, &merger->losers[node], first_winner(merger, 2 * node + 1));
    }
    Contender leaf = {.code = UINT64_MAX, .cursor = node - merger->count};
    const RunCursor *cursor = &merger->cursors[leaf.cursor];
    if (cursor->block != NULL) {
        SortEntry entry = cursor_entry(cursor);
        leaf.code = merger->coding.has_records ? code_at(entry.record, 0) : entry.word;
    }
    return leaf;
}

static MUST_USE bool replace_winner(Merger *merger, Error *error) {
    Contender next = {.code = UINT64_MAX, .cursor = merger->winner.cursor};
    RunCursor *cursor = &merger->cursors[next.cursor];
    SortEntry given = cursor_entry(cursor);
    TRY(++cursor->row < cursor->block->count || load_block(merger, cursor, error));
    if (cursor->block != NULL) {
        SortEntry entry = cursor_entry(cursor);
        next.code = merger->coding.has_records ? code_after(entry.record, given.record, 0) : entry.word;
    }
    for (size_t node = (merger->count + next.cursor) / 2; node > 0; node /= 2) {
        next = play(merger, &merger->losers[node], next);
    }
    merger->winner = next;
    cursor = &merger->cursors[next.cursor];
    if (merger->set->order.wants_marks && cursor->block != NULL) {
        merger->winner_mark = sort_entry_mark(&merger->coding, given, cursor_entry(cursor));
    }
    return true;
}

static void release_spent(Merger *merger) {
    FOR_EACH (arena, merger->spent) {
        arena_destroy(arena);
    }
    merger->spent.count = 0;
}

static void destroy_merger(void *resource) {
    Merger *merger = resource;
    release_spent(merger);
    for (size_t index = 0; index < merger->count; index++) {
        arena_destroy(merger->cursors[index].block == NULL ? NULL : merger->cursors[index].block->arena);
    }
}

Merger *merger_create(Arena *arena, const RunSet *set, SortRun *const *runs, size_t count, Error *error) {
    Merger *merger = NEW(arena, Merger);
    *merger =
        (Merger){.arena = arena,
                 .set = set,
                 .coding = sort_coding_create(arena, set->summary, set->order.keys, set->order.leading_count),
                 .cursors = NEW_ARRAY(arena, RunCursor, count),
                 .count = count,
                 .losers = NEW_ARRAY(arena, Contender, count),
                 .winner_mark = MARK_LEADING_KEY,
                 .scratch = arena_create_child(arena)};
    arena_add_cleanup(arena, destroy_merger, merger);
    for (size_t index = 0; index < count; index++) {
        merger->cursors[index].run = runs[index];
        TRY(load_block(merger, &merger->cursors[index], error));
    }
    merger->winner = first_winner(merger, 1);
    return merger;
}

typedef struct Pick {
    const Vector *fields;
    size_t row;
} Pick;

static Vector gather_field(const Pick *picks, size_t count, size_t field, bool has_nulls, Arena *scratch) {
    Vector result = picks[0].fields[field];
    size_t size = layout_bytes(result.layout);
    char *values = result.data = arena_alloc_raw(scratch, count * size + 8);
    /* A narrower value is copied with what follows it, which the next then overwrites. */
    for (size_t at = 0; at < count; at++) {
        const char *value = (const char *)picks[at].fields[field].data + picks[at].row * size;
        if (size == 16) {
            memcpy(values + at * size, value, 16);
        } else {
            memcpy(values + at * size, value, 8);
        }
    }
    if (has_nulls) {
        uint8_t *is_valid = arena_alloc_raw(scratch, count);
        for (size_t at = 0; at < count; at++) {
            is_valid[at] = !vector_is_null(&picks[at].fields[field], picks[at].row);
        }
        result.validity = bitmap_from_bytes(is_valid, count, scratch);
    }
    return result;
}

bool merger_next(Merger *merger, size_t wanted, Arena *scratch, MergedRows *rows, Error *error) {
    const RowStore *summary = merger->set->summary;
    release_spent(merger);
    Pick *picks = NEW_RAW_ARRAY(scratch, Pick, wanted);
    *rows = (MergedRows){.fields = NEW_RAW_ARRAY(scratch, Vector, summary->layout->field_count),
                         .marks = NEW_RAW_ARRAY(scratch, uint8_t, wanted)};
    for (; rows->count < wanted && merger->cursors[merger->winner.cursor].block != NULL; rows->count++) {
        const RunCursor *cursor = &merger->cursors[merger->winner.cursor];
        picks[rows->count] = (Pick){.fields = cursor->block->fields, .row = cursor->row};
        rows->marks[rows->count] = (uint8_t)merger->winner_mark;
        TRY(replace_winner(merger, error));
    }
    for (size_t field = 0; field < summary->layout->field_count && rows->count > 0; field++) {
        rows->fields[field] =
            gather_field(picks, rows->count, field, summary->summaries[field].has_nulls, scratch);
    }
    return true;
}
