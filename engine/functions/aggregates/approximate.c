/* approx_count_distinct. A group starts with a small set of its values' hashes, which counts exactly and
 * keeps many small groups cheap. When that is full it becomes a HyperLogLog sketch.
 * Either way the result depends only on which values there were, not on their order. */
#include <math.h>

#include "base/sketch.h"
#include "engine/functions/aggregates/methods.h"
#include "engine/vector/hash.h"

enum {
    FIRST_SLOTS = 4,
    MOST_SLOTS = 1024,
};

typedef struct Sketch {
    uint64_t *slots; /* open addressing, at most half full; zero is free */
    uint32_t slot_count;
    uint32_t count;
    uint8_t *registers; /* if not NULL, in place of the slots */
} Sketch;

static inline void add_with_room(Sketch *sketch, uint64_t hash) {
    if (sketch->registers != NULL) {
        sketch_add(sketch->registers, hash);
        return;
    }
    const size_t mask = sketch->slot_count - 1;
    size_t slot = hash & mask;
    while (sketch->slots[slot] != 0 && sketch->slots[slot] != hash) {
        slot = (slot + 1) & mask;
    }
    sketch->count += sketch->slots[slot] == 0;
    sketch->slots[slot] = hash;
}

/* Moves to twice the slots, or to registers. */
static MUST_USE bool grow(Sketch *sketch, bool to_registers, Heap *heap, Error *error) {
    Sketch old = *sketch;
    uint32_t slot_count = GREATER(2 * old.slot_count, FIRST_SLOTS);
    size_t size = to_registers ? SKETCH_REGISTERS : slot_count * sizeof *old.slots;
    void *room = heap_take(heap, size, error);
    TRY(room);
    memset(room, 0, size);
    *sketch = to_registers ? (Sketch){.registers = room} : (Sketch){.slots = room, .slot_count = slot_count};
    for (size_t slot = 0; slot < old.slot_count; slot++) {
        if (old.slots[slot] != 0) {
            add_with_room(sketch, old.slots[slot]);
        }
    }
    return true;
}

static inline MUST_USE bool add_hash(Sketch *sketch, uint64_t hash, Heap *heap, Error *error) {
    TRY(sketch->registers != NULL || sketch->slots != NULL || grow(sketch, false, heap, error));
    add_with_room(sketch, hash == 0 ? 1 : hash);
    return 2 * sketch->count <= sketch->slot_count ||
           grow(sketch, sketch->slot_count == MOST_SLOTS, heap, error);
}

static bool update(const AggregateCall *call, const Vector *argument, const Groups *groups, Selection live,
                   Error *error) {
    const uint64_t *hashes = vectors_hash(argument, &call->argument_type, 1, live, call->scratch);
    FOR_EACH_LIVE_ROW(
        live, row,
        TRY(add_hash(group_state(call, groups, row), hash_mix(1, hashes[row]), call->heap, error)));
    return true;
}

static MUST_USE bool add(const AggregateCall *call, Sketch *sketch, const Sketch *other, Error *error) {
    for (size_t slot = 0; slot < other->slot_count; slot++) {
        TRY(other->slots[slot] == 0 || add_hash(sketch, other->slots[slot], call->heap, error));
    }
    if (other->registers != NULL) {
        TRY(sketch->registers != NULL || grow(sketch, true, call->heap, error));
        sketch_merge(sketch->registers, other->registers);
    }
    return true;
}
DEFINE_COMBINE(combine, add)

static bool result_of(const AggregateCall *call, const void *state, Value *result, Error *error) {
    const Sketch *sketch = state;
    *result = value_integer(sketch->registers == NULL ? sketch->count
                                                      : llround(sketch_estimate(sketch->registers)));
    return true;
}
DEFINE_FINISH(finish, result_of)

const AggregateMethods approximate_distinct_methods = {.state_bytes = sizeof(Sketch),
                                                       .ignores_repeats = true,
                                                       .update = update,
                                                       .combine = combine,
                                                       .finish = finish};
