#include <time.h>

#include "base/arena_meter.h"
#include "base/clock.h"
#include "engine/execution/concealment.h"
#include "engine/execution/stage.h"

#define CALLER_NANOSECONDS (NANOSECONDS_PER_MILLISECOND / 4)
#define CALLER_ROWS_AT_MOST 200000

Execution *execution_create(Arena *arena, Scheduler *scheduler, const StatementContext *context,
                            size_t column_count, Metering metering) {
    Execution *execution = NEW(arena, Execution);
    execution->arena = arena;
    execution->context = context;
    execution->column_count = column_count;
    execution->metering = metering;
    execution->unfinished = 1;
    Party *party = context->share != NULL ? share_party(context->share) : NULL;
    task_queue_init(&execution->queue, scheduler, party, context->thread_limit);
    execution->worker_count = execution->queue.worker_limit;
    return execution;
}

Execution *execution_create_nested(Arena *arena, Execution *outer, Meter *host) {
    Execution *execution =
        execution_create(arena, outer->queue.scheduler, outer->context, outer->column_count, outer->metering);
    execution->worker_count = 1;
    execution->outer = outer;
    execution->host = host;
    return execution;
}

void execution_conceal_errors(Execution *execution) {
    execution->is_concealed = true;
}

void execution_expect_rows(Execution *execution, double rows) {
    execution->expected_rows += rows;
}

double execution_expected_rows(const Execution *execution) {
    return execution->expected_rows;
}

void execution_keep_off_caller(Execution *execution) {
    execution->shuns_caller = true;
}

void execution_set_barrier(Execution *execution, Barrier *barrier) {
    execution->barrier = barrier;
    execution->free_nanoseconds = barrier->free_nanoseconds;
}

void stage_wake(Stage *stage) {
    for (size_t index = 0; index < stage->execution->worker_count; index++) {
        task_wake(&stage->tasks[index].task);
    }
}

static void wake_all(void *context) {
    Execution *execution = context;
    FOR_EACH (stage, execution->stages) {
        stage_wake(stage);
    }
}

void execution_resume(Execution *execution) {
    execution->resume_count++;
    if (execution->barrier != NULL) {
        wake_all(execution);
        return;
    }
    FOR_EACH (feeder, execution->output_stage->dependencies) {
        stage_wake(feeder);
    }
}

void execution_fail(Execution *execution, const Error *error) {
    if (!atomic_exchange(&execution->has_failed, true)) {
        execution->error = *error;
        if (execution->is_concealed) {
            concealment_apply(&execution->error);
        }
        wake_all(execution);
    }
}

bool execution_should_stop(Execution *execution) {
    Error reason;
    if (UNLIKELY(!cancel_check(execution->context->cancel, &reason) ||
                 !arena_check(execution->arena, &reason))) {
        execution_fail(execution, &reason);
    }
    return atomic_load_explicit(&execution->has_failed, memory_order_relaxed);
}

/* The execution may be gone when this returns. */
static void count_finished(Execution *execution) {
    if (atomic_fetch_sub(&execution->unfinished, 1) == 1) {
        cancel_unlisten(execution->context->cancel, &execution->listener);
        execution->output->finish(execution->output, execution->has_failed ? &execution->error : NULL);
    }
}

static void stop_using(Stage *stage) {
    if (atomic_fetch_sub(&stage->users, 1) == 1) {
        arena_reset(stage->arena);
    }
}

static void end_stage(Stage *stage) {
    if (stage->methods->close != NULL) {
        stage->methods->close(stage);
    }
    stop_using(stage);
    FOR_EACH (dependency, stage->dependencies) {
        stop_using(dependency);
    }
    FOR_EACH (dependent, stage->dependents) {
        if (atomic_fetch_sub(&dependent->unmet_dependencies, 1) == 1) {
            task_submit(&dependent->starter);
        }
    }
    count_finished(stage->execution);
}

static void advance_stage(Stage *stage) {
    size_t task_count = 0;
    Error error;
    if (!execution_should_stop(stage->execution) && !stage->methods->prepare(stage, &task_count, &error)) {
        execution_fail(stage->execution, &error);
        task_count = 0;
    }
    if (task_count == 0) {
        end_stage(stage);
        return;
    }
    stage->running_tasks = task_count;
    if (task_count > 1) {
        atomic_store_explicit(&stage->execution->caller_deadline, 0, memory_order_relaxed);
    }
    StageTask *tasks = stage->tasks;
    for (size_t index = 0; index < task_count; index++) {
        task_submit(&tasks[index].task);
    }
}

static Turn run_starter(Task *task, size_t worker) {
    return TURN_ENDED;
}

static void end_starter(Task *task) {
    advance_stage(CONTAINER_OF(task, Stage, starter));
}

