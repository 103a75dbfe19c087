/* The stage that runs a pipeline. A task moves one batch at a time, and between any two can yield,
 * wait or stop, since its place is kept in the Driver and not on the stack. */
#include "base/clock.h"
#include "engine/execution/stopwatch.h"

#define TURN_NANOSECONDS NANOSECONDS_PER_MILLISECOND

typedef struct PipelineStage {
    Stage stage;
    Pipeline *pipeline;
    Source *source;
    size_t task_count;
    /* The operator that batches go to first. Above 0, they come from draining the one before it. */
    size_t first_level;
} PipelineStage;

/* One task's state. */
typedef struct Driver {
    PipelineStage *owner;
    void *reader;
    Batch *read;  /* columns by position, as the source fills them */
    Batch *frame; /* the same columns by identity; NULL until there are rows */
    void **states;
    /* The operators that have more output for their last input, innermost last. */
    struct Unfinished {
        size_t level;
        Batch *input;
    } * unfinished;
    size_t unfinished_count;
    /* A source may wake a task that the output has paused, so the pause is remembered: it lasts while
     * the execution's count of resumes is still this. */
    bool is_paused;
    uint64_t resumes_before_pause;
    /* It counts the rows too. Workers that added to a meter for every batch would keep taking its cache line
     * from each other. */
    Stopwatch stopwatch;
} Driver;

/* Stands in for a lazy column's loader while timing, so that the load counts as the source's work and
 * not as that of whichever operator happened to ask first. */
typedef struct TimedLoad {
    Column original;
    Driver *driver;
} TimedLoad;

static bool load_timed(void *context, Selection live, Arena *scratch, Vector *vector, Error *error) {
    TimedLoad *timed = context;
    Stopwatch *stopwatch = &timed->driver->stopwatch;
    Lap *asker = stopwatch->current;
    stopwatch_enter(stopwatch, stopwatch->laps);
    TRY(timed->original.load(timed->original.context, live, scratch, vector, error));
    stopwatch_enter(stopwatch, asker);
    return true;
}

static void time_loads(Driver *driver) {
    for (size_t index = 0; index < driver->read->column_count; index++) {
        Column *column = driver->read->columns[index];
        if (column != NULL && column->load != NULL) {
            TimedLoad *timed = NEW(driver->read->scratch, TimedLoad);
            *timed = (TimedLoad){.original = *column, .driver = driver};
            batch_set_lazy(driver->read, index, load_timed, timed);
        }
    }
}

/* The sink's level is the one after the last operator's. */
static Lap *enter_level(Driver *driver, size_t level) {
    Lap *lap = &driver->stopwatch.laps[level + 1];
    stopwatch_enter(&driver->stopwatch, lap);
    return lap;
}

static void report_to_meters(const Driver *driver) {
    const Pipeline *pipeline = driver->owner->pipeline;
    const Lap *laps = driver->stopwatch.laps;
    pipeline->inlet->meter->rows_read += laps[0].rows;
    for (size_t step = pipeline->inlet->feeds_own_filter ? 1 : 0; step <= pipeline->operators.count; step++) {
        laps[step].meter->rows += laps[step].rows;
    }
    stopwatch_report(&driver->stopwatch, driver->owner->stage.execution);
}

static void wake_task(void *task) {
    task_wake(task);
}

static Driver *create_driver(PipelineStage *own, Task *task) {
    const Pipeline *pipeline = own->pipeline;
    Arena *arena = arena_create_child(own->stage.arena);
    Driver *driver = NEW(arena, Driver);
    driver->owner = own;
    driver->stopwatch = stopwatch_create(pipeline, own->stage.execution->metering, arena);
    if (own->source->methods->create_reader != NULL) {
        driver->reader = own->source->methods->create_reader(own->source, arena, (Waker){wake_task, task});
    }
    driver->read = batch_create(arena, pipeline->inlet->columns.count);
    driver->unfinished = NEW_ARRAY(arena, struct Unfinished, pipeline->operators.count);
    driver->states = NEW_ARRAY(arena, void *, pipeline->operators.count);
    for (size_t level = 0; level < pipeline->operators.count; level++) {
        atomic_store_explicit(&pipeline->operators.items[level]->meter->has_run, true, memory_order_relaxed);
    }
    return driver;
}

/* Made on first use, since hundreds of pipelines may wait their turn, or have no rows, before the same long
 * run of operators. */
static void *operator_state(Driver *driver, size_t level) {
    Operator *operation = driver->owner->pipeline->operators.items[level];
    if (UNLIKELY(driver->states[level] == NULL) && operation->methods->create_state != NULL) {
        driver->states[level] = operation->methods->create_state(operation, driver->read->owner);
    }
    return driver->states[level];
}

