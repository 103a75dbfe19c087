/* recursion.h: WITH RECURSIVE. The seed's rows are the first generation. The recursion's inlet gives a
 * generation's rows, and then runs the step on them, as a small execution of its own within the same
 * task, to make the next. A generation is made only when its rows are asked for, so a LIMIT above ends
 * an endless recursion. */
#pragma once

#include "engine/operators/operators.h"

typedef struct Recursion Recursion;

/* Makes, in `arena`, an execution of the step whose output is the step's columns. */
typedef struct StepMaker {
    MUST_USE Execution *(*make)(void *context, Arena *arena, Error *error);
    void *context;
} StepMaker;

Recursion *recursion_create(Workshop workshop, const RecursionPlan *plan, StepMaker step);
/* The sink takes the seed. */
Breaker recursion_breaker(Recursion *recursion);
Inlet *recursion_work_table(Workshop workshop, Recursion *recursion, const WorkTablePlan *plan);