/* Unlike the time on the clock, it does not depend on the machine's load. */
static int64_t read_processor_time(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * NANOSECONDS_PER_SECOND + used.tv_nsec;
}

static Turn run_before_barrier(StageTask *task, size_t worker) {
    int64_t start = read_processor_time();
    Turn turn = task->stage->methods->run(task, worker);
    task->stage->execution->free_nanoseconds -= read_processor_time() - start;
    return turn;
}

/* A task that is refused goes on too, in order to end. */
static bool is_held_at_barrier(Execution *execution) {
    TRY(execution->barrier != NULL && !execution_should_stop(execution));
    Error error;
    Passage passage = execution->barrier->pass(execution->barrier, (Waker){wake_all, execution}, &error);
    if (passage == PASSAGE_REFUSED) {
        execution_fail(execution, &error);
    }
    return passage == PASSAGE_AWAITED;
}

static Turn run_stage_task(Task *task, size_t worker) {
    StageTask *own = CONTAINER_OF(task, StageTask, task);
    if (own->stage->execution->free_nanoseconds > 0) {
        return run_before_barrier(own, worker);
    }
    if (is_held_at_barrier(own->stage->execution)) {
        return TURN_WAITING;
    }
    return own->stage->methods->run(own, worker);
}

static void end_stage_task(Task *task) {
    Stage *stage = CONTAINER_OF(task, StageTask, task)->stage;
    if (atomic_fetch_sub(&stage->running_tasks, 1) == 1) {
        advance_stage(stage);
    }
}

void stage_add(Execution *execution, Stage *stage, const StageMethods *methods) {
    stage->methods = methods;
    stage->execution = execution;
    stage->starter = (Task){.run = run_starter, .end = end_starter, .queue = &execution->queue};
    stage->tasks = NEW_ARRAY(execution->arena, StageTask, execution->worker_count);
    for (size_t index = 0; index < execution->worker_count; index++) {
        stage->tasks[index] =
            (StageTask){.task = {.run = run_stage_task, .end = end_stage_task, .queue = &execution->queue},
                        .stage = stage};
    }
    stage->arena = arena_create_child(execution->arena);
    stage->users = 1;
    ARRAY_PUSH(execution->arena, &execution->stages, stage);
    execution->unfinished++;
}

void stage_depend(Stage *stage, Stage *dependency) {
    Arena *arena = stage->execution->arena;
    ARRAY_PUSH(arena, &stage->dependencies, dependency);
    ARRAY_PUSH(arena, &dependency->dependents, stage);
    stage->unmet_dependencies++;
    dependency->users++;
}

static void submit_first_stages(Execution *execution, Output *output) {
    execution->output = output;
    FOR_EACH (stage, execution->stages) {
        if (stage->dependencies.count == 0) {
            task_submit(&stage->starter);
        }
    }
}

static bool may_stay_on_caller(const Execution *execution) {
    return clock_nanoseconds() < execution->caller_deadline;
}

bool execution_should_yield(Execution *execution) {
    while (execution->outer != NULL) {
        execution = execution->outer;
    }
    if (execution->is_on_caller) {
        return !may_stay_on_caller(execution);
    }
    return execution->barrier != NULL || task_queue_has_rivals(&execution->queue);
}

/* A trip to a worker and back takes longer than a small query does. So the caller runs the tasks itself,
 * until one waits, there is work for several, or the query turns out not to be small. */
static void begin_on_caller(Execution *execution) {
    execution->is_on_caller = true;
    bool may_be_small = !execution->shuns_caller && execution->expected_rows <= CALLER_ROWS_AT_MOST;
    execution->caller_deadline = may_be_small ? clock_nanoseconds() + CALLER_NANOSECONDS : 0;
    for (Task *task = NULL;
         may_stay_on_caller(execution) && (task = task_queue_take_held(&execution->queue)) != NULL;) {
        task_run(task, 0);
    }
    execution->is_on_caller = false;
    task_queue_release(&execution->queue);
}

void execution_start(Execution *execution, Output *output) {
    execution->listener = (CancelListener){.notify = wake_all, .context = execution};
    cancel_listen(execution->context->cancel, &execution->listener);
    FOR_EACH (inlet, execution->early_inlets) {
        inlet->start(inlet);
    }
    submit_first_stages(execution, output);
    begin_on_caller(execution);
    count_finished(execution);
}

void execution_start_nested(Execution *execution, Output *output) {
    submit_first_stages(execution, output);
    count_finished(execution);
}

bool execution_run_nested(Execution *execution) {
    do {
        task_run(task_queue_take_held(&execution->queue), 0);
    } while (execution->unfinished > 0 && !execution_should_yield(execution));
    return execution->unfinished > 0;
}