static bool is_exhausted(const Pipeline *pipeline, size_t from_level) {
    for (size_t level = from_level; level < pipeline->operators.count; level++) {
        if (atomic_load_explicit(&pipeline->operators.items[level]->is_exhausted, memory_order_relaxed)) {
            return true;
        }
    }
    return false;
}

/* Moves on to the next operator that has held rows back, if there is one. */
static MUST_USE bool prepare_drain(PipelineStage *own, size_t *task_count, Error *error) {
    const Pipeline *pipeline = own->pipeline;
    for (size_t level = own->first_level; level < pipeline->operators.count; level++) {
        Operator *operation = pipeline->operators.items[level];
        if (operation->methods->drain == NULL || is_exhausted(pipeline, level)) {
            continue;
        }
        void **states = NEW_ARRAY(own->stage.arena, void *, own->task_count);
        for (size_t index = 0; index < own->task_count; index++) {
            Driver *driver = own->stage.tasks[index].state;
            driver->unfinished_count = 0;
            states[index] = operator_state(driver, level);
        }
        own->first_level = level + 1;
        *task_count = own->task_count;
        int64_t started = clock_nanoseconds();
        TRY(operation->methods->prepare_drain(operation, states, own->task_count, error));
        execution_charge(own->stage.execution, operation->meter, clock_nanoseconds() - started);
        return true;
    }
    return true;
}

static bool prepare_pipeline(Stage *stage, size_t *task_count, Error *error) {
    PipelineStage *own = CONTAINER_OF(stage, PipelineStage, stage);
    Pipeline *pipeline = own->pipeline;
    if (own->source != NULL) {
        return prepare_drain(own, task_count, error);
    }
    if (is_exhausted(pipeline, 0)) {
        return true;
    }
    int64_t started = clock_nanoseconds();
    /* The source gets an arena of its own, which outlives those that its readers get after it. */
    TRY(own->source = pipeline->inlet->open(pipeline->inlet, arena_create_child(stage->arena), error));
    atomic_store_explicit(&pipeline->inlet->meter->has_run, true, memory_order_relaxed);
    size_t wanted = pipeline->is_serial ? 1 : GREATER(own->source->reader_limit, 1);
    own->task_count = *task_count = LESSER(wanted, stage->execution->worker_count);
    for (size_t index = 0; index < *task_count; index++) {
        stage->tasks[index].state = create_driver(own, &stage->tasks[index].task);
    }
    execution_charge(stage->execution, pipeline->inlet->meter, clock_nanoseconds() - started);
    return true;
}

/* A frame has a place for every column of the query, so thousands of branches that wait their turn must not
 * each hold one. */
static void create_frame(Driver *driver) {
    driver->frame = batch_create(driver->read->owner, driver->owner->stage.execution->column_count);
    driver->frame->scratch = driver->read->scratch;
}

static MUST_USE Poll read_batch(Driver *driver, Batch **batch, Error *error) {
    const Inlet *inlet = driver->owner->pipeline->inlet;
    Source *source = driver->owner->source;
    arena_reset(driver->read->scratch);
    Poll poll = source->methods->next(source, driver->reader, driver->read, error);
    if (poll != POLL_ROWS) {
        return poll;
    }
    if (driver->stopwatch.is_timing) {
        time_loads(driver);
    }
    if (driver->frame == NULL) {
        create_frame(driver);
    }
    driver->frame->live = driver->read->live;
    for (size_t index = 0; index < inlet->columns.count; index++) {
        batch_share(driver->frame, inlet->columns.items[index], driver->read, index);
    }
    driver->stopwatch.laps[0].rows += driver->frame->live.count;
    *batch = driver->frame;
    return POLL_ROWS;
}

static MUST_USE Poll drain_batch(Driver *driver, size_t level, Batch **batch, Error *error) {
    Operator *operation = driver->owner->pipeline->operators.items[level];
    Lap *lap = enter_level(driver, level);
    Poll poll = operation->methods->drain(operation, driver->states[level], batch, error);
    if (poll == POLL_ROWS) {
        lap->rows += (*batch)->live.count;
    }
    return poll;
}

