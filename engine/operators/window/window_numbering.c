/* row_number() OVER (), which keeps no rows: it counts them as they pass. All tasks count together. */
#include "engine/functions/aggregate.h"
#include "engine/operators/operators.h"

typedef struct Numbering {
    Operator base;
    const WindowPlan *plan;
    _Atomic int64_t rows_seen;
} Numbering;

static Step number_rows(Operator *self, void *state, Batch *input, Batch **output, Error *error) {
    Numbering *numbering = CONTAINER_OF(self, Numbering, base);
    int64_t number = atomic_fetch_add(&numbering->rows_seen, input->live.count);
    Vector vector =
        vector_allocate(type_plain(TYPE_BIGINT), LAYOUT_INT64, input->live.extent, input->scratch);
    vector.bounds = (Bounds){number + 1, number + input->live.count};
    int64_t *numbers = vector.data;
    FOR_EACH_LIVE_ROW(input->live, row, numbers[row] = ++number);
    FOR_EACH (call, numbering->plan->calls) {
        batch_set(input, call.column, vector);
    }
    *output = input;
    return STEP_DONE;
}

Operator *numbering_operator(Workshop workshop, const WindowPlan *plan) {
    static const OperatorMethods methods = {.run = number_rows};
    TRY(plan->partition.count + plan->order.count == 0);
    FOR_EACH (call, plan->calls) {
        TRY(call.call->aggregate.function->window_function == WINDOW_ROW_NUMBER &&
            call.frame.start.offset == NULL && call.frame.end.offset == NULL);
    }
    Numbering *numbering = NEW(workshop.query->arena, Numbering);
    *numbering = (Numbering){.base.methods = &methods, .plan = plan};
    return &numbering->base;
}
