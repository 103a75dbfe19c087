/* Joins the partitions of a spilled join. Each task takes a right partition with the left one of the same
 * number, makes the first a table, and probes it with the second. If the table would not fit, both are split
 * further. If splitting does not help, as with one huge key or with no keys, the right partition becomes one
 * table after another, and the left one probes each in turn.
 *
 * Every call does one short step, so that the task can yield or be cancelled in between. */
#include "engine/operators/join/join_internal.h"

/* A partition that got more than this share of its parent's rows is mostly one key. */
#define UNDIVIDED_SHARE 0.75
/* Tasks beyond the second take part only if each can have this much, since small tables waste much of theirs.
 */
#define LEAST_TASK_BYTES (16 * MEBIBYTE)

typedef struct Pairing {
    Partition right;
    Partition left;
    size_t depth;
    bool may_split;
} Pairing;

typedef MUST_USE bool ReplayStep(Replay *replay, Error *error);

struct Replay {
    const Join *join;
    SpilledInputs *inputs;
    Probe *probe;
    Batch *batch;
    Batch *output;
    ReplayStep *step; /* NULL at the end */

    /* What has come of splitting the partition last taken from the inputs. */
    Arena *split_arena;
    ARRAY(Pairing) waiting;
    Scatter *right_scatter;
    Scatter *left_scatter;

    Pairing pairing;
    size_t next_right_piece;
    size_t next_left_piece;
    /* What earlier tables found for the left rows: a queue, in the order of their pieces. */
    SpillFile *findings;
    size_t findings_offset;

    Arena *table_arena;
    JoinRows rows;
    JoinTable *table;
    bool is_first_table;
    size_t job_count;
    size_t next_job;
    ProbeInput probed;
    size_t next_page;
};

static ReplayStep take_pairing, split_pairing, load_table, build_table, start_probing, probe_on,
    give_remainder;

static size_t share_bytes(const Join *join) {
    return budget_share_bytes(join->budget, budget_used_bytes(join->budget));
}

Replay *replay_create(const Join *join, SpilledInputs *inputs, Arena *arena) {
    Replay *replay = NEW(arena, Replay);
    if (inputs->task_count >= GREATER(share_bytes(join) / LEAST_TASK_BYTES, 2)) {
        return replay;
    }
    inputs->task_count++;
    *replay = (Replay){.join = join,
                       .inputs = inputs,
                       .probe = probe_create(join, arena),
                       .batch = batch_create(arena, join->query->columns.count),
                       .step = take_pairing,
                       .split_arena = arena_create_child(arena),
                       .table_arena = arena_create_child(arena)};
    return replay;
}

Poll replay_next(Replay *replay, Batch **output, Error *error) {
    if (replay->step == NULL) {
        return POLL_END;
    }
    replay->output = NULL;
    TRY(replay->step(replay, error));
    if (replay->output == NULL) {
        replay->output = replay->batch;
        replay->output->live = selection_all(0);
    }
    *output = replay->output;
    return POLL_ROWS;
}

static MUST_USE const Vector *read_piece(Replay *replay, const JoinSide *side, Piece piece, Error *error) {
    arena_reset(replay->batch->scratch);
    return piece_read(piece, side->fields.count, replay->join->budget, replay->batch->scratch, error);
}

/* Whether this task can have a table of that many rows, which take `bytes` as they are. */
static bool fits(const Replay *replay, size_t row_count, size_t bytes) {
    const Join *join = replay->join;
    return bytes + join_table_extra_bytes(join, row_count, bytes) <=
           share_bytes(join) / replay->inputs->task_count;
}

/* Choosing what to join next. */

static bool find_pairing(Replay *replay) {
    if (replay->waiting.count > 0) {
        replay->pairing = replay->waiting.items[--replay->waiting.count];
        return true;
    }
    arena_reset(replay->split_arena);
    memset(&replay->waiting, 0, sizeof replay->waiting);
    replay->findings = NULL;
    replay->findings_offset = 0;
    SpilledInputs *inputs = replay->inputs;
    size_t number = atomic_fetch_add(&inputs->next_partition, 1);
    TRY(number < PARTITION_COUNT);
    replay->pairing =
        (Pairing){inputs->right[number], inputs->left[number], .may_split = replay->join->keys.count > 0};
    return true;
}

static void start_table(Replay *replay) {
    arena_reset(replay->table_arena);
    replay->rows = join_rows_create(replay->join, replay->table_arena);
    replay->is_first_table = replay->next_right_piece == 0;
    replay->next_left_piece = replay->next_page = 0;
    replay->step = load_table;
}

static bool take_pairing(Replay *replay, Error *error) {
    const Join *join = replay->join;
    const Pairing *pairing = &replay->pairing;
    arena_reset(replay->table_arena);
    if (!find_pairing(replay)) {
        replay->step = NULL;
        return true;
    }
    bool has_right = pairing->right.row_count > 0;
    bool has_left = pairing->left.row_count > 0;
    if (!(has_left && (has_right || join->left.gives_unmatched)) &&
        !(has_right && join->right.gives_unmatched)) {
        return true;
    }
    replay->next_right_piece = replay->next_left_piece = 0;
    if (has_left && pairing->may_split && pairing->right.row_count > BATCH_ROWS &&
        !fits(replay, pairing->right.row_count, pairing->right.bytes)) {
        replay->right_scatter =
            join_scatter_create(join, &join->right, pairing->depth + 1, replay->split_arena);
        replay->left_scatter =
            join_scatter_create(join, &join->left, pairing->depth + 1, replay->split_arena);
        replay->step = split_pairing;
    } else {
        start_table(replay);
    }
    return true;
}

/* Splitting. */

