/* Decides between a quick attempt and the plan that it stands in for. Each alternative's pipelines begin with
 * a gate, which is an operator that is exhausted from the start if they are not to run. */
#include "engine/operators/operators.h"

typedef struct Tally {
    Operator base;
    Fallback *fallback;
    uint64_t sufficient_rows;
    _Atomic uint64_t rows;
} Tally;

static Step pass_rows(Operator *self, void *state, Batch *input, Batch **output, Error *error) {
    *output = input;
    return STEP_DONE;
}

static Step count_rows(Operator *self, void *state, Batch *input, Batch **output, Error *error) {
    Tally *tally = CONTAINER_OF(self, Tally, base);
    if (atomic_fetch_add(&tally->rows, input->live.count) + input->live.count >= tally->sufficient_rows) {
        tally->fallback->attempt_gate.is_exhausted = false;
        tally->fallback->fallback_gate.is_exhausted = true;
    }
    return pass_rows(self, state, input, output, error);
}

Fallback *fallback_create(Workshop workshop, uint64_t sufficient_rows) {
    static const OperatorMethods gate_methods = {.run = pass_rows};
    static const OperatorMethods tally_methods = {.run = count_rows};
    Fallback *fallback = NEW(workshop.query->arena, Fallback);
    Tally *tally = NEW(workshop.query->arena, Tally);
    *tally =
        (Tally){.base.methods = &tally_methods, .fallback = fallback, .sufficient_rows = sufficient_rows};
    *fallback = (Fallback){.tally = &tally->base,
                           .attempt_gate = {.methods = &gate_methods, .is_exhausted = true},
                           .fallback_gate = {.methods = &gate_methods}};
    return fallback;
}