/* Takes a batch from the operator at `level` as far as it goes. */
static MUST_USE Flow push_batch(Driver *driver, size_t level, Batch *batch, size_t worker, Error *error) {
    const Pipeline *pipeline = driver->owner->pipeline;
    for (; level < pipeline->operators.count && batch->live.count > 0; level++) {
        Operator *operation = pipeline->operators.items[level];
        Batch *input = batch;
        Lap *lap = enter_level(driver, level);
        Step step = operation->methods->run(operation, operator_state(driver, level), input, &batch, error);
        TRY(step);
        lap->rows += batch->live.count;
        if (step == STEP_AGAIN) {
            driver->unfinished[driver->unfinished_count++] = (struct Unfinished){level, input};
        }
    }
    if (batch->live.count == 0) {
        return FLOW_MORE;
    }
    Sink *sink = pipeline->sink;
    enter_level(driver, level);
    /* A task may move between workers, and rows keep their order only within one local. */
    size_t owner = pipeline->is_serial && sink->prefers_order ? 0 : worker;
    return sink->methods->consume(sink, sink_local(sink, owner), batch, error);
}

static MUST_USE Poll move_batch(Driver *driver, size_t worker, Error *error) {
    uint64_t resumes = driver->owner->stage.execution->resume_count;
    if (driver->is_paused && resumes == driver->resumes_before_pause) {
        return POLL_PENDING;
    }
    struct Unfinished next = {.level = driver->owner->first_level};
    bool is_resuming = driver->unfinished_count > 0;
    if (is_resuming) {
        next = driver->unfinished[--driver->unfinished_count];
    }
    if (is_exhausted(driver->owner->pipeline, next.level)) {
        /* The other tasks may be waiting for rows that nobody wants. */
        stage_wake(&driver->owner->stage);
        return POLL_END;
    }
    Poll poll = is_resuming       ? POLL_ROWS
                : next.level == 0 ? read_batch(driver, &next.input, error)
                                  : drain_batch(driver, next.level - 1, &next.input, error);
    if (poll != POLL_ROWS) {
        return poll;
    }
    Flow flow = push_batch(driver, next.level, next.input, worker, error);
    driver->is_paused = flow == FLOW_PAUSE;
    driver->resumes_before_pause = resumes;
    return flow == FLOW_FAILED ? POLL_FAILED : POLL_ROWS;
}

static Turn run_pipeline(StageTask *task, size_t worker) {
    Execution *execution = task->stage->execution;
    Driver *driver = task->state;
    int64_t now = clock_nanoseconds();
    int64_t turn_end = now + TURN_NANOSECONDS;
    while (!execution_should_stop(execution)) {
        Error error;
        stopwatch_begin_batch(&driver->stopwatch, now);
        Poll poll = move_batch(driver, worker, &error);
        if (poll == POLL_ROWS && stopwatch_may_run_on(&driver->stopwatch) &&
            !task_queue_is_pressed(&execution->queue)) {
            continue;
        }
        now = clock_nanoseconds();
        stopwatch_end_batch(&driver->stopwatch, now);
        if (poll == POLL_FAILED) {
            execution_fail(execution, &error);
        }
        if (poll != POLL_ROWS) {
            return poll == POLL_PENDING ? TURN_WAITING : TURN_ENDED;
        }
        if (now >= turn_end || task_queue_is_pressed(&execution->queue)) {
            if (execution_should_yield(execution)) {
                return TURN_YIELDED;
            }
            now = clock_nanoseconds();
            turn_end = now + TURN_NANOSECONDS;
        }
    }
    return TURN_ENDED;
}

static void close_pipeline(Stage *stage) {
    const PipelineStage *own = CONTAINER_OF(stage, PipelineStage, stage);
    for (size_t index = 0; index < own->task_count; index++) {
        report_to_meters(stage->tasks[index].state);
    }
    Source *source = own->source;
    if (source != NULL && source->methods->stop != NULL) {
        source->methods->stop(source);
    }
    Inlet *inlet = own->pipeline->inlet;
    if (source == NULL && inlet->forgo != NULL) {
        inlet->forgo(inlet);
    }
    /* Nothing that comes later reads a pipeline's memory. */
    arena_reset(stage->arena);
}

static const StageMethods pipeline_methods = {
    .prepare = prepare_pipeline, .run = run_pipeline, .close = close_pipeline};

void execution_add_pipeline(Execution *execution, Pipeline *pipeline) {
    PipelineStage *own = NEW(execution->arena, PipelineStage);
    own->pipeline = pipeline;
    pipeline->stage = &own->stage;
    stage_add(execution, &own->stage, &pipeline_methods);
    if (pipeline->inlet->start != NULL) {
        ARRAY_PUSH(execution->arena, &execution->early_inlets, pipeline->inlet);
    }
    FOR_EACH (sink, pipeline->awaited) {
        stage_depend(&own->stage, sink->stage);
    }
    FOR_EACH (earlier, pipeline->follows) {
        stage_depend(&own->stage, earlier->stage);
    }
    stage_depend(pipeline->sink->stage, &own->stage);
}