static MUST_USE bool split_piece(Replay *replay, const JoinSide *side, Scatter *scatter, Piece piece,
                                 Error *error) {
    const Vector *fields = read_piece(replay, side, piece, error);
    return fields != NULL && join_scatter_add(replay->join, side, scatter, fields,
                                              selection_all(piece.row_count), replay->batch->scratch, error);
}

static bool split_pairing(Replay *replay, Error *error) {
    const Pairing *parent = &replay->pairing;
    if (replay->next_right_piece < parent->right.pieces.count) {
        return split_piece(replay, &replay->join->right, replay->right_scatter,
                           parent->right.pieces.items[replay->next_right_piece++], error);
    }
    if (replay->next_left_piece < parent->left.pieces.count) {
        return split_piece(replay, &replay->join->left, replay->left_scatter,
                           parent->left.pieces.items[replay->next_left_piece++], error);
    }
    Partition right[PARTITION_COUNT] = {0};
    Partition left[PARTITION_COUNT] = {0};
    TRY(scatter_finish(replay->right_scatter, right, replay->split_arena, error) &&
        scatter_finish(replay->left_scatter, left, replay->split_arena, error));
    for (size_t index = 0; index < PARTITION_COUNT; index++) {
        bool is_divided = (double)right[index].row_count <= UNDIVIDED_SHARE * (double)parent->right.row_count;
        ARRAY_PUSH(replay->split_arena, &replay->waiting,
                   (Pairing){right[index], left[index], .depth = parent->depth + 1, .may_split = is_divided});
    }
    replay->step = take_pairing;
    return true;
}

/* Making a table of as many right pieces as fit, and at least of one. */

static bool has_more_tables(const Replay *replay) {
    return replay->next_right_piece < replay->pairing.right.pieces.count;
}

static bool load_table(Replay *replay, Error *error) {
    const Join *join = replay->join;
    const JoinRows rows = replay->rows;
    JoinRowsSize size = join_rows_size(rows);
    if (has_more_tables(replay)) {
        Piece piece = replay->pairing.right.pieces.items[replay->next_right_piece];
        if (size.row_count == 0 ||
            fits(replay, size.row_count + piece.row_count, size.bytes + piece.length)) {
            replay->next_right_piece++;
            const Vector *fields = read_piece(replay, &join->right, piece, error);
            return fields != NULL && join_rows_add(join, rows, fields, selection_all(piece.row_count),
                                                   replay->batch->scratch, error);
        }
    }
    replay->table = join_table_create(join, &rows, 1, replay->table_arena);
    replay->job_count = replay->next_job = 0;
    replay->step = build_table;
    return true;
}

static bool build_table(Replay *replay, Error *error) {
    if (replay->next_job < replay->job_count) {
        arena_reset(replay->batch->scratch);
        return join_table_run_job(replay->table, replay->next_job++, replay->batch->scratch, error);
    }
    replay->next_job = 0;
    TRY(join_table_plan_phase(replay->table, &replay->job_count, error));
    replay->step = replay->job_count > 0 ? build_table : start_probing;
    return true;
}

/* Probing it. */

static bool keeps_findings(const Join *join) {
    return join->traits.gives_matched_left || join->traits.gives_unmatched_left;
}

static size_t findings_bytes(const Replay *replay) {
    return 2 * (size_t)replay->batch->live.extent;
}

static MUST_USE bool recall_findings(Replay *replay, Error *error) {
    size_t size = findings_bytes(replay);
    replay->probed.findings = arena_alloc(replay->batch->scratch, size);
    if (replay->is_first_table) {
        return true;
    }
    replay->findings_offset += size;
    return spill_file_read(replay->findings, replay->findings_offset - size, size,
                           (char *)replay->probed.findings, error);
}

static MUST_USE bool save_findings(Replay *replay, Error *error) {
    const Join *join = replay->join;
    if (replay->findings == NULL) {
        replay->findings = spill_file_create(replay->split_arena, join->context->spill_space, NULL);
    }
    size_t offset = 0;
    return spill_file_append(replay->findings, (char *)replay->probed.findings, findings_bytes(replay),
                             &offset, error);
}

static bool start_probing(Replay *replay, Error *error) {
    const Join *join = replay->join;
    if (replay->next_left_piece == replay->pairing.left.pieces.count) {
        replay->step = give_remainder;
        return true;
    }
    Piece piece = replay->pairing.left.pieces.items[replay->next_left_piece++];
    const Vector *fields = read_piece(replay, &join->left, piece, error);
    TRY(fields);
    replay->batch->live = selection_all(piece.row_count);
    FOR_EACH (kept, join->left.columns) {
        batch_set(replay->batch, kept.column, fields[kept.field]);
    }
    replay->probed = (ProbeInput){.table = replay->table,
                                  .batch = replay->batch,
                                  .keys = fields,
                                  .has_more_tables = has_more_tables(replay)};
    TRY(!keeps_findings(join) || recall_findings(replay, error));
    replay->step = probe_on;
    return probe_start(replay->probe, replay->probed, error) && probe_on(replay, error);
}

static bool probe_on(Replay *replay, Error *error) {
    Step step = probe_next(replay->probe, &replay->output, error);
    if (step != STEP_DONE) {
        return step == STEP_AGAIN;
    }
    replay->step = start_probing;
    return !keeps_findings(replay->join) || !has_more_tables(replay) || save_findings(replay, error);
}

static bool give_remainder(Replay *replay, Error *error) {
    const JoinTable *table = replay->table;
    if (table->matches.rows != NULL && replay->next_page < page_count(table->pile->row_count)) {
        arena_reset(replay->batch->scratch);
        join_table_offer_remainder(table, replay->next_page++, replay->batch);
        replay->output = replay->batch;
    } else if (has_more_tables(replay)) {
        start_table(replay);
    } else {
        replay->step = take_pairing;
    }
    return true;
}
