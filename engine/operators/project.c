/* Adds computed columns to a batch. One that only renames another stays lazy. */
#include "engine/execution/evaluate.h"
#include "engine/operators/operators.h"

typedef struct Project {
    Operator base;
    const StatementContext *context;
    AssignmentList assignments;
} Project;

static void *create_evaluators(Operator *self, Arena *arena) {
    const Project *project = CONTAINER_OF(self, Project, base);
    Evaluator **evaluators = NEW_ARRAY(arena, Evaluator *, project->assignments.count);
    for (size_t index = 0; index < project->assignments.count; index++) {
        evaluators[index] =
            evaluator_create(arena, project->assignments.items[index].expression, project->context);
    }
    return evaluators;
}

static Step add_columns(Operator *self, void *state, Batch *input, Batch **output, Error *error) {
    const Project *project = CONTAINER_OF(self, Project, base);
    Evaluator **evaluators = state;
    for (size_t index = 0; index < project->assignments.count; index++) {
        Assignment assignment = project->assignments.items[index];
        if (assignment.expression->kind == EXPRESSION_COLUMN) {
            batch_share(input, assignment.column, input, assignment.expression->column);
            continue;
        }
        Vector vector;
        TRY(evaluator_compute(evaluators[index], input, &vector, error));
        batch_set(input, assignment.column, vector);
    }
    *output = input;
    return STEP_DONE;
}

Operator *project_operator(Workshop workshop, AssignmentList assignments) {
    static const OperatorMethods methods = {.create_state = create_evaluators, .run = add_columns};
    Project *project = NEW(workshop.query->arena, Project);
    *project = (Project){.base.methods = &methods, .context = workshop.context, .assignments = assignments};
    return &project->base;
}
