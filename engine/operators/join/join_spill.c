/* Sends both inputs of a join to partitions on disk. The right one still gives the left one's scans its key
 * filters, so rows that cannot match mostly never get here. The left rows are held back until their pipeline
 * has read all of its source, and are then joined and drained into the rest of it. */
#include "engine/execution/evaluate.h"
#include "engine/operators/join/join_internal.h"
#include "engine/vector/hash.h"

enum {
    BATCHES_PER_JOB = 64,
};

Scatter *join_scatter_create(const Join *join, const JoinSide *side, size_t depth, Arena *arena) {
    return scatter_create(arena, join->context, join->sink.meter, side->fields.count, depth);
}

bool join_scatter_add(const Join *join, const JoinSide *side, Scatter *scatter, const Vector *fields,
                      Selection live, Arena *scratch, Error *error) {
    Selection matchable = join_matchable_rows(join, fields, live, scratch);
    live = side->gives_unmatched ? live : matchable;
    uint64_t *hashes = vectors_hash(fields, join->key_types, join->keys.count, live, scratch);
    /* A row that matches nothing can go anywhere, and many of them should not go to one place. */
    Selection others = selection_without(live, matchable, scratch);
    FOR_EACH_LIVE_ROW(others, row, hashes[row] = row);
    return scatter_add(scatter, fields, hashes, live, scratch, error);
}

/* The right input. The rows that each worker had collected follow the later ones to disk, some at a time.
 * Then all are read once for the key filters. */

typedef struct SpilledRight {
    Partition partitions[PARTITION_COUNT];
    /* The next piece to add to the filters. */
    size_t partition;
    size_t piece;
} SpilledRight;

static MUST_USE bool move_layers(const Join *join, Collected *collected, Arena *scratch, Error *error) {
    if (collected->scatter == NULL) {
        collected->scatter = join_scatter_create(join, &join->right, 0, collected->arena);
    }
    Pile *pile = collected->rows.keyed->row_count > 0 ? collected->rows.keyed : collected->rows.unmatchable;
    size_t end = LESSER(collected->moved_layers + BATCHES_PER_JOB, pile->layers.count);
    for (; collected->moved_layers < end; collected->moved_layers++) {
        Layer layer = pile->layers.items[collected->moved_layers];
        TRY(join_scatter_add(join, &join->right, collected->scatter, layer.columns,
                             selection_all(layer.row_count), scratch, error));
        arena_reset(scratch);
    }
    if (end == pile->layers.count) {
        pile_clear(pile);
        collected->moved_layers = 0;
    }
    return true;
}

bool join_spill_rows(const Join *join, Collected *collected, const Vector *fields, Selection live,
                     Arena *scratch, Error *error) {
    return move_layers(join, collected, arena_create_child(scratch), error) &&
           join_scatter_add(join, &join->right, collected->scatter, fields, live, scratch, error);
}

static MUST_USE bool close_partitions(Join *join, size_t *row_count, Error *error) {
    Arena *arena = join->sink.arena;
    SpilledRight *right = join->spilled_right = NEW(arena, SpilledRight);
    FOR_EACH (collected, join->collected) {
        TRY(scatter_finish(collected->scatter, right->partitions, arena, error));
    }
    for (size_t index = 0; index < PARTITION_COUNT; index++) {
        *row_count += right->partitions[index].row_count;
    }
    join->spilled = NEW(arena, SpilledInputs);
    join->spilled->right = right->partitions;
    join->probe.methods = &join_spilled_probe_methods;
    return true;
}

static MUST_USE bool plan_filters(Join *join, Error *error) {
    size_t row_count = 0;
    TRY(close_partitions(join, &row_count, error));
    SpilledRight *right = join->spilled_right;
    join->has_planned_filters = true;
    right->partition = PARTITION_COUNT;
    for (size_t index = 0; index < join->keys.count; index++) {
        ColumnShape *shape = NEW(join->sink.arena, ColumnShape);
        FOR_EACH (collected, join->collected) {
            column_shape_widen(shape, scatter_shape(collected->scatter, index));
        }
        TRY(key_filter_plan(&join->key_filters[index], &shape->values, shape->has_values ? row_count : 0,
                            join->budget, join->sink.arena, error));
        right->partition = join->key_filters[index].words != NULL ? 0 : right->partition;
    }
    return true;
}

static MUST_USE bool add_to_filters(Join *join, Piece piece, Arena *scratch, Error *error) {
    const Vector *fields = piece_read(piece, join->right.fields.count, join->budget, scratch, error);
    TRY(fields);
    Selection rows = join_matchable_rows(join, fields, selection_all(piece.row_count), scratch);
    for (size_t index = 0; index < join->keys.count && rows.count > 0; index++) {
        key_filter_add(&join->key_filters[index], &fields[index], rows, scratch);
    }
    arena_reset(scratch);
    return true;
}

static MUST_USE bool fill_filters(Join *join, Arena *scratch, Error *error) {
    SpilledRight *right = join->spilled_right;
    const Partition *partition = &right->partitions[right->partition];
    size_t end = LESSER(right->piece + BATCHES_PER_JOB, partition->pieces.count);
    for (; right->piece < end; right->piece++) {
        TRY(add_to_filters(join, partition->pieces.items[right->piece], scratch, error));
    }
    if (right->piece == partition->pieces.count) {
        right->partition++;
        right->piece = 0;
    }
    return true;
}

bool join_spill_plan_phase(Join *join, size_t *job_count, Error *error) {
    FOR_EACH (collected, join->collected) {
        if (collected->scatter == NULL || join_rows_size(collected->rows).row_count > 0) {
            *job_count = join->collected.count;
            return true;
        }
    }
    TRY(join->has_planned_filters || plan_filters(join, error));
    *job_count = join->spilled_right->partition < PARTITION_COUNT;
    for (size_t index = 0; index < join->keys.count && *job_count == 0; index++) {
        key_filter_finish(&join->key_filters[index]);
    }
    return true;
}

bool join_spill_run_job(Join *join, size_t job, Arena *scratch, Error *error) {
    return join->has_planned_filters ? fill_filters(join, scratch, error)
                                     : move_layers(join, join->collected.items[job], scratch, error);
}

/* The left input. */

typedef struct HeldBack {
    Arena *arena;
    Evaluator **fields;
    Scatter *scatter;
    Replay *replay;
} HeldBack;

static void *create_held_back(Operator *self, Arena *arena) {
    Join *join = CONTAINER_OF(self, Join, probe);
    HeldBack *held = NEW(arena, HeldBack);
    held->arena = arena;
    held->fields = evaluators_create(arena, join->left.fields, join->context);
    /* The rows of a kind with a remainder are joined there, after this pipeline's memory has gone. */
    if (join_kind_has_remainder(join->kind)) {
        pthread_mutex_lock(&join->mutex);
        arena = arena_create_child(join->sink.arena);
        pthread_mutex_unlock(&join->mutex);
    }
    held->scatter = join_scatter_create(join, &join->left, 0, arena);
    return held;
}

static Step hold_back(Operator *self, void *state, Batch *input, Batch **output, Error *error) {
    const Join *join = CONTAINER_OF(self, Join, probe);
    HeldBack *held = state;
    const Vector *fields = evaluators_compute(held->fields, join->left.fields.count, input, error);
    TRY(fields != NULL &&
        join_scatter_add(join, &join->left, held->scatter, fields, input->live, input->scratch, error));
    input->live = selection_none(input->live);
    *output = input;
    return STEP_DONE;
}

static MUST_USE bool close_left(HeldBack *const *states, size_t count, SpilledInputs *inputs, Arena *arena,
                                Error *error) {
    for (size_t index = 0; index < count; index++) {
        TRY(scatter_finish(states[index]->scatter, inputs->left, arena, error));
    }
    return true;
}

static bool prepare_drain(Operator *self, void *const *own, size_t count, Error *error) {
    Join *join = CONTAINER_OF(self, Join, probe);
    HeldBack *const *states = (HeldBack *const *)own;
    if (join_kind_has_remainder(join->kind)) {
        pthread_mutex_lock(&join->mutex);
        bool is_closed = close_left(states, count, join->spilled, join->sink.arena, error);
        pthread_mutex_unlock(&join->mutex);
        return is_closed;
    }
    SpilledInputs *inputs = NEW(states[0]->arena, SpilledInputs);
    inputs->right = join->spilled->right;
    for (size_t index = 0; index < count; index++) {
        states[index]->replay = replay_create(join, inputs, states[index]->arena);
    }
    return close_left(states, count, inputs, states[0]->arena, error);
}

static Poll drain(Operator *self, void *state, Batch **output, Error *error) {
    HeldBack *held = state;
    return held->replay == NULL ? POLL_END : replay_next(held->replay, output, error);
}

const OperatorMethods join_spilled_probe_methods = {
    .create_state = create_held_back, .run = hold_back, .prepare_drain = prepare_drain, .drain = drain};
